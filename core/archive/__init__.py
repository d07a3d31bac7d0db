"""Scanning a folder of recordings."""

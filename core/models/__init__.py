"""Pretrained networks, the heads that we train on them, and the runtime that runs both."""

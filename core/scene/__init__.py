"""Where is this?"""

"""The analyses on a camera and a microphone, as it happens."""

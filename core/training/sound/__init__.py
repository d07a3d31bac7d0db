"""Training the sound-event detector, and measuring it on long streams."""

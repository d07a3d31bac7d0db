"""The picture: objects and their tracks, motion and hazards."""

"""The sound: its embedding, the sound events in it, and the words."""

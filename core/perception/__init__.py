"""One stream in, ticks out. Perception says what it found, and decides nothing."""

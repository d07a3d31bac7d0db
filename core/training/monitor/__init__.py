"""Training and evaluating the monitor."""

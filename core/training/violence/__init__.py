"""Training and evaluating the violence check."""

"""Training and evaluating scene classification."""

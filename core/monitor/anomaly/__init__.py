"""How far a moment is from normal."""

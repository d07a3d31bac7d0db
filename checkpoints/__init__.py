"""The weights that Hearsight trains. MODEL_CARD.md describes each file."""

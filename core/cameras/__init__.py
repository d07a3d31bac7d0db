"""Live sources: capturing them, and keeping their analyses running."""

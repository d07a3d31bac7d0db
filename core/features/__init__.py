"""Plain signal features: pure functions of arrays."""

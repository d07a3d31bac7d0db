"""Events, their evidence, the store that keeps both, and notifications."""

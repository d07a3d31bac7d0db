"""Drawing on frames, and writing annotated copies. Analysis never pays for this."""

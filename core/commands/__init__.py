"""The commands of `hearsight`. Heavy imports wait inside each, so that `--help` is instant."""

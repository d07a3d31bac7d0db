"""Failures that are shown to the user as they are: each names its cause and a remedy."""


class HearsightError(Exception):
    """Any failure with a message for the user."""


class InputError(HearsightError):
    """The file, folder or value cannot be used."""


class ModelError(HearsightError):
    """A network or checkpoint could not be loaded."""

"""Exceptions whose message is all that a user needs."""


class InputError(ValueError):
    """A fault in the input: the message names the file, the place, the cause and the remedy."""


class TraitError(InputError):
    """One trait cannot be fitted. The others go on."""

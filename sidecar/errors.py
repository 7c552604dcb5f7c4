"""Failures that reach the user as one line and an exit status."""


class Failure(Exception):
    status = 1


class UsageError(Failure):
    """Bad usage or bad configuration."""

    status = 2


def describe(error: BaseException) -> str:
    """The cause in a few words, without the errno and path that callers put better themselves."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) or type(error).__name__

"""Mistakes that a user can mend. Each message names the cause and the fix."""


class RaresiftError(Exception):
    """The base of every error that raresift raises on purpose."""


class InputError(RaresiftError, ValueError):
    """A file, frame, tag or option cannot be used as it is."""


class StorageError(RaresiftError):
    """A project, model or output file cannot be read or written."""

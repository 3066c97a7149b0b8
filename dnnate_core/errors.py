"""The exceptions that reach users. Each message is plain text that names the cause."""


class DnnateError(Exception):
    """The base class. The pages and the command line show it as one message, without a traceback."""


class InputError(DnnateError, ValueError):
    """A setting or a table is invalid."""


class FitError(DnnateError):
    """A fit failed deterministically, for example because a network diverged.

    The replication counts as failed, and its row holds only the error's `measures`.
    """

    def __init__(self, message: str, measures: dict[str, float] | None = None) -> None:
        super().__init__(message)
        self.measures = measures or {}


class StoreError(DnnateError):
    """The result store cannot be read or written."""


class ExecutionError(DnnateError):
    """A job could not be executed: the workers are unreachable, crash repeatedly or raised an unexpected exception."""

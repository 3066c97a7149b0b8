"""Serialisation of jobs and their results. cloudpickle also handles closures and functions defined in a notebook."""

from typing import Any

import cloudpickle

from dnnate_core.errors import ExecutionError


def serialise_value(value: Any, description: str) -> bytes:
    """Pickle `value`, or raise an `ExecutionError` that names it as `description`."""
    try:
        return cloudpickle.dumps(value)
    except MemoryError:
        raise
    except Exception as error:  # An object's `__reduce__` can raise any exception.
        raise ExecutionError(f"The {description} cannot be pickled: {type(error).__name__}: {error}") from error


def deserialise_value(payload: bytes, description: str) -> Any:
    """Unpickle `payload`, or raise an `ExecutionError` that names it as `description`."""
    try:
        return cloudpickle.loads(payload)
    except MemoryError:
        raise
    except Exception as error:
        raise ExecutionError(f"The {description} cannot be unpickled: {type(error).__name__}: {error}") from error

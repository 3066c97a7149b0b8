"""A frozen copy of a user's object that any worker can run, and the failures that running it causes."""

import io
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import _lru_cache_wrapper, lru_cache
from types import ModuleType
from typing import Any, Self

import cloudpickle

from dnnate_core.errors import ExecutionError, FitError, InputError
from dnnate_core.user_code.fingerprint import compute_fingerprint, is_user_module


@dataclass(frozen=True)
class UserCode:
    """An object as it was when `from_object` was called. Later edits do not affect it.

    Attributes:
        name: The object's attribute `name`, or else the name of its function or class.
        version: Its attribute `version`, or None unless it declares both that and `name`.
        fingerprint: The hash of its code and state.
        payload: The object, pickled together with the code of the user's modules.
    """

    name: str
    version: int | None
    fingerprint: str
    payload: bytes = field(repr=False, compare=False)

    @classmethod
    def from_object(cls, value: object) -> Self:
        """Raise `InputError` if `value` cannot be pickled, or declares an invalid name or version."""
        name, version = getattr(value, "name", None), getattr(value, "version", None)
        if name is not None and not (isinstance(name, str) and name.strip() and name.isprintable()):
            raise InputError(f"name must be one line of text, not {repr(name)[:60]}.")
        if version is not None and (name is None or type(version) is not int or not 0 <= version < 2**31):
            raise InputError(f"version must be a whole number from 0, and needs a name. It is {repr(version)[:60]}.")
        name = name or str(getattr(value, "__name__", type(value).__name__))
        try:
            payload = _pickle_by_value(value)
            return cls(name, version, compute_fingerprint(value), payload)
        except InputError:
            raise
        except Exception as error:  # An object's `__reduce__` can raise any exception.
            raise InputError(f"{name} cannot be pickled for the workers: {type(error).__name__}: {error}") from error

    @property
    def is_storable(self) -> bool:
        return self.version is not None

    def load(self) -> Any:
        """Return a new copy of the object, so that no replication sees the state that another left."""
        try:
            return cloudpickle.loads(self.payload)
        except Exception as error:
            raise ExecutionError(
                f"A worker cannot load {self.name}: {type(error).__name__}: {error}. "
                "Install the same Python and libraries on every worker."
            ) from error


@contextmanager
def convert_exceptions() -> Iterator[None]:
    """Raise `FitError` for an exception in the user's code. Its first line is the cause, and the rest the traceback."""
    try:
        yield
    except FitError, MemoryError:
        raise
    except (Exception, SystemExit) as error:
        assert error.__traceback__
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        details = traceback.format_exception(type(error), error, error.__traceback__.tb_next)
        raise FitError(f"{cause}\n{''.join(details).rstrip()}") from error


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """cloudpickle refers to a function under `functools.cache` by name, even in `__main__`."""
        if isinstance(value, _lru_cache_wrapper):
            return _restore_cached_function, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _restore_cached_function(function: Callable[..., Any], parameters: dict[str, Any]) -> Callable[..., Any]:
    return lru_cache(**parameters)(function)


def _pickle_by_value(value: object) -> bytes:
    """By default cloudpickle refers to a module by name, and a worker may lack it or hold an older copy."""
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and module.__name__ == name and name not in registered
        if is_user_module(name, vars(module).get("__file__"))
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        _Pickler(buffer := io.BytesIO()).dump(value)
        return buffer.getvalue()
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)

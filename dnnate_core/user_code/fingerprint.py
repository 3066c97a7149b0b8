"""A hash of an object's code and state, which is equal in every process until one of them is edited."""

import dis
import hashlib
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle

from dnnate_core.errors import InputError

# These record where a definition is, hold annotations, or are caches that appear on first use.
_IGNORED_ATTRIBUTES = {
    *("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__", "__firstlineno__", "__module__"),
    *("__dict__", "__weakref__", "__slotnames__", "__warningregistry__", "_abc_impl"),
    *("__annotate__", "__annotate_func__", "__annotations__", "__annotations_cache__"),
}
_CODE_ATTRIBUTES = (
    *("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_exceptiontable"),
    *("co_argcount", "co_kwonlyargcount"),
)


def is_user_module(name: str, file: str | None) -> bool:
    """Return whether a module is source code outside dnnate, the standard library and the installed packages."""
    if name == "__main__":
        return True
    if not isinstance(file, str) or not file.endswith(".py"):
        return False
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return not is_installed and name.partition(".")[0] not in {"dnnate_core", *sys.stdlib_module_names}


def compute_fingerprint(value: object) -> str:
    """Hash `value` and everything that it refers to.

    The user's functions and classes contribute their bytecode, globals, closures and defaults, but not their comments
    or line numbers. A library's contribute their names and the library's version.

    Raises:
        InputError: A function imports one of the user's modules in its body, where an edit would go unnoticed.
    """
    return _hash_value(value, {}).hex()


def _hash_value(value: Any, visited: dict[int, tuple[object, bytes]]) -> bytes:
    """`visited` ends cycles. It holds each object, so that its id is not reused."""
    if type(value) in (type(None), type(...), bool, int, float, complex, str):
        return hashlib.sha256(repr(value).encode()).digest()
    if type(value) in (bytes, bytearray):
        return hashlib.sha256(value).digest()
    if id(value) not in visited:
        visited[id(value)] = value, b"cycle"
        digests = [_hash_value(part, visited) for part in _list_parts(value)]
        if type(value) in (set, frozenset):
            digests.sort()
        visited[id(value)] = value, hashlib.sha256(type(value).__name__.encode() + b"".join(digests)).digest()
    return visited[id(value)][1]


def _list_parts(value: Any) -> list[Any]:
    if type(value) in (tuple, list, set, frozenset):
        return list(value)
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, CodeType):
        return [getattr(value, name) for name in _CODE_ATTRIBUTES]
    if isinstance(value, ModuleType):
        return [_get_attributes(value)] if _is_user_code(value.__name__) else _describe_library(value.__name__)
    if isinstance(value, type):
        if _is_user_code(value.__module__):
            return [value.__qualname__, value.__bases__, _get_attributes(value)]
        return [value.__qualname__, *_describe_library(value.__module__)]
    if isinstance(value, FunctionType):
        return _list_function_parts(value)
    reducer = cloudpickle.Pickler.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):  # Pickled by name, as a ufunc or a function under `functools.cache` is.
        return [reduced, type(value), getattr(value, "__wrapped__", None)]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _list_function_parts(function: FunctionType) -> list[Any]:
    module_name = function.__globals__.get("__name__", "__main__")
    state = [function.__closure__, function.__defaults__, function.__kwdefaults__]
    if not _is_user_code(module_name):
        # A decorator's wrapper holds the user's function in its closure.
        enclosed = state if "<locals>" in function.__code__.co_qualname else None
        return [function.__qualname__, *_describe_library(module_name), enclosed]
    global_values = {}
    for instruction in _iterate_instructions(function.__code__):
        name = instruction.argval
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            global_values[name] = function.__globals__[name]
        elif instruction.opname == "IMPORT_NAME" and not _is_library_import(name):
            raise InputError(
                f"{function.__qualname__} imports {name or '.'} in its body, where a worker could get an outdated "
                "copy. Move that import to the top of the module."
            )
    return [function.__code__, global_values, vars(function), *state]


def _iterate_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_instructions(constant)


def _is_library_import(name: str) -> bool:
    if not (package := name.partition(".")[0]):
        return False
    spec = None if package in sys.modules else find_spec(package)
    return not (is_user_module(package, spec.origin) if spec else package in sys.modules and _is_user_code(package))


def _is_user_code(module_name: str) -> bool:
    """Code whose module is not imported, such as that of `exec`, cannot be identified by name."""
    module = sys.modules.get(module_name)
    return module is None or is_user_module(module_name, vars(module).get("__file__"))


def _describe_library(module_name: str) -> list[str]:
    package = sys.modules.get(module_name.partition(".")[0])
    return [module_name, str(getattr(package, "__version__", ""))]


def _get_attributes(namespace: type | ModuleType) -> dict[str, Any]:
    return {name: value for name, value in sorted(vars(namespace).items()) if name not in _IGNORED_ATTRIBUTES}

"""Just-in-time compilation of functions of NumPy arrays, cached in this process and on disk."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from typing import Any

import msgspec
import numpy as np

from dnnate_core.networks import compilation_cache, runtime


class _CacheEntry(msgspec.Struct):
    graph: bytes
    executables: dict[str, bytes] | None = None  # None until the graph is compiled.


_function_names: dict[Hashable, str] = {}
_compilation_locks: dict[str, threading.Lock] = defaultdict(threading.Lock)
_tracing_lock = threading.Lock()


def call_compiled[State](function: Callable[..., State], constants: Hashable, state: State, *arguments: Any) -> State:
    """Return `function(constants, state, *arguments)`, compiled once for each `constants` and set of array shapes.

    Args:
        function: A TensorFlow function of this package, whose source is part of the cache's key.
        constants: A value that its `repr` describes completely.
        state: NumPy arrays nested in lists and tuples. The result has the same structure.
        arguments: Nested like `state`. They may also contain None.
    """
    arrays: list[np.ndarray] = []
    state_structure, output_count = _flatten_arrays(state, arrays), len(arrays)
    signature = (function.__qualname__, constants, state_structure, _flatten_arrays(arguments, arrays))

    def call_flat(*tensors: Any) -> list:
        return _list_leaves(function(constants, *_replace_leaves((state, *arguments), iter(tensors))))

    if name := _function_names.get(signature):
        return _replace_leaves(state, iter(runtime.execute_function(name, arrays, output_count)))
    key = compilation_cache.compute_key(repr(signature))
    name = f"dnnate_{key}"
    with _compilation_locks[key]:
        entry = None if signature in _function_names else _load_function(key, name, call_flat, arrays)
        outputs = runtime.execute_function(name, arrays, output_count)
        if entry and (executables := runtime.read_executables(name)) != entry.executables:
            compilation_cache.write_entry(key, msgspec.msgpack.encode(_CacheEntry(entry.graph, executables)))
        _function_names[signature] = name
    return _replace_leaves(state, iter(outputs))


def _load_function(key: str, name: str, function: Callable[..., list], arrays: list[np.ndarray]) -> _CacheEntry:
    if content := compilation_cache.read_entry(key):
        entry = msgspec.msgpack.decode(content, type=_CacheEntry)
    else:
        with _tracing_lock:
            entry = _CacheEntry(runtime.trace_function(function, arrays, name))
    runtime.register_function(entry.graph, entry.executables or {})
    return entry


def _flatten_arrays(nested: Any, arrays: list[np.ndarray]) -> Hashable:
    """Append the leaves of `nested` to `arrays`, and return its structure with their shapes and types."""
    if isinstance(nested, list | tuple):
        return type(nested).__name__, *[_flatten_arrays(item, arrays) for item in nested]
    if nested is None:
        return None
    arrays.append(array := np.asarray(nested))
    return array.shape, array.dtype.char


def _list_leaves(nested: Any) -> list:
    if isinstance(nested, list | tuple):
        return [leaf for item in nested for leaf in _list_leaves(item)]
    return [] if nested is None else [nested]


def _replace_leaves(nested: Any, leaves: Iterator) -> Any:
    if isinstance(nested, list | tuple):
        return getattr(nested, "_make", type(nested))([_replace_leaves(item, leaves) for item in nested])
    return None if nested is None else next(leaves)

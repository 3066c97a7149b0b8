"""TensorFlow's runtime: it traces functions to serialised graphs, and executes those on NumPy arrays.

This is the only module that uses private TensorFlow interfaces. Only `trace_function` loads the public API.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import prod
from mmap import ACCESS_COPY, mmap
from queue import PriorityQueue

import numpy as np

from dnnate_core.networks.backend import XLA_DIRECTORY, tf

# isort: split
from tensorflow.python import pywrap_tensorflow  # noqa: F401 (It loads the native libraries.)

# isort: split
from tensorflow.core.framework.function_pb2 import FunctionDefLibrary
from tensorflow.python.dlpack.dlpack import from_dlpack
from tensorflow.python.eager.context import LogicalDeviceConfiguration, context
from tensorflow.python.framework.ops import EagerTensor
from tensorflow.python.lib.io import file_io

# TensorFlow can use an array without copying it only at this alignment.
ALIGNMENT_BYTES = 64
MIN_SHARED_BYTES = 2**14
MAX_DEVICE_COUNT = 8

# XLA moves a call to its device's only thread, so concurrent calls need a logical device each. A device loads a
# function at its first call, so the first free one is preferred.
_free_devices: PriorityQueue[str] = PriorityQueue()
with suppress(RuntimeError):  # The user's program has initialised TensorFlow, which fixes its devices.
    context().set_logical_device_configuration(
        context().list_physical_devices("CPU")[0],
        [LogicalDeviceConfiguration()] * min(MAX_DEVICE_COUNT, os.process_cpu_count() or 1),
    )
for _device in context().list_logical_devices("CPU"):
    _free_devices.put(_device.name)


def allocate_zeros(shape: tuple[int, ...], dtype: type[np.generic]) -> np.ndarray:
    """Return zeros that `execute_function` does not copy. Pages that are never written take no time or memory."""
    # `np.zeros` would clear all of a block that the allocator reuses.
    return np.ndarray(shape, dtype, mmap(-1, max(1, prod(shape) * np.dtype(dtype).itemsize), access=ACCESS_COPY))


def trace_function(function: Callable[..., list], arrays: Sequence[np.ndarray], name: str) -> bytes:
    """Return the serialised graph of `function` for the shapes and types of `arrays`, as the XLA function `name`."""
    specs = [tf.TensorSpec(array.shape, array.dtype) for array in arrays]
    traced = tf.function(function, jit_compile=True, autograph=False).get_concrete_function(*specs)
    library = FunctionDefLibrary(function=[traced.function_def, *traced.graph.as_graph_def().library.function])
    # TensorFlow numbers its functions in order of tracing, so their names would collide with another process's.
    new_names = {each.signature.name: f"{name}_{index}" for index, each in enumerate(library.function)}
    new_names[traced.function_def.signature.name] = name
    for definition in library.function:
        definition.signature.name = new_names[definition.signature.name]
        for node in definition.node_def:
            for attribute in node.attr.values():
                if attribute.HasField("func"):
                    attribute.func.name = new_names[attribute.func.name]
    return library.SerializeToString()


def register_function(graph: bytes, executables: dict[str, bytes]) -> None:
    """Register a result of `trace_function`, and the machine code that `read_executables` returned for it."""
    for definition in reversed(FunctionDefLibrary.FromString(graph).function):
        if not context().has_function(definition.signature.name):
            context().add_function_def(definition)
    file_io.recursive_create_dir_v2(XLA_DIRECTORY)
    for file_name, content in executables.items():
        file_io.write_string_to_file(f"{XLA_DIRECTORY}/{file_name}", content)


def execute_function(name: str, arrays: Sequence[np.ndarray], output_count: int) -> list[np.ndarray]:
    """Call a registered function, with the GIL released. The first call compiles it unless it has machine code."""
    device = _free_devices.get()
    try:
        tensors = [from_dlpack(each.__dlpack__()) if _is_shareable(each) else EagerTensor(each, "") for each in arrays]
        with context().device(device):
            return [np.array(tensor) for tensor in context().call_function(name.encode(), tensors, output_count)]
    finally:
        _free_devices.put(device)


def read_executables(name: str) -> dict[str, bytes]:
    """Return the files in which XLA keeps the machine code of the function `name`."""
    file_names = [each for each in file_io.list_directory_v2(XLA_DIRECTORY) if each.endswith(".pb")]
    contents = ((each, file_io.read_file_to_string(f"{XLA_DIRECTORY}/{each}", binary_mode=True)) for each in file_names)
    return {file_name: content for file_name, content in contents if name.encode() in content}


def _is_shareable(array: np.ndarray) -> bool:
    return array.nbytes >= MIN_SHARED_BYTES and array.flags.carray and array.ctypes.data % ALIGNMENT_BYTES == 0

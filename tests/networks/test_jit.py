"""Compiled calls and their disk cache. These tests cover the private TensorFlow interfaces in `runtime`."""

import errno
import os
import subprocess
import sys
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from dnnate_core.networks import compilation_cache, jit, runtime
from dnnate_core.networks.compilation_cache import get_cache_directory, read_entry, write_entry

TRAINING_SCRIPT = """
import sys
import numpy as np
from dnnate_core.networks import trainer
from dnnate_core.networks.config import NetworkConfig
sys.modules["keras"] = None
x = np.random.default_rng(0).random((int(sys.argv[1]), 2))
network, rows = NetworkConfig("outcome", (3,), batch_size=8, max_epochs=3), np.arange(40)
dataset = trainer.build_dataset(x, x[:, 0] > 0.5, x[:, 1])
(result,) = trainer.train_network(network, dataset, rows[:30], [rows[30:]], np.random.default_rng(0))
print(result.validation_losses.tobytes().hex(), "tensorflow._api" in sys.modules)
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("DNNATE_CACHE", str(tmp_path / "cache"))


def add_arrays(_constants, state, addends):
    return [state[0] + addends[0]]


def list_entries():
    return list(get_cache_directory().iterdir())


def test_call_compiled_traces_once_for_each_shape_and_retains_no_data():
    traced_shapes = []

    def scale_values(factor, state, absent):
        traced_shapes.append((tuple(state[0][0].shape), absent))
        return ([factor * state[0][0]],)

    for value, size in ((1234.5678, 5000), (2.0, 5000), (3.0, 2)):
        array = runtime.allocate_zeros((size,), np.float32)
        array[:] = value
        ([result],) = jit.call_compiled(scale_values, 3, ([array],), None)
        np.testing.assert_array_equal(result, 3 * array)
        reference = weakref.ref(array)
        del array
        assert reference() is None
    assert traced_shapes == [((5000,), None), ((2,), None)]
    assert len(list_entries()) == 2
    assert not any(np.float32(1234.5678).tobytes() in path.read_bytes() for path in list_entries())


def test_second_process_neither_traces_nor_compiles_for_another_row_count():
    def train_in_process(row_count):
        return subprocess.check_output([sys.executable, "-c", TRAINING_SCRIPT, str(row_count)], text=True).split()

    losses, has_traced = train_in_process(50)
    assert np.frombuffer(bytes.fromhex(losses), np.float32).min() > 0  # Recording them needs `==` on tensors.
    (entry,) = list_entries()
    inode = entry.stat().st_ino
    assert (has_traced, b"ELF" in entry.read_bytes() or sys.platform != "linux") == ("True", True)
    assert train_in_process(7000) == [losses, "False"]
    assert [path.stat().st_ino for path in list_entries()] == [inode]  # A compilation would replace the file.


def test_concurrent_calls_have_one_device_for_each_core():
    script = (
        "import os; os.process_cpu_count = lambda: 3\n"
        "from dnnate_core.networks import runtime; print(len(set(runtime._free_devices.queue)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"3"


def test_lazy_tensorflow_still_supports_imports_of_its_public_subpackages():
    script = (
        "import sys; sys.modules['keras'] = None; import dnnate_core.networks.backend\n"
        "import tensorflow.compat.v1 as tf; print(int(tf.add(1, 2)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"3"


@pytest.mark.parametrize(
    "corrupt",
    [lambda stored: stored[: len(stored) // 2], lambda stored: b"", lambda stored: stored[:-9] + b"?" + stored[-8:]],
    ids=["truncated", "empty", "changed_byte"],
)
def test_corrupt_entry_is_recompiled_and_replaced(corrupt, monkeypatch):
    arguments = (add_arrays, uuid.uuid4(), [np.float32(1)], [np.float32(2)])
    jit.call_compiled(*arguments)
    (entry,) = list_entries()
    entry.write_bytes(corrupt(entry.read_bytes()))
    assert read_entry(entry.stem) is None
    monkeypatch.setattr(jit, "_function_names", {})
    assert jit.call_compiled(*arguments) == [3]
    assert read_entry(entry.stem)


@pytest.mark.parametrize("error_number", [errno.ENOSPC, errno.EROFS, errno.EACCES])
@pytest.mark.parametrize("operation", ["mkdir", "replace", "utime"])
def test_full_or_read_only_cache_does_not_fail_call(operation, error_number, monkeypatch):
    def raise_error(*_arguments, **_options):
        raise OSError(error_number, os.strerror(error_number))

    write_entry("existing", b"code")
    with monkeypatch.context() as patch:
        patch.setattr(os, operation, raise_error)
        assert jit.call_compiled(add_arrays, uuid.uuid4(), [np.float32(1)], [np.float32(2)]) == [3]
        assert read_entry("existing") == b"code"
    assert not any(path.name.startswith("tmp") for path in list_entries())


def test_cache_path_that_is_a_file_is_a_miss(tmp_path):
    (tmp_path / "cache").touch()
    write_entry("key", b"code")
    assert read_entry("key") is None


@pytest.mark.skipif(os.name != "posix", reason="It tests POSIX permissions.")
def test_cache_is_private_and_ignored_if_others_can_write():
    write_entry("key", b"code")
    assert [path.stat().st_mode & 0o777 for path in (get_cache_directory(), *list_entries())] == [0o700, 0o600]
    get_cache_directory().chmod(0o777)
    assert read_entry("key") is None


@pytest.mark.parametrize(
    ("name", "replacement"), [("_describe_processor", lambda: "other"), ("version", lambda _: "0")]
)
def test_key_depends_on_processor_and_library_versions(name, replacement, monkeypatch):
    key = compilation_cache.compute_key("signature")
    monkeypatch.setattr(compilation_cache, "describe_environment", compilation_cache.describe_environment.__wrapped__)
    assert compilation_cache.compute_key("signature") == key
    monkeypatch.setattr(compilation_cache, name, replacement)
    assert compilation_cache.compute_key("signature") != key


def test_least_recently_used_entry_is_evicted(monkeypatch):
    monkeypatch.setattr(compilation_cache, "MAX_CACHE_BYTES", 2500)
    for seconds, key in enumerate(("first", "second")):
        write_entry(key, bytes(1000))
        os.utime(get_cache_directory() / f"{key}.xla", (seconds, seconds))
    read_entry("first")
    write_entry("third", bytes(1000))
    assert {path.stem for path in list_entries()} == {"first", "third"}


def test_concurrent_writers_never_expose_partial_entry():
    contents = [bytes([index]) * 200_000 for index in range(40)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda content: write_entry("key", content) or read_entry("key"), contents))
    assert set(results) <= set(contents)
    assert len(list_entries()) == 1

"""TensorFlow, configured for small networks and imported lazily.

Most of the time of `import tensorflow` is spent on Python modules that only tracing needs. So the package is registered
without running its `__init__`, which runs at the first use of an attribute of `tf`. Cached graphs never use one.
"""

import os
import sys
import threading
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from types import SimpleNamespace
from typing import Any

# XLA trusts this directory and fails if it cannot write there, so it is in memory. `jit` copies its files.
XLA_DIRECTORY = "ram://dnnate"

# Steps of some tens of microseconds gain nothing from threads, and one thread gives bit-identical results.
os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
os.environ.setdefault("TF_NUM_INTEROP_THREADS", "1")
# Each logical device then has its own thread, where they would otherwise share one.
os.environ.setdefault("TF_OVERRIDE_GLOBAL_THREADPOOL", "true")
# The package's `__init__` would set this first. Without it, `==` on tensors compares their identities.
os.environ["TF2_BEHAVIOR"] = "1"
os.environ.setdefault("CUDA_VISIBLE_DEVICES", "-1")
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_prefer_vector_width=512")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
if "--tf_xla_persistent_cache_directory" not in (_flags := os.environ.get("TF_XLA_FLAGS", "")):
    os.environ["TF_XLA_FLAGS"] = f"{_flags} --tf_xla_persistent_cache_directory={XLA_DIRECTORY}".strip()


def _import_lazily(name: str) -> Any:
    """Return the package `name`. Unlike with `importlib.util.LazyLoader`, importing a submodule does not execute it."""
    if name in sys.modules or not (spec := find_spec(name)):
        return __import__(name)
    package, lock, is_started = module_from_spec(spec), threading.RLock(), False

    def execute_package() -> None:
        nonlocal is_started
        with lock:
            if not is_started:
                is_started = True
                spec.loader.exec_module(package)  # type: ignore[union-attr]

    def find_subpackage(full_name: str, *_: object) -> ModuleSpec | None:
        """The package's `__init__` extends its `__path__`, which an import such as `tensorflow.compat` needs."""
        if full_name.rpartition(".")[0] != name:
            return None
        execute_package()
        return PathFinder.find_spec(full_name, package.__path__)

    def load_attribute(attribute: str) -> Any:
        if attribute == "__version__" or not attribute.startswith("__"):
            execute_package()
        if attribute in vars(package):
            return vars(package)[attribute]
        raise AttributeError(f"module {name!r} has no attribute {attribute!r}")

    vars(package)["__getattr__"] = load_attribute
    sys.modules[name] = package
    sys.meta_path.append(SimpleNamespace(find_spec=find_subpackage))
    return package


tf = _import_lazily("tensorflow")

# A `tf.Tensor` while a function is traced, and a NumPy array outside it.
type Tensor = Any

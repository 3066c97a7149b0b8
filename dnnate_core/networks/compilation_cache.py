"""The disk cache of traced graphs and their machine code. It never holds data.

An entry is one file, written atomically and verified by a checksum. Every failure of the cache is a cache miss.
"""

import hashlib
import os
import platform
import re
import stat
import tempfile
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import platformdirs

from dnnate_core.paths import expand_path

MAX_CACHE_BYTES = 256 * 2**20
CHECKSUM_BYTES = hashlib.sha256().digest_size
FILE_SUFFIX = ".xla"


def get_cache_directory() -> Path:
    root = os.environ.get("DNNATE_CACHE") or platformdirs.user_cache_dir("dnnate")
    return expand_path(root) / "compiled"


def compute_key(signature: str) -> str:
    """Return the key of the function described by `signature`, for this processor, these libraries and this source."""
    return hashlib.sha256(f"{describe_environment()} {signature}".encode()).hexdigest()[:32]


@cache
def describe_environment() -> str:
    source = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    flags = [os.environ.get(name) for name in ("XLA_FLAGS", "TF_XLA_FLAGS")]
    versions = [version("tensorflow"), version("numpy"), platform.python_version()]
    return repr((_describe_processor(), versions, flags, hashlib.sha256(source).hexdigest()))


def read_entry(key: str) -> bytes | None:
    """Return the content that was written under `key`, or None if it is missing or corrupt."""
    with suppress(OSError):
        path = _open_private_directory() / f"{key}{FILE_SUFFIX}"
        stored = path.read_bytes()
        if stored[:CHECKSUM_BYTES] == _compute_checksum(key, content := stored[CHECKSUM_BYTES:]):
            with suppress(OSError):
                os.utime(path)
            return content
    return None


def write_entry(key: str, content: bytes) -> None:
    """Store `content` if possible, and evict the least recently used entries beyond MAX_CACHE_BYTES."""
    with suppress(OSError):
        directory = _open_private_directory()
        with tempfile.NamedTemporaryFile(suffix=FILE_SUFFIX, dir=directory, delete_on_close=False) as file:
            file.write(_compute_checksum(key, content) + content)
            file.close()
            Path(file.name).replace(directory / f"{key}{FILE_SUFFIX}")
        _evict_entries(directory)


def _compute_checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256(key.encode() + content).digest()


def _open_private_directory() -> Path:
    """Create the directory. Its files are executed, so raise `PermissionError` if another user could write to it."""
    directory = get_cache_directory()
    directory.mkdir(0o700, parents=True, exist_ok=True)
    status = directory.stat()
    if os.name == "posix" and (status.st_uid != os.geteuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)):
        raise PermissionError(f"{directory} is writable by other users.")
    return directory


def _evict_entries(directory: Path) -> None:
    """This also removes the entries of earlier versions, and the temporary files of killed writers."""
    statuses = {}
    for path in directory.glob(f"*{FILE_SUFFIX}"):
        with suppress(FileNotFoundError):  # Another process renamed or evicted it.
            statuses[path] = path.stat()
    total_bytes = 0
    for path in sorted(statuses, key=lambda path: -statuses[path].st_mtime_ns):
        total_bytes += statuses[path].st_size
        if total_bytes > MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)


def _describe_processor() -> object:
    """Linux lists the model and the instruction sets. Elsewhere the host name distinguishes machines."""
    try:
        first_core = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return platform.node(), platform.machine(), platform.processor()
    return platform.machine(), re.findall(r"^(?:model|cpu family|flags|CPU |Features).*", first_core, re.MULTILINE)

"""Paths that users give."""

import os
from pathlib import Path

import platformdirs


def expand_path(path: str | os.PathLike[str]) -> Path:
    """Expand a leading `~`. As in a shell, and unlike `Path.expanduser`, that of an unknown user is left unchanged."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def get_data_directory() -> Path:
    return expand_path(os.environ.get("DNNATE_HOME") or platformdirs.user_data_dir("dnnate"))

"""Standard output and standard error when they are redirected, closed or full."""

import errno
import io
import os
import sys
from contextlib import suppress


def prepare_streams() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # The descriptor was closed before the start.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: PTH123, SIM115
        if isinstance(stream := getattr(sys, name), io.TextIOWrapper):
            # When redirected, Windows uses a code page that lacks most letters.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def is_closed_pipe(error: OSError) -> bool:
    """Return whether the reader of a stream has exited, as `head` does. Windows reports that as EINVAL."""
    is_windows_error = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or is_windows_error


def discard_unwritable_output() -> None:
    """Redirect each stream that cannot be flushed to the null device. Otherwise the flush at exit raises again."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with open(os.devnull, "w") as null_device:  # noqa: PTH123
                os.dup2(null_device.fileno(), stream.fileno())


def print_error(message: object) -> None:
    with suppress(OSError):
        print(f"dnnate: {message}", file=sys.stderr)

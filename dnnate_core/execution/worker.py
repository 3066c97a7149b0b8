"""A local worker process. It reads pickled jobs from standard input and writes pickled replies to standard output.

Its arguments are the parent's process id, and any modules to import before the first job. One byte precedes the
replies, to signal that those imports are complete.
"""

import os
import pickle
import sys
import threading
import time
import traceback
from contextlib import suppress
from importlib import import_module
from typing import Any

import psutil

from dnnate_core.errors import DnnateError, ExecutionError
from dnnate_core.execution.serialisation import deserialise_value, serialise_value

PARENT_POLL_SECONDS = 0.25


def exit_with_parent(parent_pid: int) -> None:
    """Exit this process, even during a job, when the process `parent_pid` ends.

    This polls, because on Windows a thread that is blocked on standard input can deadlock the loading of a DLL.
    """
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(parent_pid)
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(PARENT_POLL_SECONDS)
    os._exit(0)


def main() -> None:
    # Redirect standard output to standard error, so that a library's output cannot corrupt the replies.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    # TensorFlow imports Keras if it can, which takes nearly half of its start-up time. The trainer does not use it.
    sys.modules["keras"] = None  # type: ignore[assignment]

    def send_reply(kind: str, value: Any) -> None:
        pickle.dump((kind, serialise_value(value, f"job's {kind}")), replies)
        replies.flush()

    def run_job(payload: bytes) -> None:
        try:
            function, arguments = deserialise_value(payload, "job")
            send_reply("result", function(lambda progress: send_reply("progress", progress), *arguments))
        except DnnateError as error:
            send_reply("error", error)
        except Exception as error:
            # ResourceExhaustedError is TensorFlow's MemoryError, and this module must not import TensorFlow.
            if isinstance(error, MemoryError) or type(error).__name__ == "ResourceExhaustedError":
                raise
            failure = ExecutionError(f"A job raised an unexpected {type(error).__name__}: {error}")
            failure.add_note(traceback.format_exc())
            send_reply("error", failure)

    threading.Thread(target=exit_with_parent, args=(int(sys.argv[1]),), daemon=True).start()
    for module_name in sys.argv[2:]:
        with suppress(Exception):  # The job that needs the module reports the error.
            import_module(module_name)
    os.write(replies.fileno(), b"\0")
    with suppress(EOFError):
        while True:
            run_job(pickle.load(sys.stdin.buffer))


if __name__ == "__main__":
    main()

"""Every use of an undocumented interface of Streamlit or Starlette. Each has a test that fails if it changes."""

import time
from collections.abc import Callable

from starlette.formparsers import MultiPartParser
from streamlit import runtime
from streamlit.runtime import media_file_manager
from streamlit.runtime.scriptrunner import get_script_run_ctx

DOWNLOAD_RETENTION_SECONDS = 60.0


class _RetainedFileMetadata(media_file_manager.MediaFileMetadata):
    def __init__(self, kind: media_file_manager.MediaFileKind = media_file_manager.MediaFileKind.MEDIA) -> None:
        super().__init__(kind)
        self._creation_time = time.monotonic()

    @property
    def is_marked_for_delete(self) -> bool:
        return super().is_marked_for_delete and time.monotonic() >= self._creation_time + DOWNLOAD_RETENTION_SECONDS


def retain_generated_downloads() -> None:
    """Keep a file that a download button generates until the browser has had time to fetch it.

    No session references such a file, so Streamlit would delete it after any two script runs, of any sessions.
    """
    media_file_manager.MediaFileMetadata = _RetainedFileMetadata  # type: ignore[misc]


def keep_uploads_in_memory() -> None:
    """Stop Starlette from spooling an upload of over 1 MB to a temporary file. Streamlit limits its size."""
    MultiPartParser.spool_max_size = 0


def create_connection_check() -> Callable[[], bool]:
    """Return a thread-safe function that tells whether the current session has a connected browser."""
    context, instance = get_script_run_ctx(), runtime.get_instance()
    assert context
    session_id = context.session_id
    return lambda: bool(instance.is_active_session(session_id))

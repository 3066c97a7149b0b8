import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from starlette import formparsers
from starlette.datastructures import Headers
from streamlit.runtime import media_file_manager
from streamlit.runtime.memory_media_file_storage import MemoryMediaFileStorage

from dnnate_core.ui import streamlit_internals as internals


@pytest.mark.parametrize("is_retained", [False, True])
def test_generated_download_outlasts_other_script_runs_until_its_retention_ends(monkeypatch, is_retained):
    def count_files_after_script_runs():
        for _ in range(3):
            manager.remove_orphaned_files()
        return len(storage._files_by_id)

    monkeypatch.setattr(media_file_manager, "MediaFileMetadata", media_file_manager.MediaFileMetadata)
    if is_retained:
        internals.retain_generated_downloads()
    manager = media_file_manager.MediaFileManager(storage := MemoryMediaFileStorage("/media"))
    manager.execute_deferred(manager.add_deferred(lambda: "text", "text/plain", "coordinates"))
    assert count_files_after_script_runs() == is_retained
    later = time.monotonic() + internals.DOWNLOAD_RETENTION_SECONDS
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert count_files_after_script_runs() == 0


@pytest.mark.parametrize("is_in_memory", [False, True])
def test_large_upload_creates_no_temporary_file(monkeypatch, is_in_memory):
    async def stream_body():
        yield b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\n'
        yield b"x" * 3_000_000 + b"\r\n--b--\r\n"

    monkeypatch.setattr(formparsers.MultiPartParser, "spool_max_size", formparsers.MultiPartParser.spool_max_size)
    if is_in_memory:
        internals.keep_uploads_in_memory()
    parser = formparsers.MultiPartParser(Headers({"content-type": "multipart/form-data; boundary=b"}), stream_body())
    with ThreadPoolExecutor() as pool:  # The browser tests keep an event loop running in the main thread.
        upload = pool.submit(asyncio.run, parser.parse()).result()["file"]
    with upload.file:
        assert (upload.size, upload.file.name is None) == (3_000_000, is_in_memory)

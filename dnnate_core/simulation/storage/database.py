"""Transactions on the store's file, and the handling of a file that is old, locked, damaged or unwritable."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime
from pathlib import Path
from sqlite3 import Connection
from tempfile import TemporaryDirectory

from dnnate_core.errors import StoreError
from dnnate_core.simulation.storage import schema
from dnnate_core.simulation.storage.migration import migrate_store
from dnnate_core.simulation.storage.salvage import READ_ERRORS, copy_valid_rows

# A lock is awaited in short attempts, because Ctrl-C cannot interrupt one.
LOCK_ATTEMPT_SECONDS, LOCK_TIMEOUT_SECONDS = 2.0, 60.0
# A damaged schema gives the generic error, such as "no such table", and a damaged index can violate a constraint.
CORRUPTION_CODES = (
    *(sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR),
    *(sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_TOOBIG),
)

logger = logging.getLogger("dnnate")
_recovery_lock = threading.Lock()


def run_transaction[T](path: Path, operation: Callable[[Connection], T], *, write: bool = False) -> T:
    """Run `operation` in one transaction. Each has its own connection, so threads and processes can share the file.

    Raises:
        StoreError: The file cannot be used. A damaged file is salvaged instead, and `operation` is repeated.
    """
    try:
        inode = _get_inode(path)
        try:
            return _run_when_unlocked(path, operation, write)
        except READ_ERRORS as error:
            if not _is_corruption(error):
                raise
        _replace_damaged_file(path, inode)
        return _run_when_unlocked(path, operation, write)
    except (*READ_ERRORS, OSError) as error:
        raise StoreError(
            f"The store {path} cannot be {'written' if write else 'read'}: {error}. Results already in it are kept. "
            "Check the directory's free space and permissions, or set DNNATE_HOME to another directory."
        ) from error


def _run_when_unlocked[T](path: Path, operation: Callable[[Connection], T], write: bool) -> T:
    deadline, has_warned = time.monotonic() + LOCK_TIMEOUT_SECONDS, False
    while time.monotonic() < deadline:
        try:
            return _run_once(path, operation, write)
        except sqlite3.OperationalError as error:
            if _get_error_code(error) != sqlite3.SQLITE_BUSY:
                raise
        if not has_warned:
            logger.warning("Waiting for another process to unlock the store %s.", path)
            has_warned = True
    raise StoreError(
        f"Another process has locked the store {path} for {LOCK_TIMEOUT_SECONDS:g} s. "
        "Resume or end any suspended dnnate command, and close any program that has the file open."
    )


def _run_once[T](path: Path, operation: Callable[[Connection], T], write: bool) -> T:
    if write:
        path.parent.mkdir(parents=True, exist_ok=True)
    # Reading creates no file, so precomputed results open even where nothing can be written.
    with closing(_connect(path if write or (path.exists() and path.stat().st_size) else ":memory:")) as db:
        try:
            _upgrade_format(db, path)
        except sqlite3.OperationalError as error:
            if write or _is_corruption(error) or _get_error_code(error) == sqlite3.SQLITE_BUSY:
                raise
            # The file has an old format and cannot be written, so a copy is migrated.
            with closing(_connect(":memory:")) as copy:
                db.backup(copy)
                _upgrade_format(copy, path)
                return operation(copy)
        with db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            return operation(db)


def _upgrade_format(db: Connection, path: Path) -> None:
    if _read_version(db, path) == schema.FORMAT_VERSION:
        return
    with db:
        db.execute("BEGIN IMMEDIATE")
        version = _read_version(db, path)  # Another process may have held the lock to do the same.
        if version == 1:
            migrate_store(db)
        elif version != schema.FORMAT_VERSION:
            schema.create_tables(db)


def _read_version(db: Connection, path: Path) -> int:
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > schema.FORMAT_VERSION:
        raise StoreError(
            f"The store {path} has format {version}, from a newer dnnate; this one reads format "
            f"{schema.FORMAT_VERSION}. Upgrade dnnate, or set DNNATE_HOME to another directory."
        )
    return version


def _replace_damaged_file(path: Path, inode: int | None) -> None:
    """Build a new store beside the damaged one, and exchange them only when it is complete."""
    with _recovery_lock, TemporaryDirectory(prefix="salvage-", dir=path.parent) as directory:
        new_path, uri = Path(directory, path.name), f"{path.absolute().as_uri()}?immutable=1"
        if _get_inode(path) != inode:  # Another thread or process has replaced the file already.
            return
        with closing(_connect(uri)) as source:
            report = _run_once(new_path, lambda target: copy_valid_rows(source, target), write=True)
        if _get_inode(path) != inode:
            return
        backup_path = path.rename(path.with_name(f"{path.name}.damaged-{datetime.now():%Y%m%d-%H%M%S-%f}"))
        new_path.replace(path)
    logger.warning("The store was damaged: %s The damaged file is now %s.", report.describe_counts(), backup_path)


def _connect(target: Path | str) -> Connection:
    """A `target` that is a string is a URI."""
    db = sqlite3.connect(target, timeout=LOCK_ATTEMPT_SECONDS, isolation_level=None, uri=isinstance(target, str))
    db.text_factory = lambda data: data.decode(errors="replace")  # A damaged text then fails its validation.
    return db


def _get_inode(path: Path) -> int | None:
    return path.stat().st_ino if path.exists() else None


def _get_error_code(error: Exception) -> int:
    """Return SQLite's primary result code, or 0 if the error did not come from SQLite."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _is_corruption(error: Exception) -> bool:
    return isinstance(error, schema.CorruptionError | UnicodeDecodeError) or _get_error_code(error) in CORRUPTION_CODES

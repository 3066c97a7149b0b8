"""Supported Linux distributions still have SQLite 3.34, which cannot be installed beside the one that Python uses."""

import re
from pathlib import Path

from dnnate_core import simulation

NEWER_SYNTAX = re.compile(
    r"ON CONFLICT\s+DO UPDATE|\bRETURNING\b|DROP COLUMN|\bSTRICT\b|->>|\bJSON_\w+\(|(RIGHT|FULL) JOIN"
)


def test_store_uses_no_syntax_that_sqlite_3_34_lacks():
    directory = Path(simulation.__file__).parent
    for path in (directory / "store.py", *directory.glob("storage/*.py")):
        assert not NEWER_SYNTAX.findall(path.read_text(encoding="utf-8")), path.name

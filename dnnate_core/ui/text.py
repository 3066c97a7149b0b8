"""The display of untrusted text. Labels, captions, alerts and static tables all render Markdown."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from dnnate_core.errors import DnnateError

PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Streamlit detects links, icons, emoji and arrows after it has removed the escapes. A word joiner prevents that.
AUTOFORMAT_POSITIONS = re.compile(r"(?<=:)(?=[\w/+-])|(?<=@)|(?<=www)(?=\.)|(?<=[<>~-])(?=[=>-])", re.IGNORECASE)


def escape_markdown(text: object) -> str:
    """Return Markdown that renders as exactly `text`."""
    return PUNCTUATION.sub(r"\\\g<0>", AUTOFORMAT_POSITIONS.sub("\u2060", " ".join(str(text).splitlines())))


def render_error(error: Exception, title: str | None = None) -> None:
    st.error(escape_markdown(error), title=title, icon=":material/error:")


@contextmanager
def display_errors() -> Iterator[None]:
    """Catch a `DnnateError`, and render its message instead of a traceback."""
    try:
        yield
    except DnnateError as error:
        render_error(error)

"""The display of results in a notebook."""

from html import escape

import pandas as pd


def format_html(*blocks: str | pd.DataFrame) -> str:
    """Return paragraphs of plain text and tables as HTML. Empty blocks are omitted, and all text is escaped."""
    parts = (
        f"<p>{escape(block)}</p>" if isinstance(block, str) else block.to_html(index=False, border=0)
        for block in blocks
        if len(block)
    )
    return f"<div>{''.join(parts)}</div>"

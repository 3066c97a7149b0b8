"""Number fields.

They are text inputs, because `st.number_input` drops the comma of 8,000 and silently keeps its previous value when it
is given one out of range.
"""

from typing import Any

import streamlit as st

from dnnate_core.errors import InputError
from dnnate_core.settings import Setting
from dnnate_core.ui.text import escape_markdown

SETTINGS_KEY = "number field settings"


def render_number_field(setting: Setting, key: str, **options: Any) -> Any:
    """Render a field for a numeric setting.

    Args:
        setting: The label, the description, the default and the range.
        key: The widget's key.
        **options: Keyword arguments of `st.text_input`.

    Returns:
        The parsed value, or the default if the field is empty. None, after an error message, if it is invalid.
    """
    st.session_state.setdefault(SETTINGS_KEY, {})[key] = setting
    st.session_state.setdefault(key, format_number(setting.default))
    defaults: dict[str, Any] = {
        "help": f"{setting.description} It is {setting.describe_values()}.",
        "placeholder": format_number(setting.default) or "Not set",
        "autocomplete": "off",
    }
    with st.container(width=options.pop("width", "stretch"), gap="xxsmall"):
        text = st.text_input(setting.label, key=key, **defaults | options)
        try:
            return parse_number(setting, text or "")
        except InputError as error:
            st.markdown(f":red[:small[{escape_markdown(error)}]]")
            return None


def format_number(value: float | None) -> str:
    return "" if value is None else f"{value:,}".removesuffix(".0")


def parse_number(setting: Setting, text: str) -> Any:
    """Parse a field's text. The `InputError` names the setting by its label, as the page does."""
    try:
        return setting.parse(text) if text.strip() else setting.default
    except InputError:
        raise InputError(f"{setting.label} must be {setting.describe_values()}.") from None


def reset_number_fields() -> None:
    """Forget the fields of the previous script run, which may be on another page."""
    st.session_state.pop(SETTINGS_KEY, None)


def check_number_fields() -> None:
    """Raise `InputError` if a field that the page has rendered is invalid."""
    for key, setting in st.session_state.get(SETTINGS_KEY, {}).items():
        parse_number(setting, st.session_state.get(key, ""))

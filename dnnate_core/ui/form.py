"""Widgets for declared settings, and the link that restores them."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any
from urllib.parse import urlencode

import streamlit as st

from dnnate_core.designs.formula.setting import DesignSetting
from dnnate_core.errors import InputError
from dnnate_core.formatting import capitalise_first
from dnnate_core.protocols.paper.architectures import ARCHITECTURES, ArchitectureSetting
from dnnate_core.settings import Setting
from dnnate_core.simulation.cell import CELL_SETTING_NAMES, SETTING_GROUPS, find_inactive_settings
from dnnate_core.ui.chart import get_selected_value, render_chart
from dnnate_core.ui.design_editor.dialog import render_editor_button
from dnnate_core.ui.design_editor.options import collect_design_options
from dnnate_core.ui.fields import format_number, parse_number, render_number_field
from dnnate_core.ui.text import render_error

BASIC_SETTINGS = ("design", "d", "model", "propensity", "n", "protocol", "architecture")
EXPANDER_GROUPS = {"More on the data": ("design", "method"), "More on the network": ("network",)}
# In characters. A longer row of choices wraps on a phone, and a segmented control looks broken when it does.
MAX_SEGMENTED_LENGTH = 28


class SettingsForm:
    """A page's settings. They last for the session, and the address bar always holds a link to them.

    A link omits the settings that have their default values. The values of the settings in `multi_valued` are lists.
    """

    def __init__(self, page: str, settings: Iterable[Setting], multi_valued: Sequence[str] = ()) -> None:
        self.page, self.multi_valued = page, multi_valued
        self.settings = {setting.name: setting for setting in settings}
        self.defaults = {name: self._get_default(name) for name in self.settings}
        # Streamlit discards the value of a widget that is not rendered, so the values are stored separately.
        self.values: dict[str, Any] = st.session_state.setdefault(f"{page} values", dict(self.defaults))
        # Only on navigation: after two quick changes, the browser can send a URL that is one change behind.
        if not st.session_state.get("is_link_parsed"):
            st.session_state["is_link_parsed"] = True
            if st.query_params:
                self._restore_link({name: st.query_params.get_all(name) for name in st.query_params})

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def set_value(self, name: str, value: Any) -> None:
        """Change a setting and the link. Its widget follows when it is next rendered."""
        self.values[name] = value
        self.publish_link()

    def render_widget(
        self, name: str, *, as_pills: bool = False, choices: Sequence[Any] = (), fallback: Any = None, **options: Any
    ) -> Any:
        """Render the widget of a setting, and return its value.

        Args:
            name: The setting's name.
            as_pills: Whether to show all choices at once.
            choices: Values of the setting that are known only at run time.
            fallback: The value while the setting has none of the `choices`. By default, the first of them.
            **options: Streamlit's keyword arguments. A number with a `step` gets buttons that add and subtract it.
        """
        setting, key, value = self.settings[name], f"{self.page}.{name}", self.values[name]
        if setting.bounds and not choices and name not in self.multi_valued:
            self._render_number(name, key, options)
            return value
        options = {"key": key, "help": setting.description, **options}
        options |= {"on_change": self._store_value, "args": (name, key)}
        options.setdefault("format_func", lambda choice: _format_choice(setting, choice))
        if name in self.multi_valued:
            self._render_multiple_choice(name, as_pills, options)
        else:
            if choices and value not in choices:
                value = choices[0] if fallback is None else fallback
            _set_widget_value(key, setting.format(value) if isinstance(setting, ArchitectureSetting) else value)
            _render_single_choice(setting, choices or _list_choices(setting, [value]), as_pills, options)
            if isinstance(setting, DesignSetting):
                render_editor_button(value, lambda text: self.values.update({name: text}))
        if error := st.session_state.pop(f"{key} error", None):
            render_error(error)
        return value

    def render_selectable_chart(self, name: str, chart: Any, field: str) -> Any:
        """Render a chart in which a click stores the mark's `field` in the setting `name`. Return that setting's value.

        A click on the background restores the default. The caller highlights the mark of `self[name]` in `chart`.
        """
        state, revision_key = st.session_state, f"{self.page}.{name} chart revision"
        key = f"{revision_key} {state.setdefault(revision_key, 0)}"
        # A chart ignores a click on the mark that it has selected, so a change from elsewhere needs a new chart.
        if key in state and get_selected_value(state[key], field) not in (None, self[name]):
            state[revision_key] += 1
            key = f"{revision_key} {state[revision_key]}"

        def store_selection() -> None:
            self.set_value(name, self._parse_value(name, get_selected_value(st.session_state[key], field)))

        render_chart(chart, key=key, selected_field=field, on_select=store_selection)
        return self[name]

    def render_cell_settings(self, axes: Mapping[str, Sequence[Any]] | None = None) -> dict[str, Any]:
        """Render the cell settings that have an effect, except the `axes` of a sweep. Return their values."""
        axes = axes or {}
        varied = {name: self[name] for name in self.multi_valued if name in CELL_SETTING_NAMES} | dict(axes)
        points = (self.values | dict(zip(varied, values, strict=True)) for values in product(*varied.values()))
        inactive = set.intersection(*(set(find_inactive_settings(point)) for point in points))
        names = [name for name in CELL_SETTING_NAMES if name not in inactive and name not in axes]
        for name in BASIC_SETTINGS:
            if name in names:
                self.render_widget(name)
        for title, groups in EXPANDER_GROUPS.items():
            members = {setting.name for group in groups for setting in SETTING_GROUPS[group]} - set(BASIC_SETTINGS)
            if advanced_names := [name for name in names if name in members]:
                changed_count = sum(self[name] != self.defaults[name] for name in advanced_names)
                with st.expander(f"{title} ({changed_count} set)" if changed_count else title, key=self.page + title):
                    for name in advanced_names:
                        self.render_widget(name)
        return {name: self[name] for name in names}

    def randomise_seed(self) -> int:
        self.values["seed"] = seed = 1 + secrets.randbelow(999_999)
        return seed

    def publish_link(self) -> str:
        """Write the settings to the address bar, and return the URL."""
        query = {
            name: list(map(self.settings[name].format, value if name in self.multi_valued else [value]))
            for name, value in self.values.items()
            if value != self.defaults[name]
        }
        st.query_params.from_dict(query)
        return f"{st.context.url or ''}?{urlencode(query, doseq=True, safe=',')}".removesuffix("?")

    def _get_default(self, name: str) -> Any:
        default = self.settings[name].default
        return [default] if name in self.multi_valued and not isinstance(default, list) else default

    def _restore_link(self, query: Mapping[str, list[str]]) -> None:
        """An invalid link changes nothing, so the page never shows other settings as if they were the link's."""
        values, messages = dict(self.defaults), []
        for name, texts in query.items():
            try:
                if name in self.settings:
                    values[name] = self._parse_value(name, texts if name in self.multi_valued else texts[-1])
            except InputError as error:
                messages.append(str(error))
        if messages:
            render_error(InputError(f"This link cannot be opened: {' '.join(messages)}"))
            st.button("Continue without it", on_click=st.query_params.clear)
            st.stop()
        self.values.update(values)

    def _parse_value(self, name: str, value: Any) -> Any:
        setting = self.settings[name]
        if name in self.multi_valued:
            return list(dict.fromkeys(map(setting.parse, value))) or self.defaults[name]
        return setting.default if value is None else setting.parse(value)

    def _store_value(self, name: str, key: str) -> None:
        try:
            self.set_value(name, self._parse_value(name, st.session_state[key]))
        except InputError as error:
            st.session_state[f"{key} error"] = error

    def _render_multiple_choice(self, name: str, as_pills: bool, options: dict[str, Any]) -> None:
        setting, values, key = self.settings[name], self.values[name], options["key"]
        # An emptied widget stays empty, so that the next choice is the only one. Until then the default applies.
        if st.session_state.get(key) != [] or values != self.defaults[name]:
            _set_widget_value(key, list(map(setting.format, values)))
        choices = _list_choices(setting, values)
        if as_pills:
            st.pills(setting.label, choices, selection_mode="multi", **options)
            return
        default_labels = (options["format_func"](setting.format(value)) for value in self.defaults[name])
        options |= {"placeholder": f"Default: {'; '.join(default_labels)}", "select_all": False}
        st.multiselect(setting.label, choices, **_get_typing_options(setting) | options)

    def _render_number(self, name: str, key: str, options: dict[str, Any]) -> None:
        setting, state, value_key = self.settings[name], st.session_state, f"{key} value"

        def store_text() -> None:
            with suppress(InputError):  # The field displays the error.
                state[value_key] = parse_number(setting, state[key])
                self.set_value(name, state[value_key])

        def add_step(step: float) -> None:
            with suppress(InputError):  # The value is at the end of its range.
                self.set_value(name, setting.parse(round((self[name] or 0) + step, 12)))

        # What the user typed stays, even if it is invalid, until the page itself changes the value.
        if key not in state or state.get(value_key) != self[name]:
            state[key], state[value_key] = format_number(self[name]), self[name]
        if (step := options.pop("step", None)) is None:
            render_number_field(setting, key, on_change=store_text, **options)
            return
        with st.container(horizontal=True, vertical_alignment="bottom", gap="xxsmall", width="content"):
            render_number_field(setting, key, on_change=store_text, **options)
            for label, change in (("\N{MINUS SIGN}", -step), ("\\+", step)):
                st.button(label, key=f"{key} step {change}", on_click=add_step, args=(change,))


def _set_widget_value(key: str, value: Any) -> None:
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value


def _render_single_choice(setting: Setting, choices: Sequence[Any], as_pills: bool, options: dict[str, Any]) -> None:
    if as_pills:
        st.pills(setting.label, choices, required=True, **options)
    elif 0 < len(setting.choices) <= 3 and len("".join(map(options["format_func"], choices))) <= MAX_SEGMENTED_LENGTH:
        st.segmented_control(setting.label, choices, required=True, **options)
    elif isinstance(setting, ArchitectureSetting):
        st.selectbox(setting.label, choices, **_get_typing_options(setting) | options)
    else:
        st.selectbox(setting.label, choices, **options)


def _list_choices(setting: Setting, selected: Sequence[Any]) -> Sequence[str]:
    """Enter takes a matching choice before the typed text, so a list of numbers offers none that could match."""
    if isinstance(setting, DesignSetting):
        return collect_design_options(selected)
    numbers = ARCHITECTURES if isinstance(setting, ArchitectureSetting) else ()
    return setting.choices or list(dict.fromkeys(map(setting.format, [*numbers, *selected])))


def _get_typing_options(setting: Setting) -> dict[str, Any]:
    """The default filter is fuzzy, so 80,80 would match the architecture with the widths 80, 80, 80."""
    return {} if setting.choices else {"accept_new_options": True, "filter_mode": "prefix"}


def _format_choice(setting: Setting, choice: Any) -> str:
    if isinstance(setting, ArchitectureSetting):
        widths = {str(number): widths for number, widths in ARCHITECTURES.items()}.get(choice)
        return f"{choice}: {', '.join(map(str, widths))}" if widths else str(choice)
    return capitalise_first(setting.format_label(choice))

"""Settings that refer to a user's files or code. Only the API and the command line may load them."""

from collections.abc import Mapping
from typing import Any

from dnnate_core.designs.design import Design
from dnnate_core.designs.loading import resolve_designs
from dnnate_core.protocols.user import resolve_protocols


def load_user_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return `settings` with the user's objects, and references to them, replaced by values that a grid accepts."""
    if type(design := settings.get("design")) is Design:
        defaults, given = Design().get_setting_values(), {name: x for name, x in settings.items() if x is not None}
        changed = {name: value for name, value in design.get_setting_values().items() if value != defaults[name]}
        settings, design = changed | given, design.name
    return {**settings, "design": resolve_designs(design), "protocol": resolve_protocols(settings.get("protocol"))}

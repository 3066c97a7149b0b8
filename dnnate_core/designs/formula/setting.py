"""The setting `design`, whose text is a built-in design's name or a formula design's canonical TOML."""

import hashlib
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from dnnate_core.designs.base import DataGeneratingProcess
from dnnate_core.designs.formula.model import build_formula_model
from dnnate_core.designs.formula.spec import FormulaSpec
from dnnate_core.settings import Setting


def is_formula_text(value: object) -> bool:
    """Whether `value` is meant as TOML. A spec needs several lines, and a name has one."""
    return isinstance(value, str) and "\n" in value.strip()


@dataclass(frozen=True)
class DesignSetting(Setting):
    """Values come from links and widgets, so no text is ever treated as a path or as a module's name."""

    def parse(self, value: Any) -> Any:
        if isinstance(value, DataGeneratingProcess):
            return value
        return _normalise_spec(value) if is_formula_text(value) else super().parse(value)

    def format_label(self, value: Any) -> str:
        """A short hash distinguishes the successive edits of a formula design, which usually share a name."""
        if not is_formula_text(value):
            return super().format_label(value)
        return f"{get_design_name(value)} ({hashlib.sha256(value.encode()).hexdigest()[:4]})"


def get_design_name(value: str) -> str:
    """Return the name of the design whose parsed setting is `value`."""
    return tomllib.loads(value.partition("\n")[0])["name"] if is_formula_text(value) else value


@lru_cache(maxsize=64)
def _normalise_spec(text: str) -> str:
    canonical_text = FormulaSpec.from_toml(text).format_toml()
    build_formula_model(canonical_text)  # Raises InputError for invalid values.
    return canonical_text

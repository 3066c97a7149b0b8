"""Declarations of settings. A setting's validation, command-line option, widget and link follow from its declaration.

msgspec validates the values. It imports several times faster than pydantic, which keeps `--help` quick.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Annotated, Any, Literal, Self, get_args, get_origin

import msgspec

from dnnate_core.errors import InputError

# A first group of 0, as in 0,250, can only be a decimal comma, so it does not match.
THOUSANDS_PATTERN = re.compile(r"\s*[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?\s*")


def define_range(minimum: float, maximum: float) -> Any:
    """Return the schema of a number in a closed range: an integer if `maximum` is an `int`, and otherwise a float."""
    return Annotated[type(maximum), msgspec.Meta(ge=minimum, le=maximum)]


def define_choices(choices: Iterable[str]) -> Any:
    """Return the schema of one of the lower-case `choices`."""
    return Literal[*choices]


@dataclass(frozen=True)
class Setting:
    """A named value with a default and a `schema` from `define_range` or `define_choices`.

    `choice_labels` has the displayed text of the choices whose own names do not explain them.
    """

    name: str
    label: str
    default: Any
    description: str
    schema: Any
    choice_labels: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def option(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def choices(self) -> tuple[str, ...]:
        """The valid values of a choice. Empty for any other setting."""
        return get_args(self.schema) if get_origin(self.schema) is Literal else ()

    @property
    def bounds(self) -> tuple[Any, Any] | None:
        """The minimum and the maximum of a number. None for any other setting."""
        if get_origin(self.schema) is not Annotated:
            return None
        constraints = get_args(self.schema)[1]
        return constraints.ge, constraints.le

    @property
    def is_integer(self) -> bool:
        return self.bounds is not None and isinstance(self.bounds[1], int)

    def describe_values(self) -> str:
        """Return the valid values in words."""
        if not self.bounds:
            return "one of " + ", ".join(self.choices)
        template = "a whole number from {:,} to {:,}" if self.is_integer else "a number from {:g} to {:g}"
        return template.format(*self.bounds)

    def parse(self, value: Any) -> Any:
        """Return the canonical form of a value or of its text, or raise `InputError`."""
        try:
            return self.convert(value)
        except msgspec.ValidationError, TypeError, ValueError, OverflowError:
            raise InputError(f"{self.name} must be {self.describe_values()}, not {repr(value)[:60]}.") from None

    def format(self, value: Any) -> str:
        """Return the text that `parse` converts back to `value`."""
        return str(value)

    def format_label(self, value: Any) -> str:
        """Return the text that names `value` in captions and tables."""
        text = self.format(value)
        return self.choice_labels.get(text, text)

    def convert(self, value: Any) -> Any:
        """Do the work of `parse`. A subclass with its own syntax overrides this, `format` and `describe_values`."""
        if self.choices:
            value = str(value).strip().lower()
        elif not isinstance(value, bool):
            if isinstance(value, str) and THOUSANDS_PATTERN.fullmatch(value):
                value = value.replace(",", "")
            value = float(value) + 0.0  # Adding zero turns -0.0, which would have its own key, into 0.0.
        return msgspec.convert(value, self.schema, strict=False)


def declare_setting(
    default: Any,
    label: str,
    description: str,
    schema: Any,
    *,
    name: str = "",
    kind: type[Setting] = Setting,
    choice_labels: Mapping[str, str] | None = None,
) -> Any:
    """Return a dataclass field that is a setting. Its `name` defaults to the field's."""
    return field(
        default=default, metadata={"setting": kind(name, label, default, description, schema, choice_labels or {})}
    )


@dataclass(frozen=True)
class Configurable:
    """The base of frozen dataclasses whose fields come from `declare_setting`. They are validated on construction."""

    def __post_init__(self) -> None:
        for attribute, setting in self._get_declarations().items():
            if (value := getattr(self, attribute)) is not setting.default:
                object.__setattr__(self, attribute, setting.parse(value))

    @classmethod
    def get_settings(cls) -> dict[str, Setting]:
        """Return the declared settings by name."""
        return {setting.name: setting for setting in cls._get_declarations().values()}

    @classmethod
    def from_settings(cls, values: Mapping[str, Any]) -> Self:
        """Construct an instance from those `values` that name one of its settings."""
        declarations = cls._get_declarations().items()
        return cls(**{attribute: values[setting.name] for attribute, setting in declarations if setting.name in values})

    def get_setting_values(self) -> dict[str, Any]:
        return {setting.name: getattr(self, name) for name, setting in self._get_declarations().items()}

    @classmethod
    @cache
    def _get_declarations(cls) -> dict[str, Setting]:
        """Return the declared settings by attribute name."""
        declared = {member.name: member.metadata["setting"] for member in fields(cls) if "setting" in member.metadata}
        return {attribute: replace(setting, name=setting.name or attribute) for attribute, setting in declared.items()}

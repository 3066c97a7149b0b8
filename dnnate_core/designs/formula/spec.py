"""The specification of a formula design, and its TOML format."""

import json
import sys
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from dnnate_core.data.causal_data import OutcomeType
from dnnate_core.designs.formula.distributions import DISTRIBUTIONS
from dnnate_core.errors import InputError
from dnnate_core.expressions import FUNCTIONS, Expression, parse_expression, quote_name
from dnnate_core.formatting import format_list, quote_value
from dnnate_core.paths import expand_path

MAX_FILE_BYTES = 20_000
MAX_CANONICAL_LENGTH = 8000  # A link holds the canonical text.
MAX_NAME_LENGTH = 60
MAX_COVARIATES = 100
MAX_TOTAL_COST = 2000  # The true effects evaluate every formula at 262,144 points, which then takes seconds.

DEFAULT_NAME = "Your design"
REQUIRED_FORMULAS = ("propensity", "baseline", "effect")
TREATMENT_NAME = "treatment"  # Only the formula of the noise may use it.


@dataclass(frozen=True, eq=False)
class FormulaSpec:
    """A design's parsed formulas. `model` has those of `REQUIRED_FORMULAS`, and `noise` for a continuous outcome."""

    name: str
    covariates: dict[str, Expression]
    model: dict[str, Expression]
    outcome_type: OutcomeType

    @classmethod
    def from_toml(cls, text: str) -> Self:
        """Parse an untrusted TOML document, or raise `InputError`."""
        if len(text) > MAX_FILE_BYTES:
            raise InputError(f"A design can have up to {MAX_FILE_BYTES:,} characters, not {len(text):,}.")
        try:
            document = tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"The design is not valid TOML: {str(error)[:200]}. Formulas must be in quotes.") from None
        return cls.from_document(document)

    @classmethod
    def from_document(cls, document: Mapping[str, Any]) -> Self:
        """Parse the tables of a TOML document, or raise `InputError`."""
        _check_keys("The design", document, ("covariates", "model"), ("name", "outcome"))
        covariate_table, model_table = (_get_table(document, key) for key in ("covariates", "model"))
        _check_keys("[model]", model_table, REQUIRED_FORMULAS, ("noise", "outcome"))
        outcome_type = _parse_outcome_type(
            [table["outcome"] for table in (document, model_table) if "outcome" in table]
        )
        covariates = _parse_covariates(covariate_table)
        model = {key: _parse_formula(model_table[key], covariates, f"the {key}") for key in REQUIRED_FORMULAS}
        if outcome_type is OutcomeType.CONTINUOUS:
            model["noise"] = _parse_formula(model_table.get("noise", 1), [*covariates, TREATMENT_NAME], "the noise")
        spec = cls(_parse_name(document.get("name", DEFAULT_NAME)), covariates, model, outcome_type)
        spec._check_limits()
        return spec

    @property
    def uniform_count(self) -> int:
        """The number of independent random values behind one row's covariates."""
        return sum(name in DISTRIBUTIONS for formula in self.covariates.values() for name in formula.calls)

    def format_toml(self) -> str:
        """Return the canonical text, which cell keys hash. Stored results depend on it, so it never changes."""
        model = {key: formula.canonical_text for key, formula in self.model.items()}
        if self.outcome_type is OutcomeType.BINARY:
            model["outcome"] = self.outcome_type.value
        lines = [_format_entry("name", self.name), "", "[covariates]"]
        lines += [_format_entry(name, formula.canonical_text) for name, formula in self.covariates.items()]
        return "\n".join([*lines, "", "[model]", *(_format_entry(key, text) for key, text in model.items()), ""])

    def _check_limits(self) -> None:
        if not 1 <= self.uniform_count <= MAX_COVARIATES:
            raise InputError(
                f"The covariates must draw from 1 to {MAX_COVARIATES} distributions, such as normal(0, 1), "
                f"not {self.uniform_count}."
            )
        cost = sum(formula.cost for formula in (*self.covariates.values(), *self.model.values()))
        if cost > MAX_TOTAL_COST:
            raise InputError(
                f"The formulas can have a total cost of up to {MAX_TOTAL_COST:,}, not {cost:,}. Use fewer operations, "
                "or fewer student_t, gamma, beta, poisson and binomial distributions."
            )
        text = self.format_toml()
        if len(text) > MAX_CANONICAL_LENGTH or len(text.encode(errors="replace")) > MAX_FILE_BYTES:
            raise InputError(f"A design can have up to {MAX_CANONICAL_LENGTH:,} characters without its comments.")
        if not text.replace("\n", "").isprintable():
            raise InputError("A formula contains a control character.")


def decode_spec_file(content: bytes) -> str:
    """Return the text of a design's file, or raise `InputError`."""
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"A design's file can have up to {MAX_FILE_BYTES:,} bytes.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("A design's file must be a TOML file that is saved as UTF-8.") from None


def read_spec_file(path: Path) -> FormulaSpec:
    """Parse a local file, or raise `InputError`. Never call it with a path from a link or a widget."""
    try:
        with expand_path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"The design {quote_value(path, 200)} cannot be read: {error.strerror}.") from None
    return FormulaSpec.from_toml(decode_spec_file(content))


def _check_keys(label: str, table: Mapping[str, Any], required: Collection[str], optional: Collection[str]) -> None:
    valid_keys = [*required, *optional]
    if unknown := [key for key in table if key not in valid_keys]:
        raise InputError(f"{label} can have the keys {', '.join(valid_keys)}, not {format_list(unknown)}.")
    if missing := [key for key in required if key not in table]:
        raise InputError(f"{label} lacks {format_list(missing)}.")


def _get_table(document: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    if not isinstance(document[key], dict):
        raise InputError(f"{key} must be a table that starts with [{key}].")
    return document[key]


def _parse_name(value: Any) -> str:
    name = " ".join(value.split()) if isinstance(value, str) else None
    if name is None or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise InputError(f"name must be printable text of up to {MAX_NAME_LENGTH} characters.")
    return name or DEFAULT_NAME


def _parse_outcome_type(values: list[Any]) -> OutcomeType:
    if len(values) > 1:
        raise InputError("outcome is given twice. Keep the one in [model].")
    if values and values[0] not in list(OutcomeType):
        raise InputError(f"outcome must be one of {format_list(list(OutcomeType))}.")
    return OutcomeType(values[0]) if values else OutcomeType.CONTINUOUS


def _parse_covariates(table: Mapping[str, Any]) -> dict[str, Expression]:
    if len(table) > MAX_COVARIATES:
        raise InputError(f"A design can have up to {MAX_COVARIATES} covariates, not {len(table):,}.")
    covariates: dict[str, Expression] = {}
    for name, value in table.items():
        if quote_name(name) != name or name == TREATMENT_NAME or len(name) > MAX_NAME_LENGTH:
            raise InputError(
                f"A covariate cannot be named {quote_value(name)}. Use up to {MAX_NAME_LENGTH} letters, digits and "
                "underscores, start with a letter, and avoid and, or, not, in, if, else and treatment."
            )
        covariates[name] = _parse_formula(value, covariates, f"the covariate {name}", allow_draws=True)
    return covariates


def _parse_formula(value: Any, names: Collection[str], label: str, *, allow_draws: bool = False) -> Expression:
    if type(value) not in (str, int, float):
        raise InputError(f"The value of {label} must be a formula in quotes, or a number.")
    if not isinstance(value, str) and not abs(value) <= sys.float_info.max:
        raise InputError(f"The value of {label} must be finite.")
    return parse_expression(str(value), names, label, DISTRIBUTIONS | FUNCTIONS if allow_draws else FUNCTIONS)


def _format_entry(key: str, text: str) -> str:
    """For printable text, a JSON string is also a TOML string."""
    return f"{key if key.isascii() else json.dumps(key, ensure_ascii=False)} = {json.dumps(text, ensure_ascii=False)}"

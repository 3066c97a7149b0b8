"""The text in the editor's fields, which need not be a valid design."""

from dataclasses import dataclass, field
from itertools import count
from typing import Self
from uuid import uuid4

from dnnate_core.data.causal_data import OutcomeType
from dnnate_core.designs.formula.spec import FormulaSpec
from dnnate_core.errors import InputError
from dnnate_core.formatting import quote_value


@dataclass(eq=False)
class CovariateDraft:
    name: str
    formula: str
    widget_id: str = field(default_factory=lambda: uuid4().hex)


@dataclass(eq=False)
class DesignDraft:
    """A new draft has a new `widget_id`, so its widgets do not inherit the text of another."""

    name: str
    covariates: list[CovariateDraft]
    model: dict[str, str]
    outcome_type: OutcomeType
    widget_id: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def from_toml(cls, text: str) -> Self:
        spec = FormulaSpec.from_toml(text)
        covariates = [CovariateDraft(name, _join_lines(entry.source.text)) for name, entry in spec.covariates.items()]
        model = {key: _join_lines(entry.source.text) for key, entry in spec.model.items()}
        return cls(spec.name, covariates, {"noise": "1"} | model, spec.outcome_type)

    def append_covariate(self) -> None:
        names = {covariate.name for covariate in self.covariates}
        name = next(f"x{number}" for number in count(1) if f"x{number}" not in names)
        self.covariates.append(CovariateDraft(name, "normal(0, 1)"))

    def remove_covariate(self, covariate: CovariateDraft) -> None:
        self.covariates = [other for other in self.covariates if other is not covariate]

    def build_spec(self) -> FormulaSpec:
        """Raise `InputError` if the draft is invalid."""
        covariates = {}
        for covariate in self.covariates:
            if (name := covariate.name.strip()) in covariates:
                raise InputError(f"Two covariates are named {quote_value(name)}.")
            covariates[name] = covariate.formula
        model = self.model | {"outcome": self.outcome_type}
        return FormulaSpec.from_document({"name": self.name, "covariates": covariates, "model": model})


def _join_lines(text: str) -> str:
    """A text input removes line breaks without putting spaces in their place."""
    return " ".join(text.split())

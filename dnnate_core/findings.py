"""The results of checks. Logic and tests branch on a finding's `code`, and never on its `message`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import Any

from dnnate_core.errors import InputError


class Severity(StrEnum):
    NOTE = auto()  # How the table was read or encoded.
    WARNING = auto()  # The estimate is given, but may be unreliable.
    ERROR = auto()  # No estimate is given.


@dataclass(frozen=True)
class Remedy:
    """A change of options that resolves a finding. A command prints it as options, and a page shows it as a button.

    Attributes:
        label: An imperative phrase in plain text, such as "Show the effect on the treated".
        options: Keyword arguments of `dnnate_core.estimate`, such as `{"estimand": "att"}`.
    """

    label: str
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Finding:
    """One result of a check.

    Attributes:
        code: A member of the enum that the checking package declares.
        severity: Whether the finding is a note, a warning or an error.
        message: Plain text that names the cause.
        columns: The names of the table's columns that the finding concerns.
        values: The quantities behind the message, such as counts and shares.
        remedies: Alternative ways to resolve the finding.
    """

    code: StrEnum
    severity: Severity
    message: str
    columns: tuple[str, ...] = ()
    values: Mapping[str, Any] = field(default_factory=dict)
    remedies: tuple[Remedy, ...] = ()


def collect_remedies(findings: Iterable[Finding]) -> list[Remedy]:
    """Return the remedies of `findings`, each label once."""
    return list({remedy.label: remedy for finding in findings for remedy in finding.remedies}.values())


class FindingsError(InputError):
    """An `InputError` that carries its findings. Its text gives their messages, and the remedies as keywords."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        lines = [self.message]
        for remedy in self.remedies:
            lines.append(f"{remedy.label}: {', '.join(f'{name}={value!r}' for name, value in remedy.options.items())}")
        return "\n".join(lines)

    @property
    def message(self) -> str:
        """The findings' messages, one on each line."""
        return "\n".join(finding.message for finding in self.findings)

    @property
    def remedies(self) -> list[Remedy]:
        return collect_remedies(self.findings)

    @classmethod
    def raise_on_errors(cls, findings: Iterable[Finding]) -> list[Finding]:
        """Raise this class with every finding of severity ERROR. If there is none, return the findings."""
        findings = list(findings)
        if errors := [finding for finding in findings if finding.severity is Severity.ERROR]:
            raise cls(*errors)
        return findings

"""The result of an analysis."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from warnings import warn

import pandas as pd

from dnnate_core.analysis.checks import check_fit
from dnnate_core.analysis.command import format_command
from dnnate_core.analysis.coverage import CoverageResult
from dnnate_core.analysis.cross_checks import DEFAULT_PROTOCOL, OPTIONAL_PROTOCOLS
from dnnate_core.analysis.policy import PolicyResult, check_policy_support
from dnnate_core.analysis.settings import QUANTILES
from dnnate_core.data.new_rows import describe_flags, read_new_rows
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.effects.conditional.heterogeneity import Heterogeneity
from dnnate_core.effects.cross_checks import CrossCheck, run_cross_check
from dnnate_core.effects.fitted_effect import FittedEffect
from dnnate_core.effects.groups import GroupEffects, estimate_group_effects
from dnnate_core.effects.policies.options import PolicyName, PolicyOptions
from dnnate_core.effects.policies.rules import Rule, apply_rule
from dnnate_core.effects.policies.valuation import PolicyValue, compute_policy_value
from dnnate_core.errors import InputError
from dnnate_core.findings import Finding
from dnnate_core.inference.arm_scores import compute_arm_scores
from dnnate_core.inference.estimands.ate import AverageEffect
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.paths import expand_path
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.reporting import analysis_text as text
from dnnate_core.reporting.assumptions import list_assumptions
from dnnate_core.reporting.cross_checks import describe_cross_checks
from dnnate_core.reporting.notebook import format_html

JSON_FIELDS = ("estimand", "estimate", "se", "ci_low", "ci_high", "n", "n_treated", "treated", "control", "warnings")
HTML_SUFFIXES, DOCUMENT_SUFFIXES = (".html", ".htm"), (".pdf", ".docx", ".md", ".tex")


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(FittedEffect):
    """An estimated effect with its diagnostics, as `dnnate_core.estimate` returns it.

    Attributes:
        estimand: "ate", "att" or "overlap".
        estimate: The effect, in the outcome's units. For a binary outcome it is a difference of probabilities.
        se: The standard error of `estimate`.
        ci_low: The lower limit of the 95% interval.
        ci_high: The upper limit of the 95% interval.
        n: The number of rows in use, including those whose outcome is missing.
        n_treated: The number of those that are treated.
        treated: The label of the treated level.
        control: The label of the control level.
        covariates: The names of the covariates in use.
        seed: The seed of the folds and the initial weights.
        findings: Warnings on the estimate and notes on the table, each with a code.
        cross_checks: The `protocol` and `interval` of least squares, and of those that `cross_check=` requested.
        groupings: The group effects that `by=` requested, for each of its covariates.
        coverage: The `summary` and `rows` of the coverage check, or None.
        extrapolated_share: With `allow_extrapolation`, the share of the population that has no comparable rows.
        file_name: The table's file, as `command` and `report` give it by default.

    Example:
        >>> result = dnnate_core.estimate("customers.csv", treatment="contact", outcome="spend", covariates=["region"])
        >>> result.sentence, result.by("region").p_value, result.sensitivity.robustness_value
    """

    estimand: str
    estimate: float
    se: float
    ci_low: float
    ci_high: float
    n: int
    n_treated: int
    treated: str
    control: str
    covariates: tuple[str, ...]
    seed: int
    findings: tuple[Finding, ...]
    cross_checks: tuple[CrossCheck, ...] = ()
    groupings: tuple[GroupEffects, ...] = ()
    coverage: CoverageResult | None = None
    file_name: str = "table.csv"

    def __repr__(self) -> str:
        return self.sentence

    def _repr_html_(self) -> str:
        figures = pd.DataFrame([text.format_key_figures(self)])
        return format_html(
            self.sentence, figures, describe_cross_checks(self.interval, self.cross_checks), *self.warnings
        )

    @property
    def sentence(self) -> str:
        """The estimate and its interval in words."""
        return text.describe_result(self)

    @property
    def groups(self) -> GroupEffects | None:
        """The first of the `groupings`, or None."""
        return next(iter(self.groupings), None)

    @property
    def warnings(self) -> list[str]:
        """The messages of the `findings`."""
        return [finding.message for finding in self.findings]

    @property
    def assumptions(self) -> dict[str, str]:
        """What must be true for the estimate to be the causal effect: a sentence for each, by a stable identifier."""
        return list_assumptions(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields of the command's JSON output."""
        findings = [
            {"code": each.code, "severity": each.severity, "columns": list(each.columns), "message": each.message}
            for each in self.findings
        ]
        cross_checks = [check.to_dict() for check in self.cross_checks]
        names = (*JSON_FIELDS, "extrapolated_share", "assumptions")
        return {name: getattr(self, name) for name in names} | {"findings": findings, "cross_checks": cross_checks}

    def summary(self) -> str:
        """Return the estimate and its main diagnostics as plain text."""
        cross_checks = describe_cross_checks(self.interval, self.cross_checks)
        return text.format_summary(self, cross_checks, self.groupings, self.coverage.summary if self.coverage else None)

    def by(self, covariate: object, quantiles: int = QUANTILES.default) -> GroupEffects:
        """Return the effects by the levels of `covariate`, or by `quantiles` groups if it has many values.

        Raises:
            InputError: `covariate` is not in use, or `quantiles` is out of range.
        """
        return estimate_group_effects(self, covariate, QUANTILES.parse(quantiles))

    @cached_property
    def heterogeneity(self) -> Heterogeneity:
        """The model of conditional effects, with the `p_value` of a test that they vary. It is fitted on first use."""
        self._check_policy_support()
        return Heterogeneity.fit(self.table, self.nuisance_fit, self.seed)

    def predict_effects(self, frame: object) -> pd.Series:
        """Return the predicted effect of each row of a data frame or a file that has the covariates.

        Warns:
            UserWarning: Some rows have an unseen level or a value outside the fitted range.

        Raises:
            InputError: A covariate is absent, or holds another type of value.
        """
        rows = read_new_rows(frame, self.table)
        if warning := describe_flags(rows.flags):
            warn(warning, stacklevel=2)
        index = frame.index if isinstance(frame, pd.DataFrame) else None
        return pd.Series(self.heterogeneity.predict(rows.covariate_frame), index, name="effect")

    def evaluate_policy(self, rule: Rule, *, margin: float = 1.0, cost: float = 0.0) -> PolicyValue:
        """Return the value of a rule that was chosen without looking at the outcomes, and its gain over treating all.

        Args:
            rule: An expression such as "age > 50", a function of the covariates' frame, or True or False.
            margin: What one unit of the outcome is worth.
            cost: The cost of treating one row.
        """
        options, data = PolicyOptions(margin, cost), self.table.data
        assignments = apply_rule(rule, self.table.covariate_frame)
        self._check_policy_support()
        control_scores, treated_scores = compute_arm_scores(data, self.nuisance_fit.mean_predictions)
        profits = options.margin * control_scores, options.compute_added_profits(treated_scores - control_scores)
        return compute_policy_value(PolicyName.RULE.value, data, assignments, *profits)

    def learn_policy(
        self,
        *,
        margin: float = 1.0,
        cost: float = 0.0,
        budget: float | None = None,
        depth: int = 2,
        rule: Rule | None = None,
    ) -> PolicyResult:
        """Learn whom to treat, and compare that with treating none and treating all. No network is refitted.

        Args:
            margin: What one unit of the outcome is worth. Make it negative if a lower outcome is better.
            cost: The cost of treating one row.
            budget: The largest share of the rows that may be treated.
            depth: The depth of the tree, from 1 to 3.
            rule: A rule to compare too, as in `evaluate_policy`.

        Raises:
            InputError: An argument is invalid, or there are no covariates.
            RefusalError: The table does not support the average effect.
        """
        options = PolicyOptions(margin, cost, budget, depth)
        if rule is not None:
            apply_rule(rule, self.table.covariate_frame)  # Raises InputError now, and not on first use.
        return PolicyResult(self.heterogeneity, options, rule)

    def command(self, file: str | Path | None = None, policy: PolicyResult | None = None) -> str:
        """Return the POSIX shell command that repeats this analysis, and `policy`, on the table in `file`."""
        options: dict[str, object] = {"treatment": self.table.treatment_name, "outcome": self.table.outcome_name}
        options |= {name: getattr(self, name) for name in ("treated", "control", "covariates", "estimand", "seed")}
        options |= self.table.read_options.to_keywords() | self.table.sampling.to_keywords()
        if self.allow_extrapolation:
            options["allow_extrapolation"] = True
        options["cross_check"] = [each.protocol for each in self.cross_checks if each.protocol in OPTIONAL_PROTOCOLS]
        if self.groups:
            options |= {"by": [groups.covariate for groups in self.groupings], "quantiles": self.groups.quantiles}
        if self.coverage:
            options["check_coverage"] = len(self.coverage.rows)
        if policy:
            options |= policy.options.get_setting_values() | {
                "rule": policy.rule if isinstance(policy.rule, str) else None
            }
        return format_command(str(file or self.file_name), options, "policy" if policy else "estimate")

    def report(self, file: str | Path | None = None, policy: PolicyResult | None = None) -> str:
        """Return a self-contained HTML page, and write it to `file` if that ends in .html or .htm.

        Any other `file` is the name under which the page cites the table. A `policy` from `learn_policy` is included.

        Raises:
            InputError: `file` has the suffix of another document format, such as .pdf.
        """
        suffix = Path(file or "").suffix.lower()
        if suffix in DOCUMENT_SUFFIXES:
            raise InputError(f"The report is HTML, so file must end in .html, not {suffix}.")
        if file and suffix in HTML_SUFFIXES:
            expand_path(file).write_text(html := self._render_report(self.file_name, policy), encoding="utf-8")
            return html
        return self._render_report(str(file or self.file_name), policy)

    def save_chart(self, path: str | Path) -> None:
        """Write the charts of the report to a .png, .svg or .pdf file."""
        from dnnate_core.reporting.analysis_sections import build_sections  # Altair is slow to import.
        from dnnate_core.reporting.charts.export import save_charts

        save_charts([chart for section in build_sections(self, self.groupings) for chart in section.charts], path)

    def _check_policy_support(self) -> None:
        if not isinstance(self.target, AverageEffect):  # `build_result` has checked the analysis's own estimand.
            check_policy_support(self.table, self.nuisance_fit, self.allow_extrapolation)

    def _render_report(self, file: str, policy: PolicyResult | None) -> str:
        from dnnate_core.reporting import (  # Altair is slow to import.
            analysis_report,
            analysis_sections,
            policy_sections,
        )

        sections = analysis_sections.build_sections(self, self.groupings)
        sections.append(analysis_sections.build_cross_check_section(self, self.cross_checks))
        if self.coverage:
            sections.append(analysis_sections.build_coverage_section(self.coverage.rows, self.coverage.summary))
        if policy:
            sections[:0] = policy_sections.build_policy_sections(policy)
        return analysis_report.render_report(self, sections, self.warnings, file, self.command(file, policy))


def build_result(
    table: PreparedTable,
    nuisance_fit: NuisanceFit,
    estimand: Estimand,
    seed: int,
    findings: list[Finding],
    allow_extrapolation: bool = False,
) -> Analysis:
    """Return the analysis, or raise `RefusalError` if the fit does not support `estimand`.

    `findings` are the warnings of `check_table`.
    """
    findings = [*findings, *check_fit(table, nuisance_fit, estimand, allow_extrapolation), *table.findings]
    shares = (each.values["share"] for each in findings if each.code is DiagnosticCode.EXTRAPOLATION)
    return Analysis(
        table,
        nuisance_fit,
        estimand,
        estimand.name,
        *FittedEffect(table, nuisance_fit, estimand).interval,
        n=table.data.row_count,
        n_treated=int(table.data.treatment.sum()),
        treated=table.treated_label,
        control=table.control_label,
        covariates=table.covariate_names,
        seed=seed,
        findings=tuple(findings),
        cross_checks=(run_cross_check(table, DEFAULT_PROTOCOL, estimand, seed),),
        allow_extrapolation=allow_extrapolation,
        extrapolated_share=next(shares, 0.0),
    )

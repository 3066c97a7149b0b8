"""The result of `Analysis.learn_policy`."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dnnate_core.analysis.checks import check_fit
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.data.new_rows import NewRows, read_new_rows
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.effects.policies.budget import draw_assignments
from dnnate_core.effects.policies.comparison import PolicyComparison
from dnnate_core.effects.policies.options import APPLIED_POLICY, PolicyName
from dnnate_core.errors import InputError
from dnnate_core.formatting import format_list
from dnnate_core.inference.estimands.ate import AverageEffect
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.random_streams import Stream
from dnnate_core.reporting import policy_text
from dnnate_core.reporting.notebook import format_html

ADDED_COLUMNS = ("effect", "treat", "flag")


@dataclass(frozen=True, eq=False, repr=False)
class PolicyResult(PolicyComparison):
    """Whether the effect varies, and what each way of choosing whom to treat is worth.

    Attributes:
        heterogeneity: The test's `p_value`, and the frames `calibration`, `targeting_curve` and `drivers`.
        options: The margin, the cost, the budget and the tree's depth.

    Example:
        >>> policy = result.learn_policy(margin=0.3, cost=4)
        >>> print(policy.summary())
        >>> policy.apply("next_month.csv").query("treat == 1")
    """

    def __repr__(self) -> str:
        return self.sentence

    def _repr_html_(self) -> str:
        return format_html(self.sentence, policy_text.build_values_table(self))

    @property
    def sentence(self) -> str:
        """The verdict on variation and the recommendation, in words."""
        return policy_text.describe_verdict(self)

    @property
    def heterogeneity_p_value(self) -> float:
        return self.heterogeneity.p_value

    @property
    def policies(self) -> pd.DataFrame:
        """A row for each policy, with the attributes of `PolicyValue`."""
        return pd.DataFrame(map(asdict, self.values.values()))

    def summary(self) -> str:
        """Return the verdict, the policies' values and the tree as plain text."""
        return policy_text.format_summary(self)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields of the command's JSON output."""
        return {
            "heterogeneity_p_value": self.heterogeneity_p_value,
            "recommendation": self.recommendation.value,
            "policies": self.policies.to_dict("records"),
            "drivers": self.heterogeneity.drivers.to_dict("records"),
            "tree": self.tree_nodes.to_dict("records"),
        }

    def save_chart(self, path: str | Path) -> None:
        """Write the charts of the variation, the gains and the tree to a .png, .svg or .pdf file."""
        from dnnate_core.reporting import policy_sections  # Altair is slow to import.
        from dnnate_core.reporting.charts.export import save_charts

        sections = policy_sections.build_policy_sections(self)
        save_charts([chart for section in sections for chart in section.charts], path)

    def apply(self, rows: object, policy: str = APPLIED_POLICY.default) -> pd.DataFrame:
        """Score other rows.

        Args:
            rows: A data frame, or the path of a file, with the covariates of the fit.
            policy: The policy that decides `treat`. The learnt one applies the budget to these rows.

        Returns:
            The rows in order, with the predicted `effect`, `treat` as 1 or 0, and a `flag` that is empty unless the row
            has an unseen level, a value outside the fitted range, or a missing value where the fit had none.

        Raises:
            InputError: A covariate is absent or has another type, or an added column's name is taken.
        """
        scored = self.score_rows(
            read_new_rows(rows, self.heterogeneity.table), PolicyName(APPLIED_POLICY.parse(policy))
        )
        return scored.set_axis(rows.index) if isinstance(rows, pd.DataFrame) else scored

    def score_rows(self, rows: NewRows, policy: PolicyName) -> pd.DataFrame:
        """Do the work of `apply` on rows that have been read."""
        if taken := [name for name in ADDED_COLUMNS if name in rows.frame]:
            raise InputError(
                f"The new rows have columns that the result would replace: {format_list(taken)}. Rename them."
            )
        effects = self.heterogeneity.predict(rows.covariate_frame)
        probabilities = self.assign(policy, rows.covariate_frame, effects, np.ones(len(effects)))
        is_treated = draw_assignments(probabilities, self.heterogeneity.streams.create_generator(Stream.POLICY, 3))
        scored = rows.frame.assign(effect=effects, treat=is_treated.astype(int), flag=rows.flags)
        scored.attrs = {}  # The reader's metadata cannot be written to Parquet.
        return scored


def check_policy_support(table: PreparedTable, fit: NuisanceFit, allow_extrapolation: bool) -> None:
    """Raise `RefusalError` unless the table supports the average effect. Another estimand is no remedy here."""
    try:
        check_fit(table, fit, AverageEffect(), allow_extrapolation)
    except RefusalError as error:
        finding = error.findings[0]
        message = f"A policy is valued over all rows, so it needs the average effect. {finding.message}"
        remedies = tuple(remedy for remedy in finding.remedies if "estimand" not in remedy.options)
        raise RefusalError(replace(finding, message=message, remedies=remedies)) from None

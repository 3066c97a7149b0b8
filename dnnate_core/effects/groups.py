"""Effects by the levels or the quantiles of a covariate, and a test that they are equal."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, fdtrc

from dnnate_core.array_types import BoolArray
from dnnate_core.data.names import find_column
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.overlap import check_clipped_share
from dnnate_core.diagnostics.sample_size import check_cluster_count, check_sample_size
from dnnate_core.diagnostics.strata import stratify_column
from dnnate_core.effects.fitted_effect import FittedEffect, clip_interval
from dnnate_core.errors import InputError
from dnnate_core.findings import Severity
from dnnate_core.formatting import format_list, quote_value
from dnnate_core.inference.covariance import compute_covariance
from dnnate_core.inference.scores import Estimate, aggregate_repeats

MAX_LEVEL_GROUPS = 10


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """The effect within each group of one covariate.

    Attributes:
        covariate: The column that defines the groups.
        quantiles: The number of groups into which a numeric covariate is cut.
        table: For each `group`: `n`, `n_treated`, `estimate`, `se`, `ci_low`, `ci_high`, and in `withheld` the reason
            why it has no estimate.
        p_value: That of a Wald test of equal effects, or None with fewer than two estimates.
    """

    covariate: str
    quantiles: int
    table: pd.DataFrame
    p_value: float | None


def estimate_group_effects(effect: FittedEffect, covariate: object, quantile_count: int) -> GroupEffects:
    """Solve the whole table's scores within each group, under the same rules on sample size and overlap."""
    table, fit, estimand = effect.table, effect.nuisance_fit, effect.target
    name = find_grouping_column(table, covariate)
    groups = stratify_column(table.covariate_frame[name], quantile_count, MAX_LEVEL_GROUPS)
    scores = [estimand.compute_score(table.data, predictions) for predictions in fit.repeats]
    propensity, records, estimates, masks = fit.mean_predictions.propensity, [], [], []
    for code, label in enumerate(groups.categories):
        mask = groups.codes == code
        data = table.data.select_rows(mask)
        finding = (
            check_cluster_count(data)
            or check_sample_size(data)
            or check_clipped_share(data, propensity[mask], fit.propensity_bounds, estimand)
        )
        if finding and finding.severity is Severity.ERROR:
            estimate, reason = Estimate(np.nan, np.nan), finding.message
        else:
            estimate, reason = aggregate_repeats([score.select_rows(mask).estimate for score in scores]), ""
        if estimate.se > 0:
            estimates.append(estimate)
            masks.append(mask)
        counts = {"n": data.row_count, "n_treated": int(data.treatment.sum())}
        records.append({"group": label, **counts, **clip_interval(estimate, table)._asdict(), "withheld": reason})
    return GroupEffects(name, quantile_count, pd.DataFrame(records), _compute_wald_p_value(effect, estimates, masks))


def find_grouping_column(table: PreparedTable, covariate: object) -> str:
    """Return the name of the covariate in use that `covariate` refers to, or raise `InputError`."""
    names = list(table.covariate_names)
    try:
        return find_column(covariate, names)
    except InputError:
        hint = f"Choose from {format_list(names, 20)}." if names else "There are none."
        raise InputError(
            f"Groups come from a covariate in use, and {quote_value(covariate)} is not one. {hint}"
        ) from None


def _compute_wald_p_value(effect: FittedEffect, estimates: list[Estimate], masks: list[BoolArray]) -> float | None:
    """The groups share no rows, but may share clusters. With finite degrees of freedom the test is Hotelling's."""
    if (contrast_count := len(estimates) - 1) < 1:
        return None
    data = effect.table.data
    score, influence = effect.target.compute_score(data, effect.predictions), np.zeros((len(masks), data.row_count))
    for values, mask in zip(influence, masks, strict=True):
        values[mask] = score.select_rows(mask).influence
    covariance = compute_covariance(influence, data.weights, data.cluster_ids)
    scales = np.array([estimate.se for estimate in estimates]) / np.sqrt(covariance.diagonal())
    contrasts = np.diff(np.eye(len(estimates)), axis=0)
    differences = contrasts @ [estimate.value for estimate in estimates]
    statistic = (
        differences @ np.linalg.pinv(contrasts @ (covariance * np.outer(scales, scales)) @ contrasts.T) @ differences
    )
    if (degrees := float(np.median([estimate.degrees_of_freedom for estimate in estimates]))) == np.inf:
        return float(chdtrc(contrast_count, statistic))
    degrees = max(degrees, contrast_count + 1)
    residual_degrees = degrees - contrast_count + 1
    return float(fdtrc(contrast_count, residual_degrees, statistic * residual_degrees / degrees / contrast_count))

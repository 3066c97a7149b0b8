"""Signs in any column that rows are not independent. benchmarks/sampling_questions.py measures these rules."""

import re
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from dnnate_core.array_types import FloatArray, IndexArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.duplicates import factorise_column, group_equal_rows
from dnnate_core.data.names import has_identifier_name, split_words
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.findings import Finding, Remedy, Severity
from dnnate_core.formatting import quote_value
from dnnate_core.inference.effective_size import compute_cluster_means, compute_intraclass_correlation

PERSON_PATTERN = re.compile(
    "patient|subject|participant|respondent|person|customer|client|user|student|pupil|employee|household|family|hh|pid"
    "|hhid|child|mother|worker|voter|donor"
)
GROUP_PATTERN = re.compile(
    "cluster|class|classroom|school|teacher|village|site|clinic|hospital|centre|center|practice|store|branch|team|group"
    "|district|county|state|city|market|firm|plant|ward|cage|litter|psu"
)
MIN_ASSIGNMENT_CORRELATION = 0.8  # Below 1, so that a few rows may have switched arms.
MAX_ASSIGNMENT_P_VALUE, MAX_CORRELATION_P_VALUE = 1e-8, 0.001
MIN_IDENTIFIER_LEVELS = 10
# Fewer repeated rows than this share change a standard error by less than about 5%.
MIN_REPEATED_SHARE, MIN_REPEATED_ROWS = 0.05, 10
MAX_RARE_OUTCOME_SHARE = 0.02
MIN_MULTIPLICITY_Z_SCORE, MAX_MULTIPLICITY = 4.0, 10
MAX_SUGGESTIONS = 3
SCREENING_ROWS = 20_000

INDEPENDENT_ROWS = Remedy("The rows are independent", {"cluster": False})


class _Candidate(NamedTuple):
    """Candidates sort from the most to the least plausible cluster."""

    is_unnamed: bool
    has_mixed_levels: bool
    level_count: int
    name: str


def check_independence(frame: pd.DataFrame, table: PreparedTable) -> list[Finding]:
    """Return at most one question. `frame` holds every column of the rows of `table`."""
    others = frame.drop(columns=[table.treatment_name, table.outcome_name])
    finding = _check_duplicates(frame, table) or _check_assignment(others, table) or _check_identifiers(others, table)
    return [replace(finding, remedies=(*finding.remedies, INDEPENDENT_ROWS))] if finding else []


def _check_duplicates(frame: pd.DataFrame, table: PreparedTable) -> Finding | None:
    outcome_codes = pd.factorize(table.data.outcome, use_na_sentinel=False)[0]
    profile_ids = group_equal_rows(frame.drop(columns=table.outcome_name))
    row_ids = pd.factorize(profile_ids * len(frame) + outcome_codes)[0]
    multiplicities = np.bincount(row_ids)
    copy_count = len(frame) - len(multiplicities)
    if table.sampling.drop_duplicates or not _is_material(copy_count, len(frame)):
        return None
    if not (
        _has_excess_multiplicity(multiplicities) or _has_repeated_rare_outcomes(profile_ids, row_ids, outcome_codes)
    ):
        return None
    message = (
        f"{copy_count:,} of the {len(frame):,} rows repeat an earlier row, which is more than chance explains. Copies "
        "add no information, so counting them would make the interval too short."
    )
    remedies = (Remedy("Leave out the copies", {"drop_duplicates": True}),)
    return Finding(DiagnosticCode.DUPLICATED_ROWS, Severity.ERROR, message, (), {"row_count": copy_count}, remedies)


def _has_excess_multiplicity(multiplicities: IndexArray) -> bool:
    """Return whether too many rows occur exactly k times, for some k, given how many occur k - 1 and k + 1 times.

    For independent rows from any distribution, the number f(k) of distinct rows that occur k times is a Poisson
    mixture, so E f(k)^2 <= (k + 1) / k E f(k - 1) E f(k + 1). The square root of a count has a variance near 1 / 4.
    """
    counts = np.bincount(multiplicities, minlength=MAX_MULTIPLICITY + 2)[: MAX_MULTIPLICITY + 2]
    k, roots, margin = np.arange(2, MAX_MULTIPLICITY + 1), np.sqrt(counts), MIN_MULTIPLICITY_Z_SCORE / 2
    limits = np.sqrt((k + 1) / k) * (roots[k - 1] + margin / 2) * (roots[k + 1] + margin / 2)
    return bool(np.any(roots[k] - margin / 2 > np.sqrt(limits)))


def _has_repeated_rare_outcomes(profile_ids: IndexArray, row_ids: IndexArray, outcome_codes: IndexArray) -> bool:
    """Return whether rows that agree in all other columns also tend to agree in an outcome that few rows have."""
    distinct_outcomes = outcome_codes[np.unique(row_ids, return_index=True)[1]]
    is_rare = np.bincount(distinct_outcomes)[outcome_codes] <= MAX_RARE_OUTCOME_SHARE * len(distinct_outcomes)
    profile_repeats, row_repeats = (int(is_rare.sum()) - len(np.unique(ids[is_rare])) for ids in (profile_ids, row_ids))
    return _is_material(row_repeats, len(row_ids)) and row_repeats >= 0.9 * profile_repeats


def _check_assignment(frame: pd.DataFrame, table: PreparedTable) -> Finding | None:
    treatment, candidates = table.data.treatment, []
    for name, column in frame.items():
        if _may_fix_treatment(column, treatment) and _fixes_treatment(codes := factorise_column(column), treatment):
            is_named = _has_cluster_name(str(name))
            if is_named or not _is_threshold_rule(column, treatment, str(name) in table.covariate_names):
                shares = compute_cluster_means(treatment, codes + 1)[codes >= 0]
                candidates.append(_Candidate(not is_named, bool((shares % 1).any()), int(codes.max()) + 1, str(name)))
    if not candidates:
        return None
    candidates.sort()
    best, names = candidates[0], [each.name for each in candidates if each.is_unnamed == candidates[0].is_unnamed]
    message = (
        f"The treatment is {'nearly always' if best.has_mixed_levels else 'always'} the same within each of the "
        f"{best.level_count:,} levels of {quote_value(best.name)}, as if it was assigned by level. Rows that were "
        "treated together are not independent, so an interval that counts each row would be too short."
    )
    return _build_question(DiagnosticCode.CLUSTERED_ASSIGNMENT, message, names)


def _may_fix_treatment(column: pd.Series, treatment: FloatArray) -> bool:
    """Screen a long column on a subsample. If that has few repeats, only fractional numbers rule the column out."""
    if len(column) <= 2 * SCREENING_ROWS:
        return True
    rows = np.random.default_rng(0).choice(len(column), SCREENING_ROWS, replace=False)
    codes = factorise_column(sample := column.iloc[rows])
    if np.count_nonzero(codes >= 0) - codes.max() < 100:
        return sample.dtype.kind != "f" or not (sample.dropna() % 1).any()
    return (
        compute_intraclass_correlation(treatment[rows][codes >= 0], codes[codes >= 0]) > MIN_ASSIGNMENT_CORRELATION / 2
    )


def _fixes_treatment(codes: IndexArray, treatment: FloatArray) -> bool:
    """Return whether each arm consists of several levels that repeat, and hardly any level is in both arms."""
    is_repeated = (codes >= 0) & (np.bincount(codes + 1)[codes + 1] > 1)
    for arm in (0, 1):
        arm_codes = codes[is_repeated & (treatment == arm)]
        # An arm that mostly has one level, such as a dose of 0, is a copy of the treatment.
        if len(arm_codes) < np.sum(treatment == arm) / 2 or np.bincount(arm_codes).max() > 0.6 * len(arm_codes):
            return False
    values, codes = treatment[is_repeated], codes[is_repeated]
    is_correlated = compute_intraclass_correlation(values, codes) >= MIN_ASSIGNMENT_CORRELATION
    return is_correlated and _compute_anova_p_value(values, codes) < MAX_ASSIGNMENT_P_VALUE


def _is_threshold_rule(column: pd.Series, treatment: FloatArray, is_covariate: bool) -> bool:
    """Return whether `column` is a quantity, such as hours attended, and a threshold on it separates the arms.

    Consecutive integers that are not a covariate are taken for labels, because clusters are often numbered by arm.
    """
    values = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    if np.isnan(values).mean() > 0.5:
        return False
    ranges = sorted(tuple(np.nanquantile(values[treatment == arm], (0.05, 0.95))) for arm in (0, 1))
    is_consecutive = (np.diff(np.unique(values[~np.isnan(values)])) == 1).all()
    return ranges[0][1] <= ranges[1][0] and (is_covariate or not is_consecutive)


def _check_identifiers(frame: pd.DataFrame, table: PreparedTable) -> Finding | None:
    """A person's identifier must not repeat. Another one may, if it is a covariate or its rows are not alike."""
    level_counts = {}
    for name in frame:
        words, is_identifier = split_words(name), has_identifier_name(name)
        is_person = (is_identifier or len(words) == 1) and any(map(PERSON_PATTERN.fullmatch, words))
        if not (is_person or is_identifier):
            continue
        codes = factorise_column(frame[name])
        level_count = int(codes.max()) + 1
        if level_count < MIN_IDENTIFIER_LEVELS or not _is_material(int(np.sum(codes >= 0)) - level_count, len(codes)):
            continue
        names_person = is_identifier and (is_person or len(words) == 1)
        if names_person or (
            (is_person or name not in table.covariate_names) and _has_similar_outcomes(table.data, codes)
        ):
            level_counts[name] = level_count
    if not level_counts:
        return None
    names = sorted(level_counts, key=level_counts.__getitem__)
    message = (
        f"{quote_value(names[0])} looks like an identifier, but has only {level_counts[names[0]]:,} values "
        f"in {len(frame):,} rows. Rows that share one are not independent, so an interval that counts each row could "
        "be too short."
    )
    return _build_question(DiagnosticCode.REPEATED_IDENTIFIER, message, names)


def _has_similar_outcomes(data: CausalData, codes: IndexArray) -> bool:
    """Test for differences between levels in the outcome and in its contrast between the arms, using ranks."""
    rows = data.is_observed & (codes >= 0)
    ranks, treatment = pd.Series(data.outcome[rows]).rank().to_numpy(), data.treatment[rows]
    residuals = ranks - compute_cluster_means(ranks, treatment.astype(int))
    contrasts = residuals * (treatment - treatment.mean())
    return min(_compute_anova_p_value(each, codes[rows]) for each in (residuals, contrasts)) < MAX_CORRELATION_P_VALUE


def _compute_anova_p_value(values: FloatArray, codes: IndexArray) -> float:
    level_count = len(np.unique(codes))
    if not 1 < level_count < len(values) or not np.ptp(values):
        return 1.0
    means, degrees = compute_cluster_means(values, codes), (level_count - 1, len(values) - level_count)
    between, within = means.var(), np.mean((values - means) ** 2)
    if not within:  # Each of the rows that repeat a level could have differed, at least with the rarer value's share.
        return float(np.unique(values, return_counts=True)[1].max() / len(values)) ** degrees[1]
    return float(fdtrc(*degrees, between / degrees[0] / (within / degrees[1])))


def _has_cluster_name(name: str) -> bool:
    last_word = "".join(split_words(name)[-1:])
    return has_identifier_name(name) or any(each.fullmatch(last_word) for each in (PERSON_PATTERN, GROUP_PATTERN))


def _is_material(repeated_count: int, row_count: int) -> bool:
    return bool(repeated_count >= max(MIN_REPEATED_ROWS, MIN_REPEATED_SHARE * row_count))


def _build_question(code: DiagnosticCode, message: str, names: list[str]) -> Finding:
    names = names[:MAX_SUGGESTIONS]
    remedies = tuple(Remedy(f"Cluster by {quote_value(name)}", {"cluster": name}) for name in names)
    return Finding(code, Severity.ERROR, message, tuple(names), remedies=remedies)

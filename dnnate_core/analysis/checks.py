"""The checks that decide whether an estimate is given: those before the fit, and those after it."""

from dataclasses import replace

import pandas as pd

from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.data.names import deduplicate_names
from dnnate_core.data.preparation import PreparedTable
from dnnate_core.diagnostics.assignment import check_cluster_confounding, check_known_propensity
from dnnate_core.diagnostics.balance import check_balance
from dnnate_core.diagnostics.category_codes import check_category_codes
from dnnate_core.diagnostics.codes import DiagnosticCode
from dnnate_core.diagnostics.dependence import check_independence
from dnnate_core.diagnostics.leakage import check_leakage
from dnnate_core.diagnostics.overlap import check_overlap, compute_extrapolated_share
from dnnate_core.diagnostics.post_treatment import check_covariate_names, check_determined_outcome
from dnnate_core.diagnostics.residual_confounding import check_residual_confounding
from dnnate_core.diagnostics.response import check_predicted_response, check_response
from dnnate_core.diagnostics.sample_size import check_arms
from dnnate_core.diagnostics.survey_weights import check_weight_columns
from dnnate_core.findings import Finding, Remedy, Severity
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.protocols.nuisance_fit import NuisanceFit

OVERLAP_CODES = (DiagnosticCode.EMPTY_REGION, DiagnosticCode.POOR_OVERLAP)


def check_sampling(frame: pd.DataFrame, table: PreparedTable) -> None:
    """Raise `RefusalError` if any column of `frame` suggests clusters or weights, and the options leave them open."""
    frame, findings = frame.set_axis(deduplicate_names(frame.columns), axis="columns"), []
    if table.sampling.cluster is None:
        findings += check_independence(frame.iloc[table.row_indices], table)
    if table.sampling.weights is None:
        findings += check_weight_columns(frame, table)
    RefusalError.raise_on_errors(findings)


def check_table(table: PreparedTable) -> list[Finding]:
    """Raise `RefusalError` if an arm is too small or a covariate leaks the treatment or outcome. Return warnings."""
    RefusalError.raise_on_errors(check_arms(table) or check_known_propensity(table))
    response_findings = check_response(table)
    if not table.covariate_names:
        message = "No covariates are in use, so the estimate holds only if the treatment was assigned at random."
        warning = Finding(DiagnosticCode.NO_COVARIATES, Severity.WARNING, message)
        return RefusalError.raise_on_errors([warning, *response_findings])
    # An experiment has no confounding, so the type of a covariate cannot bias it.
    check_assignment = check_category_codes if table.data.known_propensity is None else check_balance
    findings = check_leakage(table) + check_assignment(table) + check_covariate_names(table)
    return RefusalError.raise_on_errors(findings + response_findings)


def check_fit(
    table: PreparedTable, fit: NuisanceFit, estimand: Estimand, allow_extrapolation: bool = False
) -> list[Finding]:
    """Raise `RefusalError`, with the supported estimands as remedies, if `estimand` is unsupported. Return warnings."""
    predictions = fit.mean_predictions
    RefusalError.raise_on_errors(
        check_predicted_response(table.data, predictions) + check_cluster_confounding(table, predictions, estimand)
    )
    findings = _assess_estimand(table, fit, estimand, allow_extrapolation)
    if not (error := _find_error(findings)):
        return findings + check_determined_outcome(table, predictions, estimand)
    others = [other for other in ESTIMANDS.values() if other != estimand]
    supported = [other for other in others if not _find_error(_assess_estimand(table, fit, other))]
    advice = (
        f"The table does support the {' and the '.join(other.description for other in supported)}."
        if supported
        else "No other effect is supported either. Leave out any covariate that was measured after the treatment, or "
        "keep to a range of the covariates in which both arms are common."
    )
    message = f"The {estimand.description} cannot be estimated: {error.message}. {advice}"
    remedies = tuple(Remedy(f"Show the {other.description}", {"estimand": other.name}) for other in supported)
    if error.code in OVERLAP_CODES:
        remedies += (Remedy("Extrapolate all the same", {"allow_extrapolation": True}),)
    raise RefusalError(replace(error, message=message, remedies=error.remedies + remedies))


def _assess_estimand(
    table: PreparedTable, fit: NuisanceFit, estimand: Estimand, allow_extrapolation: bool = False
) -> list[Finding]:
    predictions = fit.mean_predictions
    findings = check_overlap(table, predictions.propensity, fit.propensity_bounds, estimand)
    if error := _find_error(findings):
        if not allow_extrapolation:
            return findings
        share = compute_extrapolated_share(table, predictions.propensity, fit.propensity_bounds, estimand)
        message = f"The estimate is extrapolated, and its interval does not include that error: {error.message}."
        findings = [Finding(DiagnosticCode.EXTRAPOLATION, Severity.WARNING, message, error.columns, {"share": share})]
    return findings + check_residual_confounding(table, predictions, estimand)


def _find_error(findings: list[Finding]) -> Finding | None:
    return next((finding for finding in findings if finding.severity is Severity.ERROR), None)

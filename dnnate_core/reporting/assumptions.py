"""The assumptions under which an estimate is a causal effect and its interval is valid."""

from dnnate_core.effects.fitted_effect import FittedEffect


def list_assumptions(effect: FittedEffect) -> dict[str, str]:
    """Return a sentence for each assumption that this analysis makes, by a stable identifier."""
    data, assumptions = effect.table.data, {}
    if data.known_propensity is not None or not effect.table.covariate_names:
        probability = (
            "the same probability for every row" if data.known_propensity is None else "the stated probability"
        )
        assumptions["randomisation"] = f"The treatment was assigned at random, with {probability}."
    else:
        assumptions["unconfoundedness"] = "The covariates include every common cause of the treatment and the outcome."
    if effect.table.covariate_names:
        assumptions["covariate_timing"] = "Each covariate was fixed before the treatment."
    if effect.extrapolated_share:
        assumptions["extrapolation"] = "The outcome model also holds where one arm has no rows."
    elif effect.target.requires_overlap and "unconfoundedness" in assumptions:
        assumptions["overlap"] = "Every kind of row in the target population had a chance of being in the other arm."
    if data.has_missing_outcomes:
        assumptions["missing_at_random"] = (
            "Given the covariates and the treatment, whether an outcome is missing does not depend on its value."
        )
    if data.weights is not None:
        assumptions["sampling_weights"] = "With the sampling weights, the rows represent the population."
    unit = "row" if data.cluster_ids is None else "cluster"
    assumptions["independence"] = f"The {unit}s are independent, and one {unit}'s treatment affects no other's outcome."
    return assumptions

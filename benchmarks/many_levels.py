"""The bias and the coverage of `estimate` when a confounder has many small levels, beside linear fixed effects."""

import argparse

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import sem

from dnnate_core import estimate
from dnnate_core.analysis.refusal import RefusalError

# Levels, rows in each, and whether the outcome is nonlinear with an effect that varies by level.
SCENARIOS = [(1000, 8, False), (1000, 8, True), (250, 8, False), (250, 8, True), (50, 40, False)]
TRUE_EFFECT = 2.0


def generate_table(level_count: int, level_size: int, is_complex: bool, rng: np.random.Generator) -> pd.DataFrame:
    """Each level shifts the outcome, the log odds of treatment, and a covariate."""
    ids = rng.permutation(np.repeat(np.arange(level_count), level_size))
    shifts = rng.normal(size=level_count)
    shift = (shifts - shifts.mean())[ids]
    usage, age, noise = rng.normal(size=(3, len(ids)))
    usage += 0.5 * shift
    treatment = rng.random(len(ids)) < expit(0.8 * shift + 0.4 * usage)
    outcome = 2 * shift + usage + TRUE_EFFECT * treatment + noise
    if is_complex:
        outcome += 2 * np.tanh(2 * usage) + usage * age + 0.5 * shift * treatment
    return pd.DataFrame({"t": treatment, "y": outcome, "store": [f"S{i}" for i in ids], "usage": usage, "age": age})


def estimate_fixed_effects(frame: pd.DataFrame) -> float:
    values = frame[["y", "t", "usage", "age"]].astype(float)
    within = (values - values.groupby(frame["store"]).transform("mean")).to_numpy()
    return float(np.linalg.lstsq(within[:, 1:], within[:, 0])[0][0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=20)
    parser.add_argument("--seed", type=int, default=100)
    arguments = parser.parse_args()
    for number, scenario in enumerate(SCENARIOS):
        records = []
        for index in range(arguments.replications):
            frame = generate_table(*scenario, np.random.default_rng([arguments.seed, number, index]))
            try:
                result = estimate(frame, treatment="t", outcome="y", all_covariates=True, workers=1, progress=False)
            except RefusalError:
                continue
            records.append((result.estimate - TRUE_EFFECT, result.se, estimate_fixed_effects(frame) - TRUE_EFFECT))
        errors, standard_errors, reference_errors = np.transpose(records)
        print(
            f"{scenario}: {len(records)} answered, bias {errors.mean():.3f} ± {sem(errors):.3f}, "
            f"mean SE {standard_errors.mean():.3f}, SD {errors.std(ddof=1):.3f}, "
            f"{np.sum(abs(errors) < 1.96 * standard_errors)} cover; fixed effects' bias {reference_errors.mean():.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()

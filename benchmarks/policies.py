"""Conditional effects and policies, against the truth and beside EconML's `CausalForestDML` with LightGBM.

    python -m benchmarks.policies thresholds:1000 mixed:5000 --forest --replications 5 --output rows.jsonl

A case is DESIGN:ROWS, and `paper` has 60 covariates. The cost of treatment is the true average effect, so that neither
treating all nor treating none gains anything. `--forest` needs econml and lightgbm, which are not dependencies. The
cases take turns, and each replication is appended to the output, so a run can be resumed or summarised.
"""

import time
from argparse import ArgumentParser
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.replication_log import add_log_arguments, extend_log
from dnnate_core.analysis.policy import PolicyResult
from dnnate_core.array_types import FloatArray
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.preparation import prepare_table
from dnnate_core.designs.base import Sample
from dnnate_core.designs.design import Design
from dnnate_core.effects.conditional.heterogeneity import Heterogeneity
from dnnate_core.effects.policies.options import PolicyName, PolicyOptions
from dnnate_core.protocols import crossfit
from dnnate_core.random_streams import RandomStreams

POPULATION_ROWS, FOREST_TEST_ROWS, POPULATION_INDEX = 50_000, 5_000, 10**6

TARGETS = "rmse_ratio <= 0.5, regret_ratio <= 1, seconds_ratio <= 1, coverages >= 0.93, detected <= 0.06 if homogeneous"


def build_design(name: str) -> Design:
    return Design(d=60, model="nonlinear", propensity="logistic") if name == "paper" else Design(name)


@cache
def draw_population(name: str) -> Sample:
    return build_design(name).draw(POPULATION_ROWS, RandomStreams(0, POPULATION_INDEX))


def build_frame(data: CausalData) -> pd.DataFrame:
    return pd.DataFrame(data.covariates).add_prefix("x")


def fit_policy(data: CausalData, streams: RandomStreams, seed: int, cost: float) -> PolicyResult:
    """Do all that the command does after reading the table."""
    covariates = build_frame(data)
    frame = covariates.assign(t=data.treatment, y=data.outcome)
    table = prepare_table(frame, treatment="t", outcome="y", covariates=list(covariates))
    policy = PolicyResult(Heterogeneity.fit(table, crossfit.fit(table.data, streams), seed), PolicyOptions(cost=cost))
    policy.to_dict()
    return policy


def fit_forest(data: CausalData, seed: int) -> Any:
    from econml.dml import CausalForestDML
    from lightgbm import LGBMClassifier, LGBMRegressor

    options: dict[str, Any] = {"n_jobs": 1, "verbose": -1}
    models = {"model_y": LGBMRegressor(**options), "model_t": LGBMClassifier(**options)}
    forest = CausalForestDML(**models, discrete_treatment=True, n_jobs=1, random_state=seed)
    return forest.fit(data.outcome, data.treatment, X=data.covariates)


def measure_errors(effects: FloatArray, true_effects: FloatArray, cost: float) -> dict[str, float]:
    profits = true_effects - cost
    regret = np.mean(profits.clip(0) - (effects > cost) * profits)
    return {"mse": float(np.mean((effects - true_effects) ** 2)), "regret": float(regret)}


def run_replication(case: str, seed: int, index: int, with_forest: bool) -> dict[str, float]:
    name, row_count = case.split(":")
    streams, population = RandomStreams(seed, index), draw_population(name)
    data, truth = build_design(name).draw(int(row_count), streams).data, population.true_nuisance
    assert truth
    cost, start = float(truth.tau.mean()), time.process_time()
    policy = fit_policy(data, streams, index, cost)
    record = {"seconds": time.process_time() - start, "detected": float(policy.heterogeneity.is_detected)}

    frame = build_frame(population.data).astype(policy.heterogeneity.table.covariate_frame.dtypes)
    effects, profits = policy.heterogeneity.predict(frame), truth.tau - cost
    record |= measure_errors(effects[:FOREST_TEST_ROWS], truth.tau[:FOREST_TEST_ROWS], cost)
    for each in (PolicyName.LEARNED, PolicyName.TREE):
        assignments, estimate = policy.assign(each, frame, effects, np.ones(len(frame))), policy.values[each]
        value, gain = np.mean(truth.mu0 + assignments * profits), np.mean((assignments - 1) * profits)
        record[f"{each}_value_coverage"] = float(estimate.low <= value <= estimate.high)
        record[f"{each}_gain_coverage"] = float(estimate.gain_low <= gain <= estimate.gain_high)
    if with_forest:
        start = time.process_time()
        forest = fit_forest(data, index)
        record["forest_seconds"] = time.process_time() - start
        effects = forest.effect(population.data.covariates[:FOREST_TEST_ROWS]).ravel()
        errors = measure_errors(effects, truth.tau[:FOREST_TEST_ROWS], cost)
        record |= {f"forest_{metric}": value for metric, value in errors.items()}
    return record


def print_summary(rows: pd.DataFrame) -> None:
    rates = rows.filter(regex="coverage|detected")
    print(rates.groupby(rows["case"]).mean().assign(count=rows.groupby("case").size()).round(3).to_string())
    print(f"All {len(rows)} replications:", rates.filter(like="coverage").mean().round(3).to_dict())
    if "forest_mse" in rows:
        groups = rows.dropna().groupby("case")
        means, seconds = groups.mean(), groups[["seconds", "forest_seconds"]].min()  # The first fit compiles.
        ratios = pd.DataFrame(
            {
                "rmse_ratio": np.sqrt(means["mse"] / means["forest_mse"]),
                "regret_ratio": means["regret"] / means["forest_regret"].where(means["forest_regret"] > 1e-9),
                "seconds_ratio": seconds["seconds"] / seconds["forest_seconds"],
            }
        )
        print(ratios.join(seconds).assign(count=groups.size()).round(2).to_string())
        print("Geometric means:", np.exp(np.log(ratios).mean()).round(2).to_dict())
    print("Targets:", TARGETS)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_log_arguments(parser, 100)
    parser.add_argument("--forest", action="store_true")
    options = parser.parse_args()
    print_summary(extend_log(options, lambda case, index: [run_replication(case, options.seed, index, options.forest)]))


if __name__ == "__main__":
    main()

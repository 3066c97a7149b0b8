"""The coverage of the estimates that pass the refusal rules, on built-in designs with poor overlap or a small arm.

`coverage` counts the intervals that are given and how often they cover. `treated` compares the effect on the treated
in tables of 5,000 rows and 60 mixed columns with that of DoubleML with LightGBM.
"""

import argparse
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd
from tqdm import tqdm

from benchmarks.peers import time_estimate
from dnnate_core.analysis.checks import check_fit, check_table
from dnnate_core.analysis.refusal import RefusalError
from dnnate_core.data.causal_data import CausalData
from dnnate_core.data.preparation import PreparedTable, prepare_table
from dnnate_core.designs.design import Design
from dnnate_core.designs.registry import BUILTIN_DESIGNS
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.protocols import crossfit
from dnnate_core.protocols.crossfit.folds import MIN_ARM_SIZE
from dnnate_core.protocols.nuisance_fit import NuisanceFit
from dnnate_core.random_streams import RandomStreams

# Rows, the strength of selection, and the share treated.
SMALL_ARM_SETTINGS = [(500, 1.0, 0.03), (500, 1.0, 0.06), (500, 2.0, 0.1), (5000, 1.0, 0.01)]
POOR_OVERLAP_SETTINGS = [(500, 2.0, 0.5), (500, 4.0, 0.5), (5000, 2.0, 0.3), (5000, 4.0, 0.5)]
# The strength of selection, and the share treated.
MIXED_SETTINGS = [(1.0, 0.5), (1.0, 0.1), (2.0, 0.1)]

type Record = dict[str, object]


def convert_to_table(data: CausalData) -> PreparedTable:
    frame = pd.DataFrame(data.covariates)
    table = frame.assign(t=data.treatment, y=data.outcome)
    return prepare_table(table, treatment="t", outcome="y", covariates=list(frame))


def evaluate_estimate(table: PreparedTable, nuisance_fit: NuisanceFit, estimand: str, truth: float) -> Record:
    """A refused estimate is measured too, to show whether the refusal was necessary."""
    estimate = nuisance_fit.estimate_effect(table.data, ESTIMANDS[estimand])
    try:
        check_table(table)
        check_fit(table, nuisance_fit, ESTIMANDS[estimand])
        is_given = True
    except RefusalError:
        is_given = False
    covered = float(estimate.low <= truth <= estimate.high)
    return {"estimand": estimand, "given": is_given, "error": estimate.value - truth, "covered": covered}


def simulate_coverage(seed: int, replication_count: int) -> Iterator[Record]:
    cases = list(product(SMALL_ARM_SETTINGS + POOR_OVERLAP_SETTINGS, BUILTIN_DESIGNS)) * replication_count
    for index, ((n, selection, share), name) in enumerate(tqdm(cases)):
        design, streams = Design(name, selection=selection, share_treated=share), RandomStreams(seed, index)
        table = convert_to_table(design.draw(n, streams).data)
        labels = {"design": name, "setting": f"n {n}, selection {selection:g}, treated {share:.0%}"}
        if table.data.treatment.sum() < MIN_ARM_SIZE:
            yield from (labels | {"estimand": estimand, "given": False} for estimand in ESTIMANDS)
            continue
        nuisance_fit = crossfit.fit(table.data, streams)
        for estimand in ESTIMANDS:
            yield labels | evaluate_estimate(table, nuisance_fit, estimand, design.truth(estimand))


def simulate_treated(seed: int, replication_count: int) -> Iterator[Record]:
    for index, (selection, share) in enumerate(tqdm(MIXED_SETTINGS * replication_count)):
        design, streams = Design("mixed", selection=selection, share_treated=share), RandomStreams(seed, index)
        data, truth = design.draw(5000, streams).data, design.truth("att")
        table, peer = convert_to_table(data), time_estimate("lightgbm", data, streams, "att").estimate
        record = evaluate_estimate(table, crossfit.fit(table.data, streams), "att", truth)
        yield record | {"setting": f"selection {selection:g}, treated {share:.0%}", "lightgbm": peer.value - truth}


def format_proportion(hits: pd.Series) -> str:
    hits = hits.dropna()
    return f"{hits.mean():.3f} ± {np.sqrt(hits.var(ddof=0) / len(hits)):.3f}" if len(hits) else ""


def format_rmse(errors: pd.Series) -> str:
    rmse = np.sqrt((errors**2).mean())
    return f"{rmse:.3f} ± {(errors**2).sem() / (2 * rmse):.3f}"


def summarise_group(rows: pd.DataFrame) -> pd.Series:
    given, refused = rows[rows["given"]], rows[~rows["given"]]
    summary = {"tables": len(rows), "given": len(given), "coverage": format_proportion(given["covered"])}
    if "lightgbm" in rows:
        summary |= {"error": format_rmse(given["error"]), "LightGBM's error": format_rmse(given["lightgbm"])}
    else:
        summary["coverage had the rest been given"] = format_proportion(refused["covered"])
    return pd.Series(summary)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=("coverage", "treated"))
    parser.add_argument("--replications", type=int, default=10, help="for each design and setting")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    simulate = simulate_coverage if arguments.study == "coverage" else simulate_treated
    rows = pd.DataFrame(simulate(arguments.seed, arguments.replications))
    for grouping in ("estimand", "design", "setting") if arguments.study == "coverage" else ("setting",):
        print(rows.groupby(grouping, sort=False).apply(summarise_group).to_string(), end="\n\n")


if __name__ == "__main__":
    main()

"""The coverage of `crossfit` on the clustered, weighted and dropout designs, beside that of the naive interval.

    python -m benchmarks.complex_samples clustered:400 clustered:1000 weighted:1000 dropout:1000 --output rows.jsonl

A case is DESIGN:ROWS, and `clustered` has one cluster for each 20 rows. Every estimand comes from one fit. The cases
take turns, and each replication is appended to the output, so an interrupted run can be resumed or summarised.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from typing import Any

from benchmarks.replication_log import add_log_arguments, extend_log
from dnnate_core.designs.design import Design
from dnnate_core.errors import FitError
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.reference_estimators import estimate_naive
from dnnate_core.protocols import crossfit
from dnnate_core.random_streams import RandomStreams


def run_replication(case: str, streams: RandomStreams) -> Iterator[dict[str, Any]]:
    name, row_count = case.split(":")
    design = Design(name)
    sample = design.draw(int(row_count), streams)
    try:
        fit = crossfit.fit(sample.data, streams)
    except FitError:
        yield from ({"estimand": name, "failed": True} for name in ESTIMANDS)
        return
    assert sample.true_nuisance
    for estimand in ESTIMANDS.values():
        truth, estimate = design.compute_true_effect(estimand), fit.estimate_effect(sample.data, estimand)
        estimates = {
            "coverage": estimate,
            "naive_coverage": estimate_naive(sample.data, fit.repeats[0], estimand),
            "oracle_coverage": estimand.compute_score(sample.data, sample.true_nuisance).estimate,
        }
        record = {"estimand": estimand.name, "failed": False, "bias": estimate.value - truth, "se": estimate.se}
        yield record | {column: float(each.low <= truth <= each.high) for column, each in estimates.items()}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_log_arguments(parser, 200)
    options = parser.parse_args()
    rows = extend_log(options, lambda case, index: run_replication(case, RandomStreams(options.seed, index)))
    groups = rows.drop(columns=["seed", "index"]).groupby(["case", "estimand"])
    summary = groups.mean().assign(failed=groups["failed"].sum(), sd=groups["bias"].std(), replications=groups.size())
    print(summary.round(3).to_string())


if __name__ == "__main__":
    main()

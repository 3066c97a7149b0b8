"""Coverage, error, interval length and time of the crossfit protocol, beside the oracle and DoubleML."""

import argparse
from itertools import product

import numpy as np

from benchmarks.peers import PEERS, TimedEstimate, time_estimates
from dnnate_core.designs.design import Design
from dnnate_core.designs.registry import BUILTIN_DESIGNS
from dnnate_core.inference.estimands import ESTIMANDS
from dnnate_core.inference.scores import CRITICAL_VALUE
from dnnate_core.random_streams import RandomStreams

PAPER = {
    f"{d}-{model}-{propensity}": Design("paper", d, model, propensity)
    for d, model, propensity in product((20, 100), ("linear", "nonlinear"), ("constant", "logistic"))
}
DESIGNS = PAPER | {name: Design(name) for name in BUILTIN_DESIGNS}
GROUPS = {"paper": list(PAPER), "builtin": list(BUILTIN_DESIGNS)}
HEADER = "design | n | estimand | method | replications | coverage | gap from oracle | RMSE | length | seconds"


def compare_methods(name: str, n: int, options: argparse.Namespace) -> None:
    design, estimands = DESIGNS[name], options.estimands
    results: dict[str, list[list[TimedEstimate]]] = {method: [] for method in ("oracle", "crossfit", *options.peers)}
    for index in range(options.replications):
        streams = RandomStreams(options.seed, index)
        sample = design.draw(n, streams)
        assert sample.true_nuisance
        scores = (ESTIMANDS[estimand].compute_score(sample.data, sample.true_nuisance) for estimand in estimands)
        results["oracle"].append([TimedEstimate(score.estimate, 0) for score in scores])
        for method in list(results)[1:]:
            results[method].append(time_estimates(method, sample.data, streams, estimands))
    for (position, estimand), method in product(enumerate(estimands), results):
        runs, oracle = ([each[position] for each in results[source]] for source in (method, "oracle"))
        row = format_metrics(runs, oracle, design.truth(estimand))
        print(name, n, estimand, method, len(runs), *row, sep=" | ", flush=True)


def format_metrics(runs: list[TimedEstimate], oracle: list[TimedEstimate], truth: float) -> list[str]:
    """With Monte Carlo errors in brackets. The time is the median, which leaves out compiling."""
    errors, standard_errors, seconds = np.transpose(
        [(r.estimate.value - truth, r.estimate.se, r.seconds) for r in runs]
    )
    # The oracle is unbiased and shares each sample's error, so the mean gap measures bias with little noise.
    differences = errors + truth - [r.estimate.value for r in oracle]
    covered, rmse, root = (
        np.abs(errors) <= CRITICAL_VALUE * standard_errors,
        np.sqrt(np.mean(errors**2)),
        np.sqrt(len(runs)),
    )
    return [
        f"{covered.mean():.3f} ({covered.std() / root:.3f})",
        f"{differences.mean():.4f} ({differences.std() / root:.4f})",
        f"{rmse:.4f} ({np.std(errors**2) / (2 * rmse * root):.4f})",
        f"{2 * CRITICAL_VALUE * standard_errors.mean():.4f} ({2 * CRITICAL_VALUE * standard_errors.std() / root:.4f})",
        f"{np.median(seconds):.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("designs", nargs="+", choices=[*GROUPS, *DESIGNS])
    parser.add_argument("--n", type=int, nargs="+", default=[10_000])
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[])
    parser.add_argument("--estimands", nargs="+", choices=ESTIMANDS, default=["ate"])
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    if options.peers and "overlap" in options.estimands:
        parser.error("the peers do not estimate the overlap effect")
    print(HEADER)
    for n, group in product(options.n, options.designs):
        for name in GROUPS.get(group, [group]):
            compare_methods(name, n, options)


if __name__ == "__main__":
    main()

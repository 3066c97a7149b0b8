"""Time and peak memory of one crossfit estimate as the table grows, with compiling and the table itself included."""

import argparse
import resource
import sys

from benchmarks.peers import time_estimate
from dnnate_core.designs.design import Design
from dnnate_core.random_streams import RandomStreams


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--n", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--d", type=int, default=50)
    options = parser.parse_args()
    design, streams = Design("paper", options.d, "nonlinear", "logistic"), RandomStreams(1)
    print("rows | columns | error | standard error | seconds | peak GB")
    for n in sorted(options.n):
        sample = design.draw(n, streams)
        timed = time_estimate("crossfit", sample.data, streams)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
        error, se = timed.estimate.value - design.truth(), timed.estimate.se
        print(f"{n} | {options.d} | {error:.4f} | {se:.4f} | {timed.seconds:.0f} | {peak:.1f}", flush=True)


if __name__ == "__main__":
    main()

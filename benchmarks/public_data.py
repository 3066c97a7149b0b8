"""The crossfit protocol and DoubleML on four public data sets, over several seeds."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers import PEERS, time_estimate
from dnnate_core.data.causal_data import CausalData
from dnnate_core.random_streams import RandomStreams

NSW = ("treat", "re78", "age educ black hisp marr nodegree re74 re75")
# Treatment, outcome, covariates and estimand.
FILES = {
    "sipp1991.dta": ("e401", "net_tfa", "age inc educ fsize marr twoearn db pira hown", "ate"),
    "nhefs.csv": ("qsmk", "wt82_71", "sex race age education smokeintensity smokeyrs exercise active wt71", "ate"),
    "nsw_dw.csv": (*NSW, "ate"),
    "nsw_cps.csv": (*NSW, "att"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, help=f"holds {', '.join(FILES)}")
    parser.add_argument("--replications", type=int, default=10, help="seeds, counted from 0")
    options = parser.parse_args()
    print("file | method | estimate: median (range) | standard error: median (range) | seconds")
    for name, (treatment, outcome, covariates, estimand) in FILES.items():
        read = pd.read_stata if name.endswith(".dta") else pd.read_csv
        frame = read(options.directory / name).dropna(subset=[outcome])
        data = CausalData.from_arrays(
            *(frame[columns].to_numpy(float) for columns in (covariates.split(), treatment, outcome))
        )
        for method in ("crossfit", *PEERS):
            runs = [time_estimate(method, data, RandomStreams(seed), estimand) for seed in range(options.replications)]
            values, standard_errors, seconds = np.transpose(
                [(r.estimate.value, r.estimate.se, r.seconds) for r in runs]
            )
            ranges = (f"{np.median(v):.5g} ({v.min():.5g} to {v.max():.5g})" for v in (values, standard_errors))
            print(name, method, *ranges, f"{np.median(seconds):.2f}", sep=" | ", flush=True)


if __name__ == "__main__":
    main()

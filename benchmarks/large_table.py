"""Time and peak memory of `dnnate estimate` on a CSV file of 50 columns, its worker included."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
from scipy.special import expit

EFFECT, MAX_GIGABYTES = 2.0, 8


def write_table(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    x, region = rng.normal(size=(47, rows)).round(4), rng.integers(0, 4, rows)
    t = (rng.random(rows) < expit(0.5 * x[0] + 0.4 * x[1] + 0.3 * (region == 0))).astype(int)
    y = EFFECT * t + x[0] + np.sin(x[1]) + 0.5 * x[2] * x[3] + (region == 0) + rng.normal(size=rows)
    columns = {"t": t, "y": y.round(4), "region": np.array(list("NESW"))[region]}
    pyarrow.csv.write_csv(pa.table(columns | {f"x{k}": column for k, column in enumerate(x)}), path)


def measure_command(path: Path) -> tuple[dict, float, float]:
    """Return the result, processor seconds, and the peak of the processes' memory together in GB."""
    options = ["--treatment", "t", "--outcome", "y", "--all-covariates", "--format", "json"]
    command = [sys.executable, "-m", "dnnate_core.cli", "estimate", str(path), *options]
    seconds: dict[int, float] = {}
    peak = 0
    with psutil.Popen(command, stdout=subprocess.PIPE) as parent:
        while parent.poll() is None:
            with suppress(psutil.Error):
                processes = [parent, *parent.children(recursive=True)]
                peak = max(peak, sum(process.memory_info().rss for process in processes))
                seconds |= {process.pid: sum(process.cpu_times()[:2]) for process in processes}
            time.sleep(0.1)
        return json.load(parent.stdout), sum(seconds.values()), peak / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    print(f"rows | error | standard error | processor seconds | peak GB (target: under {MAX_GIGABYTES})")
    for rows in parser.parse_args().rows:
        with tempfile.TemporaryDirectory() as directory:
            write_table(path := Path(directory, "table.csv"), rows)
            result, seconds, peak = measure_command(path)
        print(
            f"{rows} | {result['estimate'] - EFFECT:.4f} | {result['se']:.4f} | {seconds:.0f} | {peak:.1f}", flush=True
        )


if __name__ == "__main__":
    main()

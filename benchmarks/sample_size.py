"""Whether the size that `solve_sample_size` finds has the target power on another seed. It resumes from the store."""

import argparse
import sys
from math import hypot
from typing import Any

import pandas as pd

from dnnate_core import solve_sample_size
from dnnate_core.inference.scores import CRITICAL_VALUE
from dnnate_core.reporting.study_text import describe_cell
from dnnate_core.simulation.api import run_cells
from dnnate_core.simulation.power import estimate_power
from dnnate_core.simulation.runner import Runner

SEARCH_SEED, CHECK_SEED = 301, 302
SEARCHES: list[dict[str, Any]] = [
    {"effect": 0.2},
    {"effect": 0.15, "model": "nonlinear", "propensity": "logistic", "power": 0.9},
    {"effect": 0.2, "design": "confounded", "power": 0.6},
    {"effect": 0.09, "design": "confounded", "protocol": "crossfit"},
    {"effect": 0.3, "design": "unequal", "protocol": "ols"},
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=200, help="on the other seed")
    replication_count, records = parser.parse_args().replications, []
    for settings in SEARCHES:
        size = solve_sample_size(**settings, seed=SEARCH_SEED, progress=False)
        cell = size.result.cell.replace(n=size.n, seed=CHECK_SEED)
        with Runner.open() as runner:
            (result,) = run_cells(runner, [cell], replication_count, progress=False)
        power = estimate_power(result, size.n)
        records.append(
            {
                "cell": describe_cell(cell),
                "searched": len(size.result.rows),
                "target": size.target_power,
                "search mcse": size.power_mcse,
                "counted": result.summary["power"],
                "adjusted": power.value,
                "mcse": power.mcse,
                "z": (power.value - size.target_power) / hypot(power.mcse, size.power_mcse),
            }
        )
        print(records[-1], file=sys.stderr)
    frame = pd.DataFrame(records)
    print(frame.assign(met=frame["z"].abs() <= CRITICAL_VALUE).round(3).to_string(index=False))


if __name__ == "__main__":
    main()

"""A file of benchmark replications, from which an interrupted run resumes."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd


def add_log_arguments(parser: ArgumentParser, default_count: int) -> None:
    parser.add_argument("cases", nargs="*", metavar="DESIGN:ROWS")
    parser.add_argument("--replications", type=int, default=default_count)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, required=True)


def extend_log(options: Namespace, run_replication: Callable[[str, int], Iterable[dict[str, Any]]]) -> pd.DataFrame:
    """Append the records of each case and index that `options.output` lacks, the cases in turn. Return all records."""
    options.output.touch()
    records = [json.loads(line) for line in options.output.read_text().splitlines()]
    completed = {(record["case"], record["seed"], record["index"]) for record in records}
    for index, case in product(range(options.replications), options.cases):
        if (case, options.seed, index) not in completed:
            identity = {"case": case, "seed": options.seed, "index": index}
            new_records = [identity | each for each in run_replication(case, index)]
            with options.output.open("a") as file:
                file.writelines(f"{json.dumps(record)}\n" for record in new_records)
            records += new_records
    return pd.DataFrame(records)

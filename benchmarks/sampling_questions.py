"""How often a table is asked about clusters: wrongly when its rows are independent, and rightly when they are not.

    python -m benchmarks.sampling_questions --tables 1000

The tables have 60 to 5,000 rows and up to 12 columns of the kinds that invite a false alarm: coarse, heaped and
dependent values, confounding categories with many levels, and identifiers. No network is fitted.
"""

from argparse import ArgumentParser
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit

from dnnate_core.data.preparation import prepare_table
from dnnate_core.diagnostics.dependence import check_independence
from dnnate_core.errors import InputError


def generate_independent_table(rng: np.random.Generator) -> pd.DataFrame:
    row_count = int(np.geomspace(60, 5000, 100)[rng.integers(100)])
    latent = rng.normal(size=row_count)

    def draw_normal() -> np.ndarray:
        return (latent + rng.normal(size=row_count)) / np.sqrt(2)

    def draw_levels(count: int) -> np.ndarray:
        return rng.choice(count, row_count, p=rng.dirichlet(np.full(count, 2.0)))

    level_count = int(rng.integers(3, max(4, row_count // 4)))
    stores = draw_levels(level_count)
    columns = {
        "age": (45 + 12 * draw_normal()).round(),
        "usage": draw_normal().round(rng.integers(4)),
        "income": np.where(draw_normal() < -0.5, 0, np.exp(10 + draw_normal()).round(-3).clip(max=60_000)),
        "visits": rng.poisson(np.exp(draw_normal())),
        "member": draw_normal() > 0,
        "female": rng.integers(2, size=row_count),
        "region_id": draw_levels(int(rng.integers(2, 30))),
        "store": np.char.add("S", stores.astype(str)),
        "customer_id": rng.integers(50 * row_count, size=row_count),
        "household": 1 + rng.poisson(2, row_count),
        "date": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(365, size=row_count), unit="D"),
        "note": pd.Series("checked", range(row_count)).mask(rng.random(row_count) < 0.9),
    }
    frame = pd.DataFrame(columns).sample(int(rng.integers(1, len(columns) + 1)), axis="columns", random_state=rng)
    confounding = latent + rng.uniform(0, 1.5) * rng.normal(size=level_count)[stores]
    treatment = rng.random(row_count) < expit(rng.uniform(-2.5, 1) + rng.uniform(0, 2) * confounding)
    outcome = confounding + treatment + rng.normal(size=row_count)
    outcomes = [outcome.round(2), outcome.round(), outcome > 1, np.where(outcome > 1.5, np.exp(outcome).round(2), 0)]
    return frame.assign(t=treatment.astype(int), y=outcomes[rng.integers(len(outcomes))].astype(float))


def assign_by_level(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    count = int(rng.integers(10, max(11, min(200, len(frame) // 4))))
    levels = rng.integers(count, size=len(frame))
    return frame.assign(unit=levels, t=rng.permutation(np.arange(count) % 2)[levels])


def repeat_persons(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return frame.assign(patient_id=rng.integers(len(frame) // rng.integers(2, 6), size=len(frame)))


def duplicate_rows(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return pd.concat([frame, frame.sample(frac=rng.choice([0.3, 1.0]), random_state=rng)], ignore_index=True)


CASES: dict[str, Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]] = {
    "independent rows": lambda frame, _: frame,
    "treatment assigned by level": assign_by_level,
    "repeated persons": repeat_persons,
    "30% or all of the rows duplicated": duplicate_rows,
}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tables", type=int, default=1000, help="With independent rows; a fifth as many of the others."
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    for case_index, (case, modify) in enumerate(CASES.items()):
        codes = Counter[str]()
        for index in range(options.tables // (5 if case_index else 1)):
            rng = np.random.default_rng([options.seed, case_index, index])
            frame = modify(generate_independent_table(rng), rng)
            try:
                table = prepare_table(frame, treatment="t", outcome="y", covariates=[])
            except InputError:
                continue
            codes.update([finding.code.value for finding in check_independence(frame, table)] or ["not asked"])
        print(
            f"{case}: {1 - codes['not asked'] / codes.total():.1%} of {codes.total():,} asked {dict(codes)}", flush=True
        )


if __name__ == "__main__":
    main()

"""A generated table with a known effect, for trying the analysis without a file."""

import numpy as np
import pandas as pd
from scipy.special import expit

from dnnate_core.analysis.example_options import ROWS, SEED

FILE_NAME, TREATMENT, OUTCOME = "dnnate-example.csv", "contact", "spend"
EFFECTS = {"yes": 20.0, "no": 8.0}  # By membership.
MEMBER_SHARE = 1 / 3
DESCRIPTION = (
    "A shop sent a mailer mostly to customers who already spent more, so the raw difference overstates its effect. "
    f"The data are generated: the mailer adds {EFFECTS['yes']:g} for members and {EFFECTS['no']:g} for others, "
    f"{MEMBER_SHARE * EFFECTS['yes'] + (1 - MEMBER_SHARE) * EFFECTS['no']:g} on average."
)


def load_example(rows: int = ROWS.default, seed: int = SEED.default) -> pd.DataFrame:
    """Return the example table: a shop's customers, some of whom were sent a mailer.

    The treatment is `contact` and the outcome is `spend`. The mailer adds 20 for members and 8 for others, which is 12
    on average. It went mostly to customers who already spent more, so the raw difference overstates that.

    Args:
        rows: The number of customers.
        seed: Another seed gives other customers from the same population.

    Returns:
        The table, with the covariates `spend last year`, `visits last year`, `age`, `member` and `region`.

    Raises:
        InputError: If `rows` or `seed` is out of range.

    Example:
        >>> load_example(rows=100).shape
        (100, 7)
    """
    return generate_example_table(ROWS.parse(rows), SEED.parse(seed))


def generate_example_table(row_count: int = ROWS.default, seed: int = SEED.default) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 80, row_count)
    last_year = rng.lognormal(4.4, 0.5, row_count).round(2)
    visits = rng.poisson(2 + last_year / 40)
    member = rng.random(row_count) < MEMBER_SHARE
    region = rng.choice(["North", "East", "South", "West"], row_count, p=[0.35, 0.3, 0.2, 0.15])
    is_treated = rng.random(row_count) < expit(
        1.1 * np.log(last_year / 100) + 0.6 * member + 0.5 * (region == "North") - 0.4
    )
    baseline = 9 * np.sqrt(last_year) + 1.5 * visits + 12 * member + 8 * (region == "North") + 10 * (age > 45)
    spend = baseline + is_treated * np.where(member, EFFECTS["yes"], EFFECTS["no"]) + rng.normal(0, 16, row_count)
    return pd.DataFrame(
        {
            TREATMENT: np.where(is_treated, "Mailer", "No mailer"),
            OUTCOME: spend.round(2),
            "spend last year": last_year,
            "visits last year": visits,
            "age": np.where(rng.random(row_count) < 0.03, np.nan, age),
            "member": np.where(member, "yes", "no"),
            "region": region,
        }
    )

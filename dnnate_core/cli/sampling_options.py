"""The options that say how a table's rows were sampled and assigned."""

from argparse import ArgumentParser

COLUMN_OPTIONS = {
    "cluster": (
        "The column whose levels were sampled or treated as wholes, such as a class or a patient.",
        "Declare that the rows are independent.",
    ),
    "weights": (
        "The column of sampling weights. The estimate is then the population's effect.",
        "Give the effect in these rows, although a column looks like sampling weights.",
    ),
}


def add_sampling_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("clusters, weights and experiments")
    for name, (description, negative_description) in COLUMN_OPTIONS.items():
        choice = group.add_mutually_exclusive_group()
        choice.add_argument(f"--{name}", metavar="COL", help=description)
        choice.add_argument(f"--no-{name}", action="store_const", dest=name, const=False, help=negative_description)
    group.add_argument("--propensity", metavar="P|COL", help="The known probability of treatment in an experiment.")
    group.add_argument(
        "--drop-duplicates", action="store_const", const=True, help="Leave out each row that equals an earlier row."
    )

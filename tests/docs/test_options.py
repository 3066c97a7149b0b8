"""Every option of every command. One that `LINES` lacks is added to its command's first line, with a derived value."""

import re
from argparse import ArgumentParser
from importlib import import_module
from pathlib import Path

import pandas as pd
import pytest

from dnnate_core.cli import COMMANDS, main

TABLE = "customers.csv --treatment contact --outcome spend"
ANALYSIS_LINES = [
    f"{TABLE} --no-covariates",
    f"{TABLE} --covariates age,region,member --treated Mailer --control 'No mailer' --by age --quantiles 2 --seed 1"
    " --estimand ate --allow-extrapolation --cross-check ols --check-coverage 1 --workers 1 --format json"
    " --report report.html --scores scores.csv --no-cluster --no-weights --drop-duplicates --encoding utf-8"
    " --separator , --decimal . --date-order dmy --time-format h:mm --missing none --categorical region --numeric age",
    "survey.xlsx --treatment contact --outcome bought --all-covariates --exclude spend --event yes --sheet data"
    " --header-row 1 --skip-rows 3,4 --hidden-rows include --cluster street --weights weight --propensity 0.42"
    " --format latex",
]
CELL_OPTIONS = (
    "--design paper --d 3 --model nonlinear --propensity logistic --noise 2 --nonlinearity 2 --selection 2 --effect 1.5"
    " --share-treated 0.4 --confounder 0.01 --protocol paper --estimand att --spoil outcome --seed 1 --architecture 2"
    " --width 8 --depth 2 --dropout 0 --input-dropout 0 --l1 0 --l2 0 --activation relu --optimiser adam"
    " --learning-rate 0.01 --batch-size 128 --patience 1 --clip 0.01"
)
POLICY_OPTIONS = "--margin 0.5 --cost 5 --budget 0.5 --depth 1 --rule 'age > 50' --policy rule"
LINES = {
    "app": ["--host 127.0.0.1 --port 8501 --shared --workers 1 --scheduler tcp://scheduler:8786"],
    "simulate": [
        "--d 3 --n 300 --architecture 8,8 --patience 3 --replications 2",
        f"{CELL_OPTIONS} --n 300 --replications 2 --workers 1 --chart chart.svg",
        "--precision 0.1 --fresh --scheduler tcp://scheduler:8786 --format csv",
    ],
    "power": [
        "--protocol ols --effect 0.5 --d 3 --power 0.7 --format json --chart chart.svg --workers 1",
        f"{CELL_OPTIONS} --scheduler tcp://scheduler:8786",
    ],
    "tables": ["--replications 1 --fresh --workers 1 --scheduler tcp://scheduler:8786 --format json"],
    "estimate": ANALYSIS_LINES,
    "policy": [
        f"{TABLE} --covariates age,member {POLICY_OPTIONS} --apply new_customers.csv --output scored.csv",
        *ANALYSIS_LINES[1:],
    ],
    "example": ["--rows 50 --seed 1"],
    "runs": ["--format csv"],
    "export": ["KEY --summary --format json"],
}


def list_actions(command):
    parser = ArgumentParser(add_help=False)
    import_module(f"dnnate_core.cli.{command}").add_arguments(parser)
    return [action for action in parser._actions if action.option_strings]


def derive_argument(action):
    option = action.option_strings[0]
    if action.nargs == 0:
        return option
    default = re.search(r"Default: (\S+)\.$", action.help)
    assert default, f"Add {option} to LINES."
    return f"{option} {default[1]}"


@pytest.mark.parametrize("command", COMMANDS)
def test_every_option_runs(command, run_command):
    run_command("dnnate simulate --replications 30")
    lines = LINES[command]
    if any("survey.xlsx" in line for line in lines):
        table = pd.read_csv("customers.csv")
        extra_columns = {"bought": (table["spend"] > 110).map({True: "yes", False: "no"}), "street": table.index % 200}
        table["contact"] = table["contact"].sample(frac=1, random_state=0).to_numpy()
        table.assign(**extra_columns, weight=1 + table.index % 3).to_excel(
            "survey.xlsx", sheet_name="data", index=False
        )
    used_words = " ".join(lines).split()
    if command == "policy":
        assert main(["policy", *ANALYSIS_LINES[0].split()]) == 2  # A policy needs covariates.
        used_words.append("--no-covariates")
    unused = [action for action in list_actions(command) if action.option_strings[0] not in used_words]
    for line in (*lines, *(f"{lines[0]} {derive_argument(action)}" for action in unused)):
        run_command(f"dnnate {command} {line}")


def test_documented_options_exist():
    root = Path(__file__).parents[2]
    options = {option for command in COMMANDS for action in list_actions(command) for option in action.option_strings}
    scripts = "".join(
        path.read_text(encoding="utf-8") for path in [*root.glob("benchmarks/*.py"), *root.glob("scripts/*.py")]
    )
    for page in (root / "README.md", *root.glob("docs/*.md")):
        documented = set(re.findall(r"`(--[a-z][\w-]*)", page.read_text(encoding="utf-8"))) - {"--help", "--version"}
        assert not [option for option in documented - options if f'"{option}"' not in scripts], page.name

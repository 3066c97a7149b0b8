import io
import json
import shlex
import subprocess
import sys

import pandas as pd
import pytest

from dnnate_core.cli import main
from dnnate_core.reporting import study_text
from dnnate_core.simulation.grid import build_grid
from dnnate_core.simulation.metrics import METRIC_LABELS


@pytest.fixture
def run_cli(capsys):
    def run_line(line):
        status = main(shlex.split(line))
        return status, *capsys.readouterr()

    return run_line


def test_simulate_gives_one_json_object_for_each_cell_of_the_command_that_a_page_offers(run_cli, fast_settings):
    settings = fast_settings | {"architecture": [(8, 8), (6,)]}
    status, out, _ = run_cli(study_text.format_command(settings, 3).removeprefix("dnnate") + " --format json")
    cells = json.loads(out)
    assert status == 0
    assert [cell["key"] for cell in cells] == [cell.key for cell in build_grid(**settings)]
    assert [(cell["architecture"], cell["d"], cell["replications"]) for cell in cells] == [("8,8", 3, 3), ("6,", 3, 3)]
    assert all(isinstance(cells[0][f"{name}_mcse"], float) for name in METRIC_LABELS)


def test_dashboards_options_work_without_its_command(run_cli):
    assert run_cli("--port 0") == run_cli("app --port 0")
    assert "from 1 to 65,535" in run_cli("--port 0")[2]


def test_runs_are_listed_and_exported(run_cli):
    assert run_cli("export")[0] == 2
    assert "agrees" in run_cli("simulate --replications 40")[1]
    (run,) = json.loads(run_cli("runs --format json")[1])
    assert (run["architecture"], run["replications"]) == (1, 40)
    rows = pd.read_csv(io.StringIO(run_cli(f"export {run['key']}")[1]))
    (summary,) = json.loads(run_cli("export --summary --format json")[1])
    assert (rows["estimate"] - rows["truth"]).mean() == pytest.approx(summary["bias"])


def test_tables_gives_the_72_cells_beside_the_published_ones(run_cli):
    cells = json.loads(run_cli("tables --format json")[1])
    assert len({(c["d"], c["model"], c["propensity"], c["architecture"]) for c in cells}) == len(cells) == 72
    assert (cells[0]["architecture"], cells[0]["published_coverage"]) == (1, 0.947)
    assert min(cell["published_coverage"] for cell in cells) == 0.902
    assert run_cli("tables --format latex")[1].count(r"\begin{tabular}") == 4


@pytest.mark.parametrize("count", [1, 30, 1000])
def test_tables_uses_as_many_replications_as_are_asked_for(run_cli, count):
    cells = json.loads(run_cli(f"tables --replications {count} --workers 1 --format json")[1])
    assert [cell["replications"] for cell in cells] == [count] * 72
    assert f"R = {count:,}" in run_cli(f"tables --replications {count}")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate --n 5", "n must be a whole number from 50"),
        ("simulate --replications many", "replications must be"),
        ("simulate --protocol crossfit --architecture 2", "protocol 'crossfit' does not take it"),
        ("simulate --format xml", "--format"),
        ("simulate --colour red", "--colour"),
        ("tables --replications 0", "replications must be"),
        ("app --port 99999", "port must be"),
        ("export nothing", "No run has the key"),
        ("frobnicate", "invalid choice"),
        ("simulat", "maybe you meant 'simulate'"),
        ("simulate --format jsn", "maybe you meant 'json'"),
    ],
)
def test_invalid_input_exits_with_status_2_and_one_line(run_cli, line, message):
    status, out, err = run_cli(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("line", "excluded_module"),
    [("--help", "numpy"), ("simulate --help", "pandas"), ("simulate", "tensorflow"), ("tables", "tensorflow")],
)
def test_help_and_cached_results_load_only_what_they_need(line, excluded_module):
    command = [sys.executable, "-X", "importtime", "-m", "dnnate_core.cli", *line.split()]
    imports = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    assert "dnnate_core" in imports
    assert excluded_module not in imports

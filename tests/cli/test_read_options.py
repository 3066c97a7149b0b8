import os
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from dnnate_core.cli import main

ROWS = np.arange(120)


def test_remedy_is_a_command_that_runs_and_the_report_repeats_its_options(tmp_path, capsys):
    outcome = np.where(ROWS < 4, -99, 20 + 2 * (ROWS % 2) + ROWS / 200)
    path, report = tmp_path / "table.csv", tmp_path / "report.html"
    pd.DataFrame({"t": ROWS % 2, "y": outcome}).to_csv(path, index=False, sep=":")
    roles = ["--treatment", "t", "--outcome", "y", "--no-covariates"]
    assert main(["estimate", str(path), *roles, "--separator", ":", "--skip-rows", "8-9", "--report", str(report)]) == 2
    lines = capsys.readouterr().err.splitlines()
    (command,) = (line for line in lines if "--missing=-99" in line)
    assert main(shlex.split(command)[1:]) == 0
    assert "--skip-rows 8,9 --separator : --missing=-99" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("option", [["--decimal", "x"], ["--header-row", "0"], ["--categorical", "absent"]])
def test_invalid_read_option_is_refused(option, tmp_path, capsys):
    (path := tmp_path / "table.csv").write_text("t,y\n0,1\n1,2\n")
    assert main(["estimate", str(path), "--treatment", "t", "--outcome", "y", *option]) == 2
    assert f'"{option[1]}"' in capsys.readouterr().err


def test_output_is_utf8_under_a_windows_code_page(tmp_path):
    pd.DataFrame({"t": ROWS % 2, "płaca": ROWS / 7}).to_csv(path := tmp_path / "table.csv", index=False)
    command = [sys.executable, "-m", "dnnate_core.cli", "estimate", path, "--treatment", "t", "--outcome", "płaca"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    output = subprocess.run([*command, "--no-covariates"], env=environment, capture_output=True, check=True).stdout
    assert "płaca" in output.decode("utf-8")

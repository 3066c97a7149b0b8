import io

import pandas as pd
import pytest

import dnnate_core
from dnnate_core.cli import main


@pytest.mark.parametrize("options", [{}, {"rows": 40, "seed": 1}])
def test_example_command_writes_the_table_of_load_example(capsys, options):
    assert main(["example", *(f"--{name}={value}" for name, value in options.items())]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out))
    pd.testing.assert_frame_equal(table, dnnate_core.load_example(**options))
    assert len(table) == options.get("rows", 2000)


def test_load_example_gives_other_rows_for_another_seed():
    assert not dnnate_core.load_example(40, seed=1).equals(dnnate_core.load_example(40))


@pytest.mark.parametrize("option", ["--rows=0", "--rows=2000001", "--rows=many", "--seed=-1"])
def test_example_command_refuses_invalid_option(capsys, option):
    assert main(["example", option]) == 2
    output, error = capsys.readouterr()
    assert not output
    assert "must be a whole number" in error

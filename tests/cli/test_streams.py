"""Commands whose standard streams are closed or full, and paths that cannot be expanded."""

import errno
import io
import os
import subprocess
import sys

import pytest

from dnnate_core import InputError, estimate, simulate
from dnnate_core.analysis.example import generate_example_table
from dnnate_core.cli import main
from dnnate_core.simulation.store import Store


class FailingStream(io.StringIO):
    def __init__(self, error):
        super().__init__()
        self.error = error

    def write(self, text):
        raise self.error


@pytest.mark.skipif(not os.access("/dev/full", os.W_OK), reason="There is no full device")
@pytest.mark.parametrize(
    ("redirection", "status", "message"),
    [("> /dev/full", 1, "No space left"), (">&-", 0, ""), ("> /dev/full 2> /dev/full", 1, "")],
)
def test_unwritable_output_gives_no_traceback(redirection, status, message):
    command = ["sh", "-c", f'"$0" -m dnnate_core.cli --version {redirection}', sys.executable]
    process = subprocess.run(command, capture_output=True, text=True, check=False)
    assert process.returncode == status
    assert message in process.stderr and process.stderr.count("\n") == bool(message)


@pytest.mark.parametrize(
    ("platform", "error", "status"),
    [("linux", BrokenPipeError(), 0), ("win32", OSError(errno.EINVAL, ""), 0), ("linux", OSError(errno.EINVAL, ""), 1)],
)
def test_closed_pipe_is_not_an_error(monkeypatch, platform, error, status):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(sys, "stdout", FailingStream(error))
        assert main(["--version"]) == status


def test_estimate_writes_its_files_before_a_closed_pipe_ends_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generate_example_table().to_csv("table.csv", index=False)
    monkeypatch.setattr(sys, "stdout", FailingStream(BrokenPipeError()))
    options = "--treatment contact --outcome spend --all-covariates --report r.html --scores s.csv --workers 1"
    assert main(["estimate", "table.csv", *options.split()]) == 0
    assert (tmp_path / "r.html").stat().st_size and len((tmp_path / "s.csv").read_text().splitlines()) == 2001


def test_path_of_an_unknown_user_is_reported_as_missing(monkeypatch, capsys):
    assert main(["estimate", "~nouser/x.csv", "--treatment", "t", "--outcome", "y", "--report", "~nouser/r.html"]) == 2
    assert "nouser" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"x\.csv"):
        estimate("~nouser/x.csv", treatment="t", outcome="y")
    with pytest.raises(InputError, match=r"x\.toml"):
        simulate(design="~nouser/x.toml")
    monkeypatch.setenv("DNNATE_HOME", "~nouser/x")
    assert Store().list_runs() == []


@pytest.mark.parametrize("option", ["--port", "--workers"])
def test_dashboard_options_work_without_its_command(capsys, option):
    assert main([option, "0"]) == 2
    assert f"{option[2:]} must be" in capsys.readouterr().err

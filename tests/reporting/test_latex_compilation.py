"""Exported tables in a real TeX engine. Without pdflatex these tests skip, unless DNNATE_NEED_LATEX is set."""

import os
import shlex
import shutil
import subprocess
from itertools import batched

import pandas as pd
import pytest

from dnnate_core.cli import main
from dnnate_core.reporting.output import format_frame


@pytest.fixture
def compile_latex(tmp_path):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("DNNATE_NEED_LATEX") else pytest.skip)("pdflatex is not on the PATH")

    def run_pdflatex(body):
        source = "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + body + "\\end{document}\n"
        (tmp_path / "table.tex").write_text(source, encoding="utf-8")
        # A draft runs all of TeX, but does not generate the bitmap fonts that a small installation lacks.
        command = ["pdflatex", "-draftmode", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "table"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace", check=False)

    return run_pdflatex


def test_latex_of_every_study_command_compiles(compile_latex, capsys):
    for line in ("simulate --architecture 1 --architecture 2", "tables", "runs", "export --summary"):
        assert main([*shlex.split(line), "--format", "latex"]) == 0
    body = capsys.readouterr().out
    process = compile_latex(body)
    assert body.count(r"\begin{tabular}") >= 7
    assert process.returncode == 0, process.stdout[-1000:]


def test_latex_of_any_text_compiles_and_runs_no_command(compile_latex):
    characters = [*map(chr, range(0x500)), *map(chr, range(0x2000, 0x2300)), *"日本語😀\ufeff"]
    commands = [r"\typeout{EXECUTED}", r"^^5ctypeout{EXECUTED}", "a\r\n\nb", "[1cm]", "*", r"\fi\end{tabular}", "%"]
    frame = pd.DataFrame({"#_&": [*map("".join, batched(characters, 40, strict=False)), *commands], "n": 1})
    process = compile_latex(format_frame(frame, "latex"))
    assert process.returncode == 0, process.stdout[-1000:]
    assert "\nEXECUTED" not in process.stdout


def test_latex_check_rejects_unescaped_text(compile_latex):
    assert compile_latex("日本語\n").returncode != 0

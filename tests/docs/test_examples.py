"""The examples of the README and of docs/. Each page runs from top to bottom in its own directory.

- A fenced block whose first line is a comment with a file name, such as `# design.toml`, is saved as that file.
- The other `python` blocks of a page share one namespace.
- A line of any other fenced block, or an indented line, is run if it starts with `dnnate`. A prompt `$ ` is ignored.
- `customers.csv` is the example table, `new_customers.csv` has its covariates only, and `KEY` is the latest run's key.
- Counts of replications are reduced to 2. Nothing else is changed.
"""

import re
import sys
from pathlib import Path

import pytest

from dnnate_core.simulation.store import Store

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"^```(?P<language>\w*)\n(?P<code>.*?)^```|^    (?P<command>dnnate [^\n]*)", re.MULTILINE | re.DOTALL
)
COMMAND = re.compile(r"^(?:\$ )?(dnnate(?: .*)?)$", re.MULTILINE)
REPLICATION_COUNT = re.compile(r"((?:replications|check.coverage)[= ])\d[\d_]*")


def list_blocks(page):
    text = REPLICATION_COUNT.sub(r"\g<1>2", page.read_text(encoding="utf-8"))
    return [(match["language"], match["code"] or match["command"]) for match in BLOCK.finditer(text)]


@pytest.mark.parametrize("page", list(filter(list_blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, run_command, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {}
    for language, code in list_blocks(page):
        if header := re.match(r"# ((\w+)\.\w+)\n", code):
            Path(header[1]).write_text(code, encoding="utf-8")
            monkeypatch.delitem(sys.modules, header[2], raising=False)
            sys.path_importer_cache.clear()
        elif language == "python":
            exec(code, namespace)
        else:
            for line in COMMAND.findall(code.replace("\\\n", " ")):
                run_command(line)
    assert "replications failed" not in capsys.readouterr().err
    assert not any(run.failed_count for run in Store().list_runs())


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_documented_scripts_exist(page):
    for module in re.findall(r"python -m ((?:benchmarks|scripts)\.\w+)", page.read_text(encoding="utf-8")):
        assert '__name__ == "__main__"' in (ROOT / f"{module.replace('.', '/')}.py").read_text(encoding="utf-8")

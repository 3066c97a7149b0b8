NEEDED := python$(shell cat .python-version)
PYTHON ?= $(NEEDED)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test lint benchmark

run: $(VENV)/installed
	$(BIN)/dnnate

test: $(VENV)/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports
	$(BIN)/mypy

benchmark: $(VENV)/installed-dev
	$(BIN)/python -m benchmarks.features

$(VENV)/installed: requirements.txt pyproject.toml .python-version
	@command -v $(PYTHON) >/dev/null || { echo "dnnate needs $(PYTHON), the newest that TensorFlow supports. See README.md." >&2; exit 1; }
	@test ! -e $(VENV)/pyvenv.cfg || test -e $(BIN)/$(NEEDED) || { echo "$(VENV) was not made by $(NEEDED). Remove it and run make again." >&2; exit 1; }
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements.txt --editable .
	touch $@

$(VENV)/installed-dev: requirements-dev.txt $(VENV)/installed
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	touch $@

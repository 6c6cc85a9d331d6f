# The version in .python-version if it is installed, since the embeddings extra needs it; else any later one.
WANTED := python$(shell cat .python-version)
PYTHON ?= $(shell $(WANTED) -c '' 2>/dev/null && echo $(WANTED) || echo python3)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: run test check browser

run: $(VENV)/.installed
	$(BIN)/planner serve $(ARGS)

test: $(VENV)/.installed-dev browser
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile $(ARGS)

check: export PLANNER_HOME = $(VENV)/home
check: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/planner makemigrations --check --dry-run

# The page tests use the Chromium on PATH, or else Playwright's own.
browser: $(VENV)/.installed-dev
	@command -v chromium >/dev/null || $(BIN)/playwright install chromium

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 14) and "Planner needs Python 3.14 or later: make PYTHON=/path/to/python")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.installed-dev: requirements-dev.txt $(VENV)/.installed
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	touch $@

PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test test-full lint lock

install: .venv/installed

.venv/installed: pyproject.toml requirements.lock .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/oncotune demo

test: install
	$(BIN)/pytest

test-full: install
	$(BIN)/pytest -m full

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Records the versions in .venv. Upgrade there first, and run the tests.
lock:
	$(BIN)/pip freeze --exclude-editable > requirements.lock

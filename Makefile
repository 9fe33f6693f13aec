PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin

.PHONY: install demo test test-full lint lock

install: .venv/installed

# Without compat, a script beside this folder would import the folder in place of the package.
.venv/installed: pyproject.toml requirements.lock .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable '.[dev]' \
		--config-settings editable_mode=compat
	touch $@

demo: install
	$(BIN)/oncotune demo

test: install
	$(BIN)/pytest

# What only a test cluster's nodes get: Ray's Jobs API, and an S3 server.
.venv/tools/installed: .venv/installed
	rm -rf $(@D)
	micromamba create --quiet --yes --prefix $(CURDIR)/$(@D) --channel conda-forge seaweedfs
	$(BIN)/pip install --quiet --no-compile --constraint requirements.lock --target $(@D)/jobs 'ray[default]'
	touch $@

test-full: .venv/tools/installed
	$(BIN)/pytest -m full

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Records the versions in .venv. Upgrade there first, and run the tests.
lock:
	$(BIN)/pip freeze --exclude-editable > requirements.lock

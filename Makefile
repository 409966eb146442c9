PYTHON ?= python$(shell cat .python-version)
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-all lint bench papers

demo: $(VENV)/.installed-plot
	$(BIN)/covey demo

test: lint
	$(BIN)/pytest -m "not slow" --numprocesses 2 --dist loadfile

test-all: lint $(VENV)/.installed-dev-all
	$(BIN)/pytest --cov

lint: $(VENV)/.installed-dev node_modules
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	npm run --silent check

# Needs a quiet machine. Rewrites the tables in docs/performance.md.
bench: $(VENV)/.installed-bench $(VENV)/hdbscan-rs/.installed
	HDBSCAN_RS_PYTHON=$(abspath $(VENV))/hdbscan-rs/bin/python $(BIN)/python -m benchmarks $(TABLES)

# This peer has no wheel for a newer Python.
$(VENV)/hdbscan-rs/.installed: | $(BIN)/python
	python3.13 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet hdbscan-rs numpy
	touch $@

# Redoes the papers' experiments and rewrites their docs pages. Needs the data in $COVEY_DATA.
papers: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks hdbscan-paper crowd-quality kdvr-paper kdvr-quality

node_modules: package.json
	npm install --no-audit --no-fund
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@

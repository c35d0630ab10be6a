PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup chronos demo test lint revisions api

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

chronos: .venv/.chronos

.venv/.chronos: .venv/.installed
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[chronos]'
	touch $@

demo: setup
	$(BIN)/timesurl run --suite demo

test: setup
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow

revisions: setup
	$(BIN)/python -m timesurl.bench.renew $(ARGS)

api: setup
	$(BIN)/python -m docs.api_page

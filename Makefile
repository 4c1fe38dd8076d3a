PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: demo test lint benchmark

demo: .venv/installed
	$(BIN)/pytfjs predict examples/digits examples/seven.png

test: .venv/installed-test
	$(BIN)/python -m pytest -q -n auto

lint: .venv/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed
	$(BIN)/python benchmarks/compare.py $(OPTIONS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --disable-pip-version-check -e .
	touch $@

.venv/installed-%: .venv/installed
	$(BIN)/python -m pip install -q --disable-pip-version-check -e ".[$*]"
	touch $@

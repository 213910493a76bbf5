# Each target sets up what it needs in $(VENV).
PYTHON ?= python3
VENV ?= .venv
SITE ?= site
BIN := $(VENV)/bin
INSTALL ?= $(BIN)/pip install -q

.PHONY: demo test lint docs figures check-package test-oldest

demo: $(VENV)/base
	$(BIN)/fdsel fit datasets/tecator.csv --target fat --out fdsel-demo

test: $(VENV)/test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist worksteal

lint: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/dev
	$(BIN)/mkdocs build --strict --site-dir $(SITE)

# The tutorials' figures, for the manual.
figures: $(VENV)/test
	cd docs/figures && for script in ../../tutorials/*.py; do \
		MPLBACKEND=Agg $(abspath $(BIN))/python $$script || exit 1; done

check-package: $(VENV)/dev
	bash .ci/check-package $(abspath $(BIN))/python

# The tests on the lowest versions that pyproject.toml allows.
# The checks of scikit-learn 1.6 cannot be imported without SCIPY_ARRAY_API.
test-oldest: $(BIN)/python
	$(BIN)/pip install -q uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(VENV)/oldest
	$(BIN)/uv pip install -q --python $(VENV)/oldest --resolution lowest-direct -e ".[test]"
	SCIPY_ARRAY_API=1 $(VENV)/oldest/bin/pytest -q -n auto --maxprocesses 4 --dist worksteal

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base: pyproject.toml | $(BIN)/python
	$(INSTALL) -e .
	touch $@

$(VENV)/test: pyproject.toml | $(BIN)/python
	$(INSTALL) -e ".[test]"
	touch $(VENV)/base $@

$(VENV)/dev: pyproject.toml | $(BIN)/python
	$(INSTALL) -e ".[dev]"
	touch $(VENV)/base $(VENV)/test $@

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: lab test lint bench soak pictures

lab: $(VENV)/installed-lab
	$(BIN)/jupyter lab notebooks/01-tour.ipynb $(ARGS)

test: $(VENV)/installed
	$(BIN)/pytest -n auto --dist worksteal $(ARGS)

lint: $(VENV)/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

bench: $(VENV)/installed
	$(BIN)/python -m pip install --quiet --editable ".[bench]"
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(VENV)/installed
	$(BIN)/python tests/soak.py $(ARGS)

pictures: $(VENV)/installed
	PYTHONPATH=tests $(BIN)/python docs/make_pictures.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-lab: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[lab]"
	touch $@

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[lab,meaning,parquet,test,lint]"
	touch $@ $(VENV)/installed-lab

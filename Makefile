PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint bench

demo: $(VENV)/.base
	$(BIN)/conbrio demo

test: $(VENV)/.dev
	$(BIN)/pytest -q

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/belief.py $(if $(IMAGES),--images $(IMAGES))
	$(BIN)/python benchmarks/annealing.py $(if $(PROBLEMS),--problems $(PROBLEMS))
	$(BIN)/mpiexec -n 2 $(BIN)/python benchmarks/ranks.py
	$(BIN)/python benchmarks/perceptrons.py $(if $(IMAGES),--images $(IMAGES)) $(if $(TABLES),--thyroid $(TABLES)/thyroid.train)
	$(BIN)/mpiexec -n 2 $(BIN)/python benchmarks/perceptron_ranks.py
	$(BIN)/python benchmarks/cellular.py
	$(BIN)/python benchmarks/basic.py

$(VENV)/.base: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(INSTALL) ".[$*]"
	touch $@

# uv finds or fetches the Python that .python-version names. Where there is no uv, python3 installs one into .uv.
PYTHON ?= python3
VENV ?= .venv
UV ?= $(or $(shell command -v uv),.uv/bin/uv)
BIN = $(VENV)/bin
INSTALL = $(UV) pip install --quiet --python $(VENV) --constraint constraints.txt --editable
PYTEST = $(BIN)/pytest -q --numprocesses 2 --dist worksteal
DEVICE ?= cuda

.PHONY: demo test test-all test-gpu lint bench

demo: $(VENV)/.base
	$(BIN)/conbrio demo

test: $(VENV)/.dev
	$(PYTEST) -m "not heavy"

test-all: $(VENV)/.dev
	$(PYTEST)

# It installs nothing, for a GPU's machine has its own PyTorch. DEVICE=torch-cpu is a small dry run.
test-gpu: export PYTHONPATH := $(CURDIR)/src$(if $(PYTHONPATH),:$(PYTHONPATH))
test-gpu: export NUMBA_CACHE_DIR ?= $(CURDIR)/.pytest_cache/numba
test-gpu:
	$(PYTHON) -m pytest -q tests/gpu -k $(DEVICE)
	$(PYTHON) benchmarks/gpu.py --device $(DEVICE) $(if $(MNIST),--mnist $(MNIST))

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.bench
	$(BIN)/python benchmarks/headline.py $(if $(IMAGES),--images $(IMAGES)) $(if $(PROBLEMS),--problems $(PROBLEMS))

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv

$(VENV)/.base: .python-version pyproject.toml constraints.txt | $(filter .uv/bin/uv,$(UV))
	$(UV) venv --quiet --clear $(VENV)
	$(INSTALL) .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: $(VENV)/.base
	$(INSTALL) ".[$*]"
	touch $@

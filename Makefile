PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check -c constraints.txt -e
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

.PHONY: demo test test-all test-newest lint bench calibrate cure grpo setup

demo: .venv/.local
	$(BIN)/python examples/demo.py

# Collecting these two would import torch, where it is installed.
test: .venv/.dev
	$(PYTEST) -m "not slow" --ignore tests/training/test_training_runs.py --ignore tests/training/test_training_smoke.py

test-all: test .venv/.train
	$(PYTEST) -m slow

# The tests that lean on Inspect's behaviour, on its newest release. That goes beside the pinned one.
test-newest: .venv/.dev
	$(BIN)/python -m pip install --disable-pip-version-check --quiet --no-deps --upgrade --target .venv/newest inspect-ai
	PYTHONPATH=$(CURDIR)/.venv/newest $(PYTEST) -m "not slow" tests/asking tests/suite/test_paying_once.py \
		tests/solvers/test_reflect.py tests/core/test_paths.py tests/test_released.py

lint: .venv/.dev
	$(BIN)/ruff check .
	@# Two preview rules: a file opened with no encoding, and an import of a private name.
	$(BIN)/ruff check --preview --select PLW1514,PLC2701 .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m tests.benchmarks $(ONLY)

calibrate: .venv/.dev
	$(BIN)/python -m tests.calibration $(ONLY)

cure: .venv/.train
	$(BIN)/python -m tests.proofs.cure

grpo: .venv/.train
	$(BIN)/python -m tests.proofs.grpo

setup: .venv/.dev .venv/.local .venv/.train

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Two pips must not write to one environment at once.
.NOTPARALLEL:

.venv/.local .venv/.train: TORCH := torch==2.13.0

# One stamp per extra, so that each command installs only what it needs, and only once.
.venv/.dev .venv/.local .venv/.train: .venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[$*]' $(TORCH)
	touch $@

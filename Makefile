PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run test bench-setup

run: .venv/installed
	exec $(BIN)/reins serve $(ARGS)

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder

# FlappyBird asks for pygame, whose files would overwrite those of Gymnasium's pygame-ce.
bench-setup: .venv/installed-bench
	$(BIN)/python -m pip install --quiet --no-deps flappy-bird-gymnasium==0.4.0

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv; the first time takes a few minutes."
	$(INSTALL) .
	touch $@

.venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	touch $@

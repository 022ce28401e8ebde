PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt

.PHONY: run test bench-setup

run: .venv/installed
	exec $(BIN)/reins serve $(ARGS)

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m compileall -q api cli client core migrations worker
	$(BIN)/pytest --numprocesses 4 --dist loadgroup --no-loadscope-reorder

# FlappyBird asks for pygame, whose files would overwrite those of Gymnasium's pygame-ce.
bench-setup: .venv/installed-bench
	$(PIP) --no-deps flappy-bird-gymnasium

.venv/pyvenv.cfg: .python-version
	$(PYTHON) -m venv --clear .venv

# Box2D has no wheel. Where it cannot be compiled, only its tasks are missing.
.venv/installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	@echo "Installing into .venv; the first time takes a few minutes."
	$(PIP) --editable . setuptools swig
	-PATH="$(CURDIR)/$(BIN):$$PATH" $(PIP) --no-build-isolation box2d-py
	touch $@

.venv/installed-%: .venv/installed
	$(PIP) --editable '.[$*]'
	touch $@

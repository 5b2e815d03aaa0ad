PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: setup demo test test-all lint lock wheels

setup: $(READY)

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --requirement requirements.txt
# tf_keras asks for the distribution `tensorflow`, which would overwrite `tensorflow-cpu`.
	$(BIN)/python -m pip install --quiet --no-deps tf_keras==2.22.0 --editable .
	$(BIN)/python -m compileall -q pipelines
	touch $@

demo: $(READY)
	$(BIN)/python run.py model=avod target=ir_myriad

test: $(READY)
	$(BIN)/python -m pytest -n 2 --dist worksteal

# Every test, and so every corpus case on every target.
test-all: $(READY)
	$(BIN)/python -m pytest -n 2 --dist worksteal -m ""

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# tfzoo's wheel and the runtime's. Building them needs none of their dependencies.
wheels:
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip wheel --quiet --no-deps --wheel-dir dist . ./pipelines

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header \
		--no-annotate pyproject.toml --output-file requirements.txt

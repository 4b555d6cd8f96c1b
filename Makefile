PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: build test lint demo

build: $(VENV)/.built

test: build
	$(BIN)/pytest -q -n auto

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

demo: build
	$(BIN)/python examples/demo.py demo-output

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/.installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(VENV) --compile-bytecode -r pyproject.toml --group dev
	touch $@

# Without build isolation, only the kernels that changed are compiled again.
$(VENV)/.built: $(VENV)/.installed CMakeLists.txt $(shell find ext -type f)
	$(BIN)/uv pip install --quiet --python $(VENV) --no-build-isolation --no-deps --reinstall -e .
	touch $@

PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Without bytecode, each process takes three times as long to start.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build test lint generate docs demo bench cross sanitize faults fuzz

build: $(VENV)/.built

test: build
	$(BIN)/pytest -q -n auto --dist worksteal

lint: build
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

generate: build
	$(BIN)/python scripts/write_stubs.py
	$(BIN)/python scripts/write_reference.py

docs: build
	$(BIN)/mkdocs build --strict

# A failure, a kill and a pause past the lease at every operation of a commit. `test` takes a sample.
faults: build
	EVERY_FAULT=1 $(BIN)/pytest -q -n auto tests/files/test_commit_faults.py

demo: build
	$(BIN)/python examples/demo.py demo-output

# The peers have their own environment, because Daft would hold back our pyarrow.
bench: build
	$(if $(CORPUS),,$(error Name a Parquet file with a column `text`: make bench CORPUS=FILE))
	$(BIN)/uv venv --quiet --allow-existing --python $(VENV) build/peers
	$(BIN)/uv pip install --quiet --python build/peers --group bench
	$(BIN)/python -m benchmarks "$(CORPUS)" --peers build/peers/bin/python $(OPTIONS)

# Needs Debian's qemu-user, and its crossbuild-essential-amd64 or crossbuild-essential-arm64.
cross: build
	checks/cross.sh $(VENV)

# Needs GCC on Linux. Python and Arrow are made to use malloc, which the sanitizer watches.
# xxHash goes without its vector code, which loads unaligned data on purpose.
TESTS ?= tests/test_digests.py tests/text tests/methods tests/memory tests/engine/test_bit_packing.py
sanitize:
	CFLAGS="-O1 -fsanitize=address,undefined -fno-sanitize-recover=all -DXXH_VECTOR=0" SKBUILD_CMAKE_DEFINE=BOUNDSCHECK=ON \
		SKBUILD_CMAKE_BUILD_TYPE=Debug SKBUILD_BUILD_DIR=build/sanitize/kernels \
		$(MAKE) build VENV=build/sanitize/venv
	LD_PRELOAD="$$(cc -print-file-name=libasan.so) libstdc++.so.6" ASAN_OPTIONS=detect_leaks=0 \
		PYTHONMALLOC=malloc ARROW_DEFAULT_MEMORY_POOL=system HYPOTHESIS_PROFILE=long \
		build/sanitize/venv/bin/pytest -q --capture=sys $(TESTS)

# Needs Debian's clang and libclang-rt-dev. The fuzzer is guided by the kernels and by the Python.
FUZZ_SECONDS ?= 60
DAMAGED_FILES ?= 3000
FUZZ_TARGETS ?= scanner jsonl field csv_rows csv lines wet url index manifest records
FUZZ_PYTHON := build/fuzz/venv/bin/python
fuzz: build
	CC=clang CFLAGS="-O1 -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -DXXH_VECTOR=0" \
		SKBUILD_CMAKE_DEFINE=BOUNDSCHECK=ON SKBUILD_CMAKE_BUILD_TYPE=Debug SKBUILD_BUILD_DIR=build/fuzz/kernels \
		$(MAKE) build VENV=build/fuzz/venv
	$(BIN)/uv pip install --quiet --python $(FUZZ_PYTHON) --group fuzz
	for target in $(FUZZ_TARGETS); do \
		LD_PRELOAD="$$($(FUZZ_PYTHON) -c 'import atheris; print(atheris.path())')/asan_with_fuzzer.so libstdc++.so.6" \
		ASAN_OPTIONS=detect_leaks=0 PYTHONMALLOC=malloc ARROW_DEFAULT_MEMORY_POOL=system \
		$(FUZZ_PYTHON) checks/fuzz_parsers.py $$target build/fuzz/$$target -max_total_time=$(FUZZ_SECONDS) || exit 1; \
	done
	$(BIN)/python checks/fuzz_parquet.py $(DAMAGED_FILES)

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet uv

$(VENV)/.installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(VENV) -r pyproject.toml --group dev
	touch $@

# Without build isolation, only the kernels that changed are compiled again.
$(VENV)/.built: $(VENV)/.installed CMakeLists.txt $(shell find ext -type f ! -name '*.pyc')
	$(BIN)/uv pip install --quiet --python $(VENV) --no-build-isolation --no-deps --reinstall -e .
	touch $@

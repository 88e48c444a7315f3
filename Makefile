PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt

# The tests start hundreds of processes, each of which would compile the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-deep lint bench proto constraints

demo: .venv/.installed
	$(BIN)/meshdex demo

# Three workers keep two cores busy while tests wait for servers. Threads of BLAS would only spin.
test: .venv/.installed-dev
	scripts/install_test_programs.sh
	$(BIN)/meshdex warm-up
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 3 --dist worksteal $(PYTEST_ARGS)

# Downloads the model of the method `deep`.
test-deep: .venv/.installed-deep
	scripts/install_test_programs.sh
	$(BIN)/pytest -m deep

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

bench: .venv/.installed-bench
	scripts/install_test_programs.sh --benchmarks
	$(BIN)/python -m benchmarks $(BENCH_ARGS)

proto: .venv/.installed-dev
	$(BIN)/python -m grpc_tools.protoc -Iproto --python_out=services proto/meshdex/v1/*.proto

# Needs uv. Existing pins stay, unless you delete them.
constraints:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.14 --quiet \
		--no-header --no-annotate --output-file constraints.txt

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch $@ .venv/.installed

# Peers that only the benchmarks need: Open3D, and the packages on which release 0.1.0 runs.
.venv/.installed-bench: .venv/.installed-dev
	$(INSTALL) open3d==0.20.0 cascadio==0.1.1 fastapi==0.170.9 watchfiles==1.3.0
	touch $@

.venv/.installed-deep: .venv/.installed-dev
	$(INSTALL) --editable '.[deep]'
	touch $@

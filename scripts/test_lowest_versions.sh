#!/bin/sh
# Runs the tests with each direct dependency at the lowest version that pyproject.toml allows.
# The test tools are current. Needs uv, and the programs that `make test` installs. Arguments go
# to pytest.
set -eu
cd "$(dirname "$0")/.."
venv=${LOWEST_VENV:-.venv/lowest}

uv venv --quiet --allow-existing --python 3.14 "$venv"
uv pip compile pyproject.toml --quiet --python "$venv" --extra all --resolution lowest-direct \
    --only-binary :all: >"$venv/lowest.txt"
uv pip install --quiet --python "$venv" --constraint "$venv/lowest.txt" --editable '.[all,dev]'

unset PYTHONDONTWRITEBYTECODE
export OMP_NUM_THREADS=1
"$venv/bin/pytest" "$@"

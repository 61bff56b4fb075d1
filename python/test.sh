#!/usr/bin/env bash
# Builds the Python package in an environment of its own, under target/, and tests it.
#
#   python/test.sh [PYTEST ARGUMENTS]
#   python/test.sh lint      ruff on all Python in the repository, and mypy on the package
set -euo pipefail
cd "$(dirname "$0")/.."

environment="$PWD/target/python"
if ! cmp -s python/requirements-dev.txt "$environment/installed.txt"; then
    "${PYTHON:-python3}" -m venv --clear "$environment"
    "$environment/bin/python" -m pip install --quiet --disable-pip-version-check \
        --requirement python/requirements-dev.txt
    cp python/requirements-dev.txt "$environment/installed.txt"
fi
export VIRTUAL_ENV="$environment" PATH="$environment/bin:$PATH"
unset CONDA_PREFIX

if [[ "${1:-}" == lint ]]; then
    python -m ruff check .
    python -m ruff format --check .
    cd python
    exec python -m mypy
fi

cd python
maturin develop --release --quiet
exec python -m pytest "$@"

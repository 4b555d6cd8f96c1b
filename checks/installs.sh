#!/usr/bin/env bash
# Installs the last commit in clean environments outside the checkout, and runs the main job in each.
# The first Python gets a wheel with the oldest dependencies that pyproject.toml allows. The others
# take turns at a source distribution and a git URL.
#
#     checks/installs.sh python3.11 python3.12 python3.13
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv=$root/.venv/bin/uv
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
git clone --quiet "$root" source
"$uv" build --quiet --sdist --out-dir dist source

count=0
for python in "$@"; do
    "$uv" venv --quiet --clear --python "$python" env
    if ((count == 0)); then
        kind="wheel, oldest dependencies"
        "$uv" build --quiet --wheel --python env --out-dir dist dist/*.tar.gz
        "$uv" pip install --quiet --python env --resolution lowest-direct -r source/pyproject.toml
        "$uv" pip install --quiet --python env dist/*.whl
    elif ((count % 2)); then
        kind="source distribution"
        "$uv" pip install --quiet --python env dist/*.tar.gz
    else
        kind="git URL"
        "$uv" pip install --quiet --python env "git+file://$work/source"
    fi
    count=$((count + 1))

    env/bin/python source/examples/demo.py demo >/dev/null
    for method in minhash sentences; do
        for where in --threads --workers; do
            env/bin/daskdedup $method demo/docstrings -o "out$where" $where 2 --overwrite --quiet \
                --report report.html
        done
        diff -r out--threads out--workers
    done
    env/bin/python - "$kind" <<'PYTHON'
import platform, sys
from importlib.metadata import version
from importlib.util import find_spec

assert not find_spec("datatrove")
versions = (f"{name} {version(name)}" for name in ("dask", "pandas", "pyarrow", "spacy"))
print(f"Passed: {sys.argv[1]}, Python {platform.python_version()}", *versions, sep=", ")
PYTHON
done

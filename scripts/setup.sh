# Sourced by the other scripts: makes .venv, installs the extras in $1 and compiles the games.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

[ -x .venv/bin/python ] || "${PYTHON:-python3}" -m venv .venv
export PATH="$PWD/.venv/bin:$PATH"

installed=".venv/installed-$1"
if [ ! -e "$installed" ] || [ pyproject.toml -nt "$installed" ]; then
    echo "Installing ocean-envs[$1] into .venv ..."
    python -m pip install --quiet --constraint constraints.txt \
        "setuptools>=77" "Cython>=3.1" wheel numpy gymnasium
    python -m pip install --quiet --constraint constraints.txt --no-build-isolation --editable ".[$1]"
    # stockpyl brings this, and it makes every Python that starts import Sphinx.
    rm -f .venv/lib/*/site-packages/_sphinx_jinja2_compat.pth
    touch "$installed"
else
    python setup.py --quiet build_ext --inplace
fi

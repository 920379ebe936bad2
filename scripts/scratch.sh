# Sourced by the checks that install Ocean outside the checkout.
set -euo pipefail
checkout="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"
python="${PYTHON:-python3}"
failures=0
unset PYTHONPATH VIRTUAL_ENV

# Enters a folder that is removed at exit, with the last commit in source/ and with uv and build.
enter_scratch() {
    [ -z "$(git -C "$checkout" status --porcelain)" ] || echo "Uncommitted changes are left out."
    scratch="$(mktemp -d)"
    trap 'rm -rf "$scratch"' EXIT
    cd "$scratch"
    git clone --quiet --config advice.detachedHead=false "$checkout" source
    "$python" -m venv tools
    tools/bin/python -m pip install --quiet uv build
    # Otherwise every run would leave its own wheels of Ocean in the user's caches.
    export PIP_CACHE_DIR="$scratch/pip-cache" UV_CACHE_DIR="$scratch/uv-cache"
}

# Prints the path of a Python that is given by a command or a path, or stops.
interpreter() {
    "$1" -c 'import sys; print(sys.executable)' 2>/dev/null ||
        { printf '%s\n' "$1 is not a Python that runs. Give its path." "$usage" >&2 && exit 2; }
}

uv() {
    "$scratch/tools/bin/uv" "$@"
}

# Runs a function in an empty folder, and goes on after a failure so that one run shows them all.
check() {
    echo "== $*"
    rm -rf work
    mkdir work
    set +e # as a condition, the subshell would ignore its own `set -e`
    (
        set -e
        cd work
        "$@"
    )
    local status=$?
    set -e
    if [ $status -eq 0 ]; then
        echo "== passed: $*"
    else
        echo "== FAILED: $*"
        failures=$((failures + 1))
    fi
}

finish() {
    echo "$failures failed."
    [ $failures -eq 0 ]
}

#!/usr/bin/env bash
# Sets everything up, then runs the linters and the tests. Arguments go to pytest.

# Most of what is installed is never imported. Python compiles the rest on first use, and keeps it.
unset PYTHONDONTWRITEBYTECODE
PIP_COMPILE=0 source "$(dirname "$0")/setup.sh" dev
scripts/lint.sh
pytest --quiet --numprocesses 2 --dist worksteal "$@"

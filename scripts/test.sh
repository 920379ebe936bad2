#!/usr/bin/env bash
# Sets everything up, then runs the linters and the tests. Arguments go to pytest.
source "$(dirname "$0")/setup.sh" dev
scripts/lint.sh
pytest --quiet --numprocesses 2 "$@"

#!/usr/bin/env bash
# Runs the rule tests, the twins and the fuzzers in a build with bounds checks, AddressSanitizer
# and UBSan. It needs Linux, gcc and the .venv of scripts/test.sh. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
python="$PWD/.venv/bin/python"

# A copy, so that the checkout keeps its fast build. Unchanged files are not compiled again.
mkdir -p build/sanitized
git ls-files --cached --others --exclude-standard | tar -c -T - | tar -x -C build/sanitized
cd build/sanitized
OCEAN_SANITIZE=1 "$python" setup.py --quiet build_ext --inplace

# Python itself is not built with the sanitizer, so its runtime has to be loaded first, and what
# Python keeps until exit would count as leaks. benchmarks/soak.py looks for those instead.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)"
export LD_PRELOAD ASAN_OPTIONS=detect_leaks=0 UBSAN_OPTIONS=print_stacktrace=1
export OCEAN_EXAMPLES="${OCEAN_EXAMPLES:-100}"
[ $# -gt 0 ] || set -- tests/test_never_crash.py tests/test_{threads,spaces,turns,worlds,columns}.py \
    tests/onefile/test_lanes.py tests/games
exec "$python" -m pytest --quiet --capture=sys "$@"

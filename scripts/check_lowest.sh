#!/usr/bin/env bash
# Installs the last commit with the lowest versions that pyproject.toml allows, on the oldest Python
# or on $PYTHON, and tests it. Any further words go to pytest, to select tests.
#   --resolve       stops before anything is installed
#   --keep FOLDER   works there, so that the next run installs and compiles only what has changed
usage="usage: $0 [--resolve] [--keep FOLDER] [PYTEST ARGUMENTS]"
PYTHON="${PYTHON:-python3.10}"
source "$(dirname "$0")/scratch.sh"

only_resolve="" keep=""
while [ $# -gt 0 ]; do
    case $1 in
        --resolve) only_resolve=yes && shift ;;
        --keep) keep="$(mkdir -p "${2:?$usage}" && cd "$2" && pwd)" && shift 2 ;;
        -h | --help) echo "$usage" && exit ;;
        *) break ;;
    esac
done
[ $# -gt 0 ] || set -- -m "not install"
python="$(interpreter "$python")"

enter_scratch
cd "${keep:-.}"
compile=(uv pip compile --quiet --python "$python" --no-annotate --no-header)
project="$scratch/source/pyproject.toml"
sed -n 's/^requires = \[\(.*\)\]$/\1/p' "$project" | tr -d '" ' | tr , '\n' >build.txt

# Ray has no wheels for Python 3.10. The development tools are taken at their newest.
extras=(play train sweep wandb datasets data sb3)
for extra in "${extras[@]}" dev; do
    "${compile[@]}" --extra "$extra" "$project" >/dev/null
    echo "[$extra] resolves."
done
"${compile[@]}" --resolution lowest-direct --only-binary :all: "${extras[@]/#/--extra=}" \
    "$project" build.txt >lowest.txt
"${compile[@]}" --extra dev --constraint lowest.txt "$project" >all.txt
# A bound that another package overrules is never tested, so it must be raised.
"$scratch/tools/bin/python" - "$project" lowest.txt <<'END'
import re, sys
from packaging.version import Version

project, lowest = (open(name).read().lower() for name in sys.argv[1:])
pins = dict(re.findall(r"^([\w-]+)==(\S+)", lowest, re.M))
bounds = dict(re.findall(r'"([\w-]+)(?:\[.*?\])?>=([\d.]+)', project.partition("\ndev = ")[0]))
found = {name: pins[name] for name in bounds if name in pins}
print(*(f"{name}=={version}" for name, version in found.items()))
if higher := [n for n in found if Version(found[n]).release[:2] > (*Version(bounds[n]).release, 0)[:2]]:
    sys.exit(f"These cannot be installed at their lower bounds: {', '.join(higher)}")
END
[ -z "$only_resolve" ] || exit 0

[ -d tree ] || git init --quiet tree
git -C tree fetch --quiet "$scratch/source" HEAD
git -C tree checkout --quiet --force --detach FETCH_HEAD
[ -d env ] || uv venv --quiet --seed --python "$python" env
uv pip install --quiet --python env/bin/python -r all.txt
export PATH="$PWD/env/bin:$PATH"
cd tree
if [ -x ../env/bin/ocean ]; then
    python setup.py --quiet build_ext --inplace
else
    uv pip install --quiet --python ../env/bin/python --no-build-isolation --no-deps --editable .
fi
python -m pytest --quiet "$@"

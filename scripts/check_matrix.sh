#!/usr/bin/env bash
# Builds the last commit for each interpreter, set of dependencies and compiler, and checks that
# every game plays its golden trajectories there.
usage="usage: $0 [PYTHON ...] [oldest] [newest] [gcc] [clang]    (default: all of each kind)"
source "$(dirname "$0")/scratch.sh"

names=() ages="" compilers=""
for word; do
    case $word in
        oldest | newest) ages+=" $word" ;;
        gcc | clang) compilers+=" $word" ;;
        -*) echo "$usage" >&2 && exit 2 ;;
        *) names+=("$word") ;;
    esac
done
[ ${#names[@]} -gt 0 ] || names=(python3.10 python3.11 python3.12 python3.13)

# A missing part stops the run at once: a matrix with silent holes would prove too little.
interpreters=()
for name in "${names[@]}"; do
    if ! path="$("$name" -c 'import sys; print(sys.executable)' 2>/dev/null)"; then
        printf '%s\n' "$name is not a Python that runs. Give its path." "$usage" >&2
        exit 2
    fi
    interpreters+=("$path")
done
compilers="${compilers:-gcc clang}"
for compiler in $compilers; do
    command -v "$compiler" >/dev/null || { echo "$compiler is not installed." >&2 && exit 2; }
done

play_goldens() {
    local resolution=highest install=(uv pip install --quiet --python env/bin/python)
    [ "$2" = newest ] || resolution=lowest-direct
    git clone --quiet --config advice.detachedHead=false "$scratch/source" tree
    uv venv --quiet --python "$1" env
    sed -n 's/^requires = \[\(.*\)\]$/\1/p' tree/pyproject.toml | tr -d '" ' | tr , '\n' >build.txt
    "${install[@]}" --resolution $resolution --only-binary :all: -r tree/pyproject.toml -r build.txt
    "${install[@]}" pytest hypothesis
    CC="$3" "${install[@]}" --no-build-isolation --no-deps ./tree
    uv pip freeze --quiet --python env/bin/python |
        grep -iE '^(numpy|gymnasium|pettingzoo|cython|setuptools)==' | xargs
    rm -r tree/ocean_envs tree/renderers # so the tests can import only what was installed
    cd tree
    ../env/bin/python -m pytest --quiet -m golden tests/games
    ../env/bin/python scripts/check_games.py
}

enter_scratch
for interpreter in "${interpreters[@]}"; do
    for age in ${ages:-oldest newest}; do
        for compiler in $compilers; do
            check play_goldens "$interpreter" "$age" "$compiler"
        done
    done
done
finish

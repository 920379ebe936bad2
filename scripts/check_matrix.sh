#!/usr/bin/env bash
# Builds the last commit for each interpreter and compiler, and checks that every game plays its
# golden trajectories there. check_lowest.sh tries the oldest dependencies.
usage="usage: $0 [PYTHON ...] [gcc] [clang]    (default: all of each kind)"
source "$(dirname "$0")/scratch.sh"

names=() compilers=""
for word; do
    case $word in
        gcc | clang) compilers+=" $word" ;;
        -*) echo "$usage" >&2 && exit 2 ;;
        *) names+=("$word") ;;
    esac
done
[ ${#names[@]} -gt 0 ] || names=(python3.10 python3.11 python3.12 python3.13)

# A missing part stops the run at once: a matrix with silent holes would prove too little.
interpreters=()
for name in "${names[@]}"; do
    interpreters+=("$(interpreter "$name")")
done
compilers="${compilers:-gcc clang}"
for compiler in $compilers; do
    command -v "$compiler" >/dev/null || { echo "$compiler is not installed." >&2 && exit 2; }
done

play_goldens() {
    git clone --quiet --config advice.detachedHead=false "$scratch/source" tree
    uv venv --quiet --python "$1" env
    CC="$2" uv pip install --quiet --no-cache --python env/bin/python ./tree pytest hypothesis scipy
    uv pip freeze --quiet --python env/bin/python |
        grep -iE '^(numpy|gymnasium|pettingzoo)==' | xargs
    rm -r tree/ocean_envs tree/renderers # so the tests can import only what was installed
    cd tree
    ../env/bin/python -m pytest --quiet -m golden tests/games
    ../env/bin/python scripts/check_games.py
}

enter_scratch
for interpreter in "${interpreters[@]}"; do
    for compiler in $compilers; do
        check play_goldens "$interpreter" "$compiler"
    done
done
finish

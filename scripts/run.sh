#!/usr/bin/env bash
# Sets everything up, trains Snake for a minute and shows the result. Arguments go to ppo.py.
source "$(dirname "$0")/setup.sh" train,play
log="$(mktemp)"
trap 'rm -f "$log"' EXIT
python examples/ppo.py "$@" | tee -i "$log" # -i: outlast a Ctrl-C, to show how to resume
run="$(sed -n 's/^Saved .* logs in //p' "$log")"
[ -n "$run" ] || exit 0 # --help

python examples/enjoy.py evaluate "$run"
python examples/enjoy.py record "$run" "$run/policy.gif" --skip 200 --steps 100
if [ -t 0 ] && [ -t 1 ] && [ "${TERM:-dumb}" != dumb ]; then
    python examples/enjoy.py watch "$run" --terminal --steps 150
fi
echo "To play against it: .venv/bin/python examples/enjoy.py play $run"

#!/usr/bin/env bash
# Sets everything up, trains Snake for a minute and shows the result. Arguments go to ppo.py.
source "$(dirname "$0")/setup.sh" train,play
run="runs/snake-$(date +%Y%m%d-%H%M%S)"
python examples/ppo.py --run-dir "$run" "$@"
[ -d "$run" ] || exit 0 # --help, --resume or another --run-dir

python examples/enjoy.py record "$run" "$run/policy.gif" --skip 200 --steps 100
if [ -t 0 ] && [ -t 1 ] && [ "${TERM:-dumb}" != dumb ]; then
    python examples/enjoy.py watch "$run" --terminal --steps 150
fi
echo "To play against it: .venv/bin/python examples/enjoy.py play $run"

#!/usr/bin/env bash
# Sets everything up, trains Snake for a minute and shows the result. Arguments go to ppo.py.
source "$(dirname "$0")/setup.sh" train,play
run="runs/first-$(date +%Y%m%d-%H%M%S)"
python examples/ppo.py --run-dir "$run" "$@"
python examples/enjoy.py record "$run" "$run/policy.gif"
echo "To watch it play: .venv/bin/python examples/enjoy.py watch $run"

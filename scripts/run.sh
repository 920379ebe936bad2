#!/usr/bin/env bash
# Sets everything up, trains Snake for a minute and shows the result. Arguments go to `ocean train`.
source "$(dirname "$0")/setup.sh" train,play
run="" earlier=""
for word; do
    case $earlier=$word in
        *=--help | *=-h) exec ocean train --help ;;
        --run[-_]dir=*) run=$word ;;
        *=--run[-_]dir=*) run=${word#*=} ;;
        --resume=*) [ -n "$run" ] || [ ! -d "$word" ] || run=$word ;;
        *=--resume=*) [ -n "$run" ] || [ ! -d "${word#*=}" ] || run=${word#*=} ;;
    esac
    earlier=${word%%=*}
    [ "$earlier" = "$word" ] || earlier=""
done
run=${run:-runs/$(date +%Y%m%d-%H%M%S)}

ocean train "$@" --run-dir "$run"
ocean evaluate "$run"
ocean record "$run" "$run/policy.gif" --skip 200 --steps 100
if [ -t 0 ] && [ -t 1 ] && [ "${TERM:-dumb}" != dumb ]; then
    ocean watch "$run" --terminal --steps 150
fi
printf 'To play against it: .venv/bin/ocean play %q\n' "$run"

"""``--python`` and ``--game FILE``, which every command takes for a game in one file."""

import argparse
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ocean_envs import registry
from ocean_envs.files import CHECKPOINT_NAME

HELP = """A GAME may be a file, such as road.py. Every command then also takes:
  --python     run its rules uncompiled, as for a debugger
  --game FILE  open a run on this file's rules, in place of those that it was trained on"""


@contextmanager
def file_flags(words: list[str]) -> Iterator[list[str]]:
    """They hold while this is open. It gives the other words."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--python", action="store_true")
    parser.add_argument("--game")
    args, others = parser.parse_known_args(words)
    with ExitStack() as stack:
        if args.python and os.environ.get("OCEAN_COMPILE") != "0":
            os.environ["OCEAN_COMPILE"] = "0"  # so that workers have it too
            stack.callback(os.environ.pop, "OCEAN_COMPILE")
        if args.game is not None:
            if not (registry.is_game_file(args.game) and any(map(_is_stored, others))):
                raise ValueError("--game takes a .py file to open a run on. A game needs no flag")
            stack.enter_context(registry.opening_runs_on(args.game))
        yield others
    if args.python and "ocean_envs.onefile" not in sys.modules:
        warnings.warn("--python changed nothing: it is for games in one file", stacklevel=1)


def _is_stored(word: str) -> bool:
    path = Path(os.path.expanduser(word.removeprefix("--").rpartition("=")[2]))
    return path.suffix.lower() in (".pt", ".onnx") or os.path.isfile(path / CHECKPOINT_NAME)

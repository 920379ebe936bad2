"""Runs every game of the installed Ocean through the conformance checks, as a user gets it."""

import sys
from pathlib import Path

import ocean_envs
from ocean_envs.cli import run_command
from ocean_envs.registry import games
from ocean_envs.testing import check_game

STEPS = 30  # past the time limit that the checks set


def main(_: list[str]) -> None:
    folder = Path(ocean_envs.__file__).resolve().parent
    if not folder.is_relative_to(Path(sys.prefix).resolve()):
        sys.exit(f"Ocean was imported from {folder}, not from the environment {sys.prefix}.")
    for game in games():
        print(f"{game.id} passes {len(check_game(game.id, steps=STEPS))} checks", flush=True)


if __name__ == "__main__":
    run_command(main)

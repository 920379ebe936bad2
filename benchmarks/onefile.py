"""Games in one file beside the same rules in hand-written Cython, and the wait after an edit."""

import datetime
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

import ocean_envs
from benchmarks.speed_page import markdown_table, measured_on
from ocean_envs.commands import timing
from ocean_envs.files import write_whole
from ocean_envs.onefile import cache
from ocean_envs.onefile.batch_source import Source
from ocean_envs.registry import find

PACKAGE = Path(ocean_envs.__file__).parent
FILES = {
    "cartpole": PACKAGE / "games/cartpole/env.py",
    "lander": PACKAGE / "games/lander/env.py",
    "ghosts": PACKAGE / "commands/new-game/game.py.in",
}
FORMS: dict[str, Any] = {"unchecked": {"checks": False}, "checked": {"checks": True}}
OPTIONS: dict[str, Any] = {"copy": False, "max_episode_steps": 200}
ROWS, PYTHON_ROWS, EDITS = 4096, 16, 3
FIRST_STEP = """
import sys, gymnasium as gym, ocean_envs
envs = gym.make_vec(ocean_envs.register_file(sys.argv[1]), 1)
envs.reset()
envs.step(envs.action_space.sample())
"""
ByHand: Any = None  # where the registry finds the latest such game


def batches(name: str) -> dict[str, Any]:
    """All forms of a game. They are first shown to play alike."""
    global ByHand

    def register(**form: Any) -> str:
        return ocean_envs.register_file(f"{name}.py", text=FILES[name].read_text("utf-8"), **form)

    game = find(python := register(compiled=False)).load()
    source = Source(Path(__file__).with_name("by_hand").joinpath(f"{name}.pyx").read_text(), {})
    rules = cache.compiled(game.game_file, source).Rules
    ByHand = type("ByHand", (game,), {"rules": rules})
    ocean_envs.register(id := f"by-hand/{name}-v0", f"{__name__}:ByHand", max_episode_steps=-1)
    ids = {"by hand": id} | {form: register(**FORMS[form]) for form in FORMS}
    made = {form: gym.make_vec(id, ROWS, **OPTIONS) for form, id in ids.items()}
    results = [envs.reset(seed=0)[:1] for envs in made.values()]
    for actions in timing.random_actions(made["checked"].single_action_space, ROWS) * 4:
        for other in results[1:]:
            np.testing.assert_equal(other, results[0])
        results = [envs.step(actions)[:4] for envs in made.values()]
    return made | {"Python": gym.make_vec(python, PYTHON_ROWS, **OPTIONS)}


def seconds_after_an_edit(name: str) -> float:
    """From a new process's start to the end of its first step, with no compiler cache."""
    times = []
    for _ in range(EDITS):
        with tempfile.TemporaryDirectory() as folder:
            write_whole(Path(folder, "game.py"), FILES[name].read_bytes())
            variables = os.environ | {"OCEAN_CACHE": folder, "CCACHE_DISABLE": "1"}
            command, start = [sys.executable, "-c", FIRST_STEP, "game.py"], time.perf_counter()
            subprocess.run(command, cwd=folder, env=variables, check=True)
            times.append(time.perf_counter() - start)
    return statistics.median(times)


def measure(settings: timing.Settings) -> dict[str, Any]:
    results = {}
    for name in FILES:
        made = batches(name)
        rates = timing.measure([timing.random_play(x, settings) for x in made.values()], settings)
        results[name] = {form: rate.value for form, rate in zip(made, rates, strict=True)}
        results[name]["seconds"] = seconds_after_an_edit(name)
    date = datetime.date.today().isoformat()
    return {"results": results, "date": date, "hardware": timing.hardware()}


def page(stored: dict[str, Any], docs: Path) -> str:
    rows = [["game", "by hand", "checks off", "checks on", "as Python", "after an edit"]]
    for name, own in stored["results"].items():
        rates = [timing.short_number(own[form]) for form in ("by hand", *FORMS, "Python")]
        for place, form in enumerate(FORMS, 1):
            rates[place] += f" ({own[form] / own['by hand']:.0%})"
        rows.append([name, *rates, f"{own['seconds']:.1f} s"])
    return (
        f"Steps a second of [a game in one file](rules.md), with {ROWS:,} rows, beside the same "
        "rules in `benchmarks/by_hand/`, which check nothing and step a world at a time. CartPole "
        "and Ghosts, the game of `ocean new --file`, get [vector lanes](rules.md#vector-lanes). "
        "The last column runs from a new process's start to the end of its first step, "
        "with nothing in the cache. `python -m benchmarks.figures onefile`\n\n"
        + markdown_table(rows)
        + measured_on(stored)
    )

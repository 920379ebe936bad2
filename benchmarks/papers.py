"""Overcooked, SMAX, Hanabi, POPGym and highway-env: `python -m benchmarks.papers PART ...`.

`speed` and `transfer` need the originals, from benchmarks/peers/papers.txt. `crossplay` and
`memory` train.
"""

import importlib
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from benchmarks.results import run_parts
from benchmarks.speed_page import markdown_table, times
from ocean_envs import policies, registry
from ocean_envs.cli import run_command
from ocean_envs.commands import timing
from ocean_envs.evaluation import evaluate
from ocean_envs.evaluation.matches import match
from ocean_envs.evaluation.ratings import margin
from ocean_envs.evaluation.tables import figure
from ocean_envs.games.popgym.ids import IDS as POPGYM

Rows = list[dict[str, Any]]
MEASURED = Path(__file__).with_name("measured") / "papers"
#: Each id's target, as a multiple of its original's speed.
SPEEDS = {
    "overcooked-cramped_room": 20,
    "smax-3m": 20,
    "smax-2s3z": 20,
    "hanabi-full": 30,
    "popgym-repeatpreviouseasy": 500,
    "popgym-positiononlycartpoleeasy": 500,
    "highway": 10_000,
    "highway-fast": 10_000,
    "merge": 10_000,
}
EPISODES = {"overcooked": 30, "smax": 100, "hanabi": 300, "popgym": 100, "highway": 60}
MEMORY_SECONDS, CROSSPLAY_SECONDS = 4, 12


class Original:
    def __init__(self, entry: registry.Registration) -> None:
        self.twin = importlib.import_module(f"tests.twins.papers.{entry.family}").Twin(entry.id, {})

    def sample(self, seconds: float, clock: str) -> float:
        return float(self.twin.rate(2 * seconds))


def speed() -> Rows:
    rows, settings = [], timing.Settings(rounds=3, seconds=0.5, clock="cpu")
    for name, target in SPEEDS.items():
        entry = registry.find(name)
        seats = registry.make_game(entry, {}, natural=True).num_agents
        count = (256 if entry.family == "highway" else 4096) // seats * seats
        with closing(gym.make_vec(entry.id, count, num_agents=seats, copy=False)) as envs:
            ours, theirs = timing.measure(
                [timing.random_play(envs, settings), Original(entry)], settings
            )
        rows.append({"id": name, "ours": ours.value, "theirs": theirs.value, "target": target})
    return rows


def flat_view(twin: Any, obs: Any, actions: Any) -> np.ndarray:
    """POPGym's observation as `obs_type="flat"` has it: one-hot, and then the last action."""
    seen: Any = gym.spaces.flatten(twin.env.observation_space, obs[0])
    moves = twin.env.action_space
    last: Any = np.zeros(moves.n) if actions is None else gym.spaces.flatten(moves, actions[0])
    return np.concatenate([seen, last], dtype=np.float32)[None]


def episode_in(twin: Any, family: str, policy: Any, seed: int) -> tuple[float, bool]:
    """The first agent's return, and whether the episode was terminated."""
    step, actions, total = twin.reset(seed), None, 0.0
    while not (step.get("terminated") or step.get("truncated")):
        obs = flat_view(twin, step["obs"], actions) if family == "popgym" else step["obs"]
        info = {"action_mask": step["mask"].astype(np.int8)} if "mask" in step else {}
        if family == "hanabi":
            info["acting"] = step["mask"].any(1)
        actions = policy(obs, info, np.full(len(obs), actions is None))
        step = twin.play(actions)
        total += float(np.ravel(step["rewards"])[0])
    return total, bool(step.get("terminated"))


def transfer() -> Rows:
    rows = []
    for entry in (each for each in policies.shipped() if each.family in EPISODES):
        family, policy = str(entry.family), policies.load(entry.id, seed=0)
        twin = Original(entry).twin
        played = [episode_in(twin, family, policy, seed) for seed in range(EPISODES[family])]
        returns, ended = np.transpose(played)
        here = evaluate(policy.config, policies.load(entry.id), seed=2)
        row = {"id": entry.name, "episodes": len(played), "here": here["episode_return"]}
        rows.append(row | {"there": returns.mean(), "margin": margin(returns)})
        if family == "highway":
            rows[-1]["crashes"] = int(ended.sum())
    return rows


def crossplay() -> Rows:
    from ocean_envs.training import train

    game = "overcooked-coord_ring"
    budget: Any = {"seconds": CROSSPLAY_SECONDS, "clock": "process"}
    runs = {f"seed {seed}": train(game, seed=seed, threads=1, **budget) for seed in range(1, 6)}
    pairs = match(game, runs, starts=32)["pairs"]
    return [{"players": each["players"], "score": each["mean"]} for each in pairs]


def memory() -> Rows:
    from ocean_envs.training import train

    rows = []
    for game in POPGYM:
        row: dict[str, Any] = {"id": game}
        for side, recurrent in (("with", "mingru"), ("without", "none")):
            budget: Any = {"seconds": MEMORY_SECONDS, "clock": "process", "seed": 1, "threads": 1}
            run = train(game, recurrent=recurrent, **budget)
            results = evaluate(run.config, run, eval_envs=128)
            row[side] = results["episode_return"]
        rows.append(row)
    return rows


PARTS: dict[str, Callable[[], Rows]] = {
    each.__name__: each for each in (speed, transfer, crossplay, memory)
}


def page(stored: dict[str, Any], docs: Path) -> str:
    rows, short = {name: each["rows"] for name, each in stored.items()}, timing.short_number
    speeds = [
        [x["id"], short(x["ours"]), short(x["theirs"]), times(x["ours"] / x["theirs"])]
        for x in rows["speed"]
    ]
    returns = [
        [x["id"], f"{x['here']:.3g}", figure(x["there"], x["margin"]), str(x["episodes"])]
        for x in rows["transfer"]
    ]
    crashes = next(x for x in rows["transfer"] if "crashes" in x)
    scores = np.reshape([f"{x['score']:.0f}" for x in rows["crossplay"]], (5, 5)).tolist()
    seeds = [x["players"][1] for x in rows["crossplay"][:5]]
    levels = np.reshape([f"{x['with']:.2f} / {x['without']:.2f}" for x in rows["memory"]], (-1, 3))
    tasks = [x["id"].split("-")[1].removesuffix("Easy") for x in rows["memory"][::3]]
    return "\n\n".join(
        [
            "Steps a second on one core, by processor time. JaxMARL is compiled, batched and timed "
            "at its best batch size. The other originals step one world. In Hanabi a step is a "
            "move.",
            markdown(["id", "Ocean", "the original", "ratio"], speeds),
            "The mean return of each [trained player](trained.md), here and in the original "
            f"package. In the original `highway-v0` it crashed in {crashes['crashes']} of "
            f"{crashes['episodes']} episodes.",
            markdown(["id", "here", "in the original", "episodes there"], returns),
            f"Cross-play in Overcooked's Coordination Ring: the score of five runs of self-play, "
            f"of {CROSSPLAY_SECONDS} seconds each, with each other as partners.",
            markdown(["", *seeds], [[x, *row] for x, row in zip(seeds, scores, strict=True)]),
            f"POPGym's return with a minGRU / with no memory but its last action, after "
            f"{MEMORY_SECONDS} seconds on one core. That shows what is learned first, and not "
            "the most that can be.",
            markdown(
                ["task", "easy", "medium", "hard"],
                [[task, *row] for task, row in zip(tasks, levels.tolist(), strict=True)],
            ),
        ]
    )


def markdown(heading: list[str], rows: list[list[str]]) -> str:
    return markdown_table([heading, *rows]).strip()


if __name__ == "__main__":
    run_command(lambda flags: run_parts(flags, __doc__, PARTS, MEASURED))

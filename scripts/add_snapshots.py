"""Stores a snapshot and pickles of each game that has none. It never replaces one."""

from __future__ import annotations

import gzip
import lzma
import pickle
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))

import gymnasium as gym

from ocean_envs import registry
from ocean_envs.cli import run_command
from ocean_envs.files import write_whole
from ocean_envs.runtime.registration import make_game
from ocean_envs.runtime.snapshot import VERSION
from tests.stored import one_of_each_kind, play
from tests.support import GAME_IDS, SNAPSHOTS, play_on


def add(game_id: str) -> None:
    stem = f"{game_id.removeprefix('Ocean/')}.format{VERSION}"
    if not any(SNAPSHOTS.glob(f"{stem}.*")):
        agents = make_game(registry.find(game_id), {}, natural=True).num_agents
        envs = gym.make_vec(game_id, 2 * agents, num_agents=agents)
        envs.reset(seed=1)
        play_on(envs, 120)
        snapshot = envs.unwrapped.snapshot()  # type: ignore[attr-defined]
        # The name ends with the digest of the play that follows, which the tests compare.
        path = SNAPSHOTS / f"{stem}.{play_on(envs, 200)}.gz"
        write_whole(path, gzip.compress(snapshot, mtime=0))
        print("wrote", path.name)

    path = SNAPSHOTS / f"{game_id.removeprefix('Ocean/')}.pickles.xz"
    if not path.exists():
        stored = {}
        for kind, env in one_of_each_kind(game_id).items():
            (env.seed(1), env.reset()) if kind == "sb3" else env.reset(seed=1)
            play(kind, env, 131)
            stored[kind] = pickle.dumps(env), play(kind, env, 100)
        write_whole(path, lzma.compress(pickle.dumps(stored)))
        print("wrote", path.name)


def main(_: list[str]) -> None:
    for game_id in GAME_IDS:
        add(game_id)


if __name__ == "__main__":
    run_command(main)

"""Monte-Carlo search on copies of a game: `python examples/planning.py 2048`, or `connectfour`.

For each move it copies the real world many times, with new random streams so that the copies cannot
show the real future. They play each legal move and then random ones, and the best on average wins.
"""

import argparse
import time
from typing import Any

import gymnasium as gym
import numpy as np

from ocean_envs import registry
from ocean_envs.cli import run_command


class Planner:
    def __init__(self, real: Any, playouts: int, depth: int, seed: int) -> None:
        self.real, self.depth, self.rng = real, depth, np.random.default_rng(seed)
        self.shape = real.num_envs, real.single_action_space.n, playouts
        self.games, self.openings, _ = (each.ravel() for each in np.indices(self.shape))
        self.seats = real.game.num_seats  # in the copies we also move for the opponent
        rows = len(self.games) * self.seats
        self.copies = gym.make_vec(real.spec.id, rows, num_agents=self.seats, copy=False)
        self.steps = 0  # moves made in playouts that had not yet ended

    def __call__(self, legal: np.ndarray) -> np.ndarray:
        """The move for each real game, among the `legal` ones."""
        copies: Any = self.copies
        copies.copy_worlds(self.games, range(len(self.games)), origin=self.real)
        copies.reseed(int(self.rng.integers(2**62)))
        alive = legal[self.games, self.openings] != 0
        returns, actions = np.zeros(len(alive)), self.openings.repeat(self.seats)
        for _ in range(self.depth):
            self.steps += int(alive.sum())
            _, rewards, terminated, _, info = copies.step(actions)
            returns += rewards[:: self.seats] * alive  # ours is the first row of each world
            alive &= ~terminated[:: self.seats]
            if not alive.any():
                break
            mask = info["action_mask"]
            actions = (mask + self.rng.random(mask.shape, np.float32)).argmax(axis=1)
        return np.where(legal, returns.reshape(self.shape).mean(axis=2), -np.inf).argmax(axis=1)


def play(game: str, games: int, playouts: int, depth: int, seed: int) -> dict[str, Any]:
    """What each of some games reported at its end, and the planner's steps a second."""
    real: Any = gym.make_vec(registry.find(game).id, games)
    if not real.game.has_action_mask:
        raise ValueError(f"this planner needs a game with action masks, unlike {game}")
    # World w takes a batch's seed plus w, so neighbouring seeds would play the same games.
    _, info = real.reset(seed=int(np.random.default_rng([seed, 1]).integers(2**62)))
    planner, began = Planner(real, playouts, depth, seed), time.perf_counter()
    playing, results = np.ones(games, bool), {"score": np.zeros(games)}
    while playing.any():
        _, _, terminated, truncated, info = real.step(
            planner(info["action_mask"] * playing[:, None])
        )
        ended = playing & (terminated | truncated)
        for name in info.keys() & {"score", "max_tile"}:
            results.setdefault(name, np.zeros(games))[ended] = info[name][ended]
        playing &= ~ended
    return results | {"steps_per_second": planner.steps / (time.perf_counter() - began)}


def main(flags: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="?", default="2048")
    parser.add_argument("--games", type=int, default=10)
    parser.add_argument("--playouts", type=int, default=250, help="for each move that it weighs")
    parser.add_argument("--depth", type=int, default=42, help="the most moves in a playout")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(flags)
    if min(args.games, args.playouts, args.depth) < 1:
        parser.error("--games, --playouts and --depth must be 1 or more")
    results = play(**vars(args))
    print(f"{results.pop('steps_per_second'):,.0f} simulated steps a second")
    for name, values in results.items():
        print(f"{name}:", *(f"{value:,.0f}" for value in values), sep="  ")


if __name__ == "__main__":
    run_command(main)

"""The popgym package, whose generator is replaced by one that gives our draws."""

import gymnasium as gym
import numpy as np

from ocean_envs.games.popgym.ids import IDS

from .gymnasium import GymTwin

TOLERANCE = 2e-5
NAMED = "Ocean/popgym-{}-v0".format
CASES = [(id, {}, 4 if "Easy" in id else 1) for id in IDS]
STARTS = [(NAMED(f"{x}Easy"), {}) for x in ("Battleship", "MineSweeper", "MultiarmedBandit")]
STARTS += [(NAMED(f"NoisyPositionOnly{x}Hard"), {}) for x in ("CartPole", "Pendulum")]
STARTS += [(NAMED("CountRecallMedium"), {})]
RARE = [f"{task} {how}" for task in ("concentration", "battleship") for how in ("won", "late")]
RARE += ["minesweeper won", "minesweeper lost", "cart_positions late", "cart_velocities won"]
SHOWN = {"battleship": "board", "minesweeper": "hidden_grid", "bandit": "bandits"}


def features(envs):
    task = envs.game.config.task
    if task in SHOWN:
        return envs.arrays["reals" if task == "bandit" else "hidden"]
    return envs._observations()


class Lender:
    """In the place of a NumPy generator."""

    def __init__(self, envs):
        self.envs, self.config, self.dealt = envs, envs.game.config, 0

    def own(self, name):
        return self.envs.arrays[name][0].copy()

    def shuffle(self, order):
        """It deals from the end. Its cards are numbered by rank, and then by suit."""
        kinds, size = self.config.kinds, self.config.size
        cards, self.dealt = self.own("hidden")[self.dealt :][:size], size
        faces = order % 52 // 4 if kinds == 13 else order % kinds
        if self.config.task != "concentration":
            cards = cards[::-1]
        order[np.argsort(cards, kind="stable")] = np.argsort(faces, kind="stable")

    def choice(self, cells, size, replace):
        return np.flatnonzero(self.own("hidden"))

    def random(self, count=None, dtype=None):
        if count:
            return self.own("reals").astype(dtype)
        return 0.0 if self.own("state")["seen"][0] else 1.0

    def uniform(self, low, high, size=None):
        return self.own("reals")[:4] if size else self.own("reals")[2:4]

    def normal(self, mean, sigma):
        return self.own("reals")[4:6]


class Twin(GymTwin):
    def __init__(self, game_id, arguments):
        import popgym  # noqa: F401

        self.env, self.task = gym.make(game_id[6:], **arguments).unwrapped, IDS[game_id]["task"]

    def features(self, seed):
        obs = self.reset(seed)["obs"][0]
        return np.ravel(getattr(self.env, SHOWN[self.task]) if self.task in SHOWN else obs).copy()

    def follow(self, envs):
        env, shown = self.env, envs.single_observation_space
        assert (shown, envs.single_action_space) == (env.observation_space, env.action_space)
        if self.task == "battleship":
            results = self.reset(0)
            env.board = envs.arrays["hidden"][0].reshape(env.board.shape).copy()
            return results
        env._np_random = Lender(envs)
        return self.reset(None)

    def step(self, actions, envs, before, counts):
        if "cart" in self.task or self.task == "pendulum":  # a balance is unstable without feedback
            self.env.state = before["reals"][0, 2 * (self.task == "pendulum") : 4].copy()
        results = self.play(actions)
        if results["terminated"]:
            counts[f"{self.task} {'won' if results['rewards'] > 0 else 'lost'}"] += 1
        if results["truncated"]:
            counts[f"{self.task} late"] += 1
        if self.task == "minesweeper" and results["terminated"]:  # in the last step, ours has both
            del results["truncated"]
        return results

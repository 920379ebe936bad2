"""PettingZoo's own board games, which are the twins of ours."""

import importlib

import numpy as np


def original(module, **arguments):
    """With the wrapper that makes an illegal move lose."""
    return importlib.import_module(f"pettingzoo.classic.{module}.{module}").env(**arguments)


class RandomPlay:
    """For the benchmark: each step is one random legal move, with its observation."""

    moves_a_step = 1

    def __init__(self, env, seed):
        self.env, self.rng = env, np.random.default_rng(seed)
        env.reset()

    def step(self, _):
        if any(self.env.terminations.values()):
            self.env.reset()
        legal = np.flatnonzero(self.env.last()[0]["action_mask"])
        self.env.step(int(legal[self.rng.integers(len(legal))]))


def assert_same_game(ours, theirs, choose):
    """Plays one game under AEC in both. Returns its moves, and the first agent's reward."""
    ours.reset(), theirs.reset()
    moves, rewards = [], {}
    for agent in theirs.agent_iter():
        assert ours.agent_selection == agent
        (seen, *results, _), (expected, *wanted, _) = ours.last(), theirs.last()
        assert results == wanted, moves
        for key, value in expected.items():
            assert seen[key].dtype == value.dtype and np.array_equal(seen[key], value), (key, moves)
        rewards[agent] = results[0]
        action = None if results[1] else choose(expected["action_mask"])
        moves += [action] * (action is not None)
        ours.step(action), theirs.step(action)
    assert not ours.agents
    return moves, rewards[ours.possible_agents[0]]

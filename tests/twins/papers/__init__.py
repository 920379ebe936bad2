"""The heavy originals. scripts/compare_originals.py runs them, and the tests replay its recordings.

Each module has `CASES` (an id, its arguments and the episodes to record), `RARE` (rules that the
recordings must reach), `TOLERANCE`, `STARTS` (cases whose starts are compared as distributions),
`features(envs)` of our starts, and a `Twin` that imports its package only when it is made.
"""

import importlib
from pathlib import Path

import gymnasium as gym
import numpy as np

from ocean_envs import registry

NAMES = ("overcooked", "smax", "hanabi", "popgym", "highway")
RECORDINGS = Path(__file__).with_name("recordings")


def module(name):
    return importlib.import_module(f"{__name__}.{name}")


def ours(game_id, arguments, worlds=1):
    seats = registry.make_game(registry.find(game_id), arguments, natural=True).num_agents
    given = {"num_agents": seats, "autoreset_mode": "Disabled"} | arguments
    return gym.make_vec(game_id, worlds * seats, **given).unwrapped


def shown(envs, obs, rewards=0.0, terminated=False, truncated=False):
    """What a twin's results are compared with."""
    obs = np.transpose(obs) if isinstance(obs, tuple) else obs
    results = {"obs": obs, "rewards": rewards, "terminated": terminated, "truncated": truncated}
    results["mask"] = envs.action_masks() if envs.game.has_action_mask else None
    results["state"] = envs.state()[0] if envs.state_space else None
    if "cooks" in envs.arrays:
        results["shaped"] = envs.arrays["cooks"]["shaped"][0].copy()
    return results


def mismatches(found, expected, tolerance):
    return [
        name
        for name, values in expected.items()
        if not np.allclose(found[name], values, tolerance, tolerance)
    ]


def unlike_columns(one, other):
    """Those that a Kolmogorov-Smirnov test tells apart, at a level of 1e-5 for each."""
    limit = np.sqrt(np.log(2 / 1e-5) / 2 * (1 / len(one) + 1 / len(other)))
    unlike = []
    for index, pair in enumerate(zip(one.T, other.T, strict=True)):
        a, b = (np.sort(np.round(column.astype(float), 4)) for column in pair)
        values = np.union1d(a, b)
        shares = [np.searchsorted(x, values, "right") / len(x) for x in (a, b)]
        if abs(shares[0] - shares[1]).max() > limit:
            unlike.append(index)
    return unlike

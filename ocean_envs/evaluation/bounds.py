"""The score that no policy can exceed, in games that can work one out."""

import time
from contextlib import closing
from typing import Any

import numpy as np

from .envs import evaluation_envs, game_of
from .episodes import EVALUATION_WORLDS, Episodes
from .ratings import margin


def bound(config: Any, seconds: float, seed: int | None = None) -> dict[str, Any] | None:
    """For the episodes that evaluate a run, in the form of a player's results.

    It raises ``TimeoutError`` if they take more than ``seconds`` in all.
    """
    deadline, scores = time.monotonic() + seconds, []
    with closing(evaluation_envs(config)) as envs:
        if (game := game_of(envs)) is None:
            return None
        Episodes(envs, (config.seed if seed is None else seed, EVALUATION_WORLDS))
        limits = config.eval_limit or config.eval_steps, envs.unwrapped.max_episode_steps
        steps = min((limit for limit in limits if limit > 0), default=0)
        for world in range(envs.num_envs // game.num_agents):
            left = max(deadline - time.monotonic(), 0)
            if (score := game.bound(envs.unwrapped.arrays, world, steps, left)) is None:
                return None
            if not left:
                raise TimeoutError
            scores.append(score)
    return {"score": float(np.mean(scores)), "margins": {"score": margin(np.array(scores))}}

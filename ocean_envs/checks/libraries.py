"""The libraries' own checkers, and agreement with Gymnasium's batch."""

from __future__ import annotations

import contextlib
import importlib.util
import io
import os
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

import ocean_envs
from ocean_envs.checks.subject import WORLDS, Subject, expect, same
from ocean_envs.core.spaces import choices_of


def _sync_vector_env(subject: Subject) -> bool:
    if not subject.single:
        return False
    for mode in AutoresetMode:
        native, rng = subject.batch(num_agents=1, autoreset_mode=mode), np.random.default_rng(2)
        sync = gym.make_vec(
            subject.id,
            WORLDS,
            "sync",
            {"autoreset_mode": mode},
            max_episode_steps=subject.time_limit,
            **subject.arguments,
        )
        problem = f"the batch differs from SyncVectorEnv under {mode.name}"
        (start, our_info), (their_start, their_info) = native.reset(seed=5), sync.reset(seed=5)
        expect(same(start, their_start) and _agrees(our_info, their_info), problem)
        for _ in range(subject.steps):
            actions = subject.actions(native, rng)
            (*ours, our_info), (*theirs, their_info) = native.step(actions), sync.step(actions)
            if "acting" in our_info and mode is not AutoresetMode.SAME_STEP:
                their_info["acting"] &= ~theirs[3]  # a wrapper ended those, unknown to the game
            expect(same(ours, theirs) and _agrees(our_info, their_info), problem)
            ended = ours[2] | ours[3]
            if mode is AutoresetMode.DISABLED and ended.any():
                starts = [envs.reset(options={"reset_mask": ended})[0] for envs in (native, sync)]
                expect(same(*starts), problem)
    return True


def _agrees(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """Whether all that we report is in their info. Single environments report more often."""
    for key, value in ours.items():
        if isinstance(value, dict):
            if not _agrees(value, theirs[key]):
                return False
        elif not key.startswith("_"):
            rows = ours["_" + key]
            if not (theirs["_" + key][rows].all() and same([*value[rows]], [*theirs[key][rows]])):
                return False
    return True


def _allow_ported_bounds(subject: Subject) -> None:
    """A port cannot take advice on its spaces, which are the original's."""
    if subject.game.ported_bounds:
        advice = "(?s).*(symmetric and normalized|observation space .* is -?infinity)"
        warnings.filterwarnings("ignore", advice)
        warnings.filterwarnings("ignore", ".*(array is all zeros|contains negative numbers)")


def _gymnasium(subject: Subject) -> bool:
    from gymnasium.utils.env_checker import check_env

    if subject.single:
        with _no_window(), warnings.catch_warnings():
            _allow_ported_bounds(subject)
            check_env(gym.make(subject.id, **subject.arguments).unwrapped)
    return subject.single


def _pettingzoo(subject: Subject) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its tests import its own deprecated games
        from pettingzoo import test

    def parallel() -> Any:
        return ocean_envs.parallel_env(subject.id, **subject.arguments)

    def aec() -> Any:
        return ocean_envs.aec_env(subject.id, max_cycles=subject.time_limit, **subject.arguments)

    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        _allow_ported_bounds(subject)
        for message in _advice_to_ignore(subject.game):
            warnings.filterwarnings("ignore", message)
        test.parallel_api_test(parallel(), subject.steps)
        test.api_test(aec(), subject.steps)
        test.parallel_seed_test(parallel, subject.steps)
        test.seed_test(aec, subject.steps)


def _is_structured(game: Any) -> bool:
    plain = isinstance(game.observation_space, gym.spaces.Box) and game.seat_spaces is None
    return game.takes_turns or not plain


def _advice_to_ignore(game: Any) -> Iterator[str]:
    """PettingZoo's tests advise against what its own board games and roles do too."""
    if _is_structured(game):
        yield "Observation numpy array is all zeros|Observation is a single number"
        yield "Observation is not a NumPy array|Observation space for each agent probably"  # 1.25
    if game.takes_turns:
        yield "Action mask numpy array is all zeros"
    if game.seat_spaces is not None:
        yield "Agents have different|Observations are different shapes"
    if game.action_space.shape and choices_of(game.action_space):
        yield "Action space for each agent probably should be"


def _stable_baselines3(subject: Subject) -> bool:
    try:
        from stable_baselines3.common.env_checker import check_env
    except ModuleNotFoundError:
        return False
    if subject.single:
        with warnings.catch_warnings():
            _allow_ported_bounds(subject)
            # It advises against any shape but a vector or an image, such as a board's.
            grid = len(subject.game.observation_space.shape or ()) > 1
            pixels = subject.arguments.get("obs_type") == "pixels"
            if (grid and not pixels) or _is_structured(subject.game):
                warnings.filterwarnings(
                    "ignore",
                    "(?s).*(unconventional shape|is an image|for an image|minimal resolution)",
                )
            check_env(gym.make(subject.id, **subject.arguments))
    return subject.single


@contextlib.contextmanager
def _no_window() -> Iterator[None]:
    """Gymnasium's checker opens every render mode. This keeps its window off the screen."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, SDL_VIDEODRIVER="dummy"))
        if importlib.util.find_spec("pygame") is None:
            modes = ("ansi", "rgb_array")
            stack.enter_context(mock.patch("ocean_envs.adapters.view.RENDER_MODES", modes))
        yield


CHECKS: tuple[Callable[[Subject], bool | None], ...] = (
    _sync_vector_env,
    _gymnasium,
    _pettingzoo,
    _stable_baselines3,
)

"""The conformance kit: :func:`check_game` holds any game to what Ocean promises of all."""

from __future__ import annotations

import contextlib
import copy
import importlib.util
import io
import os
import pickle
import warnings
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from numpy.typing import NDArray

import ocean_envs
from ocean_envs.registry import find
from ocean_envs.runtime.registration import make_game

__all__ = ["GameCheckError", "check_game"]

_WORLDS = 3
_TIME_LIMIT = 23  # short, so that every run has truncations and autoresets


class GameCheckError(AssertionError):
    """A game broke a promise. ``check`` is the name of the check that saw it."""

    def __init__(self, id: str, check: str, cause: BaseException) -> None:
        super().__init__(f"{id} fails the check {check!r}: {type(cause).__name__}: {cause}")
        self.check = check


def check_game(id: str, *, steps: int = 100, **arguments: Any) -> list[str]:
    """Checks a registered game, made with ``arguments``, and raises :class:`GameCheckError`.

    It runs Ocean's own checks for ``steps`` steps each, then those of Gymnasium, PettingZoo and
    Stable-Baselines3, whose warnings count as failures. It returns the names of the checks that
    ran: SB3's is left out if SB3 is not installed, and the checks of a single agent are left out
    if ``num_agents`` is above 1.
    """
    subject = _Subject(id, steps, arguments)
    ran = []
    for check in _CHECKS:
        name = check.__name__.lstrip("_")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("error", UserWarning)
                warnings.simplefilter("error", RuntimeWarning)
                if check(subject) is not False:
                    ran.append(name)
        except Exception as error:
            raise GameCheckError(subject.id, name, error) from error
    return ran


class _Subject:
    """The game under test, and ways to play it."""

    def __init__(self, id: str, steps: int, arguments: dict[str, Any]) -> None:
        entry = find(id)
        self.id, self.steps, self.arguments = entry.id, steps, dict(arguments)
        self.time_limit = self.arguments.pop("max_episode_steps", _TIME_LIMIT)
        self.single = (arguments.get("num_agents") or 1) == 1
        self.num_agents = make_game(entry, self.arguments, natural=True).num_agents

    def batch(self, worlds: int = _WORLDS, **extra: Any) -> Any:
        """A vector environment with the game's natural number of agents in each world."""
        arguments = {**self.arguments, "num_agents": self.num_agents, **extra}
        arguments.setdefault("max_episode_steps", self.time_limit)
        return gym.make_vec(self.id, num_envs=worlds * arguments["num_agents"], **arguments)

    def actions(self, envs: Any, rng: np.random.Generator) -> NDArray[Any]:
        """The bot's actions, which reach deep into a game, with random ones among them."""
        space, whole = envs.single_action_space, envs.action_space
        actions = envs.bot_actions() if envs.has_bot else np.zeros(whole.shape, whole.dtype)
        wild = rng.random(len(actions)) < (0.4 if envs.has_bot else 1)
        if space.shape:
            actions[wild] = rng.uniform(space.low, space.high, actions.shape)[wild]
        else:
            actions[wild] = rng.integers(space.n, size=len(actions))[wild]
        return actions

    def record(self, envs: Any) -> list[tuple[Any, Any]]:
        """Plays on, and returns the actions and the results of each step."""
        rng = np.random.default_rng(0)
        steps = []
        for _ in range(self.steps):
            actions = self.actions(envs, rng)
            steps.append((actions, envs.step(actions)))
        return steps

    def fresh_record(self, seed: Any = 7, **extra: Any) -> tuple[Any, list[tuple[Any, Any]]]:
        envs = self.batch(**extra)
        return envs.reset(seed=seed), self.record(envs)


def _expect(condition: Any, problem: str) -> None:
    if not np.all(condition):
        raise AssertionError(problem)


def _same(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(_same(first[k], second[k]) for k in first)
    if isinstance(first, tuple | list):
        return len(first) == len(second) and all(map(_same, first, second))
    return np.array_equal(first, second, equal_nan=True)  # NaN has a check of its own


def _replay(step: Callable[[Any], Any], record: list[tuple[Any, Any]], problem: str) -> None:
    for index, (actions, results) in enumerate(record):
        _expect(_same(step(actions), results), f"{problem}, from step {index + 1}")


def _spaces(subject: _Subject) -> None:
    envs, rng = subject.batch(copy=False), np.random.default_rng(0)
    observations, info = envs.reset(seed=1)
    for _ in range(subject.steps):
        _expect(observations in envs.observation_space, "an observation is outside its space")
        mask = info.get("action_mask")
        _expect(mask is None or (mask == 0) | (mask == 1), "an action mask holds more than 0 and 1")
        if envs.has_bot:
            advice = envs.bot_actions()
            _expect(advice in envs.action_space, "the bot's action is outside the action space")
            playing = envs.arrays["agents"]["playing"][:, : subject.num_agents].ravel() != 0
            legal = mask is None or mask[np.arange(len(mask)), advice][playing]
            _expect(legal, "the bot's action is illegal")
        if envs.game.state_space is not None:
            _expect(envs.state()[0] in envs.game.state_space, "state() is outside state_space")
        observations, rewards, *_, info = envs.step(subject.actions(envs, rng))
        _expect(np.isfinite(rewards), "a reward is not finite")

    # Observations go into memory that holds anything, so a skipped entry would be garbage.
    snapshot, expected = envs.snapshot(), observations.copy()
    observations.view(np.uint8)[...] = ~expected.view(np.uint8)
    _expect(_same(envs.restore(snapshot)[0], expected), "observe does not fill every entry")


def _reading_changes_nothing(subject: _Subject) -> None:
    envs, rng = subject.batch(), np.random.default_rng(0)
    envs.reset(seed=2)
    nobody = {"reset_mask": np.zeros(envs.num_envs, bool)}
    for _ in range(subject.steps // 4 + 1):
        before = envs.snapshot()
        if envs.has_bot:
            advice = envs.bot_actions()
            _expect(_same(advice, envs.bot_actions()), "the bot's advice is not repeatable")
            _expect(envs.snapshot() == before, "the bot changes the state: use side_stream")
        envs.reset(options=nobody)
        _expect(envs.snapshot() == before, "observe or legal_actions changes the state")
        envs.step(subject.actions(envs, rng))


def _seeding(subject: _Subject) -> None:
    start, record = subject.fresh_record(seed=7)
    envs = subject.batch()
    _expect(_same(envs.reset(seed=7), start), "one seed gives two starts")
    _replay(envs.step, record, "one seed gives two games")
    problem = "an earlier episode leaks into a reset world"
    _expect(_same(envs.reset(seed=[7 + world for world in range(_WORLDS)]), start), problem)
    _replay(envs.step, record, problem)

    # The last world, on its own, must play as it did in company.
    alone, rows = subject.batch(worlds=1), slice(-subject.num_agents, None)
    problem = "a world depends on the others in its batch"
    _expect(_same(alone.reset(seed=7 + _WORLDS - 1)[0], start[0][rows]), problem)
    last = [(actions[rows], [part[rows] for part in result[:4]]) for actions, result in record]
    _replay(lambda actions: alone.step(actions)[:4], last, problem)


def _snapshots(subject: _Subject) -> None:
    envs = subject.batch()
    envs.reset(seed=3)
    subject.record(envs)
    snapshot, copies = envs.snapshot(), [pickle.loads(pickle.dumps(envs)), copy.deepcopy(envs)]
    record, other = subject.record(envs), subject.batch()
    for restored in (other, envs):
        restored.restore(snapshot)
        _replay(restored.step, record, "some state is not in the game's arrays")
    for twin in copies:
        _replay(twin.step, record, "a copy plays another game")
    # The bounds and check_state must accept all that play can reach.
    envs.restore(snapshot)
    for actions, _ in record:
        envs.step(actions)
        other.restore(envs.snapshot())


def _autoreset(subject: _Subject) -> None:
    for mode in AutoresetMode:
        envs, rng = subject.batch(autoreset_mode=mode), np.random.default_rng(1)
        envs.reset(seed=4)
        returns, lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        waiting = np.zeros(envs.num_envs, bool)
        for step in range(subject.steps):
            _, rewards, terminated, truncated, info = envs.step(subject.actions(envs, rng))
            ended = terminated | truncated
            _expect(~(waiting & (ended | (rewards != 0))), "a row played during its autoreset")
            returns, lengths = returns + rewards, lengths + ~waiting
            _expect(truncated == (lengths == subject.time_limit), "the time limit is wrong")
            if ended.any():
                totals = info.get("final_info", info)
                _expect(totals["_episode_return"] == ended, "episodes are reported in wrong rows")
                _expect(totals["episode_return"] == returns * ended, "episode_return is wrong")
                _expect(totals["episode_length"] == lengths * ended, "episode_length is wrong")
                _expect(np.isfinite(totals["score"]), "a score is not finite")
            if "final_obs" in info:
                inside = [row in envs.single_observation_space for row in info["final_obs"][ended]]
                _expect(inside, "a final observation is outside its space")
            waiting = ended & (mode is AutoresetMode.NEXT_STEP)
            # Resetting some rows early puts the episodes of one world out of step.
            early = (rng.random(envs.num_envs) < 0.3) & (step % 10 == 5)
            chosen = early | (ended & (mode is AutoresetMode.DISABLED))
            if chosen.any():
                observations, _ = envs.reset(options={"reset_mask": chosen})
                _expect(observations in envs.observation_space, "a respawn is outside the space")
                envs.restore(envs.snapshot())
            returns[ended | chosen], lengths[ended | chosen], waiting[chosen] = 0, 0, False


def _threads(subject: _Subject) -> None:
    start, record = subject.fresh_record()
    for count in (2, _WORLDS):  # rows are split in one, and worlds in the other
        envs = subject.batch(num_threads=count)
        envs._simulation.threads.min_share = 0
        _expect(_same(envs.reset(seed=7), start), "threads change the start")

        def step(actions: Any, envs: Any = envs) -> Any:
            envs.step_async(actions)
            return envs.step_wait()

        _replay(step, record, f"{count} threads play another game")
        envs.close()


def _rendering(subject: _Subject) -> None:
    _, record = subject.fresh_record(worlds=1)
    for mode in ("ansi", "rgb_array"):
        envs, shapes = subject.batch(worlds=1, render_mode=mode), set()
        envs.reset(seed=7)
        for index, (actions, results) in enumerate(record):
            if index in (0, subject.time_limit, subject.steps - 1):
                frame = envs._render_one(envs.num_envs - 1)
                shapes.add(np.shape(frame))
                blank = not frame.strip() if mode == "ansi" else frame.min() == frame.max()
                _expect(not blank, f"the {mode} frame is blank")
            _expect(_same(envs.step(actions), results), f"{mode} rendering changes the game")
        _expect(len(shapes) == 1, "frames change size")


def _sync_vector_env(subject: _Subject) -> bool:
    if not subject.single:
        return False
    for mode in AutoresetMode:
        native, rng = subject.batch(num_agents=1, autoreset_mode=mode), np.random.default_rng(2)
        sync = gym.make_vec(
            subject.id,
            _WORLDS,
            "sync",
            {"autoreset_mode": mode},
            max_episode_steps=subject.time_limit,
            **subject.arguments,
        )
        problem = f"the batch differs from SyncVectorEnv under {mode.name}"
        (start, our_info), (their_start, their_info) = native.reset(seed=5), sync.reset(seed=5)
        _expect(_same(start, their_start) and _agrees(our_info, their_info), problem)
        for _ in range(subject.steps):
            actions = subject.actions(native, rng)
            (*ours, our_info), (*theirs, their_info) = native.step(actions), sync.step(actions)
            _expect(_same(ours, theirs) and _agrees(our_info, their_info), problem)
            ended = ours[2] | ours[3]
            if mode is AutoresetMode.DISABLED and ended.any():
                starts = [envs.reset(options={"reset_mask": ended})[0] for envs in (native, sync)]
                _expect(_same(*starts), problem)
    return True


def _agrees(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    """Whether all that we report is in their info. Single environments report more often."""
    for key, value in ours.items():
        if isinstance(value, dict):
            if not _agrees(value, theirs[key]):
                return False
        elif not key.startswith("_"):
            rows = ours["_" + key]
            if not (theirs["_" + key][rows].all() and _same([*value[rows]], [*theirs[key][rows]])):
                return False
    return True


def _gymnasium(subject: _Subject) -> bool:
    from gymnasium.utils.env_checker import check_env

    if subject.single:
        with _no_window():
            check_env(gym.make(subject.id, **subject.arguments).unwrapped)
    return subject.single


def _pettingzoo(subject: _Subject) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # its tests import its own deprecated games
        from pettingzoo import test

    def parallel() -> Any:
        return ocean_envs.parallel_env(subject.id, **subject.arguments)

    def aec() -> Any:
        return ocean_envs.aec_env(subject.id, max_cycles=subject.time_limit, **subject.arguments)

    with contextlib.redirect_stdout(io.StringIO()):
        test.parallel_api_test(parallel(), subject.steps)
        test.api_test(aec(), subject.steps)
        test.parallel_seed_test(parallel, subject.steps)
        test.seed_test(aec, subject.steps)


def _stable_baselines3(subject: _Subject) -> bool:
    try:
        from stable_baselines3.common.env_checker import check_env
    except ModuleNotFoundError:
        return False
    if subject.single:
        with warnings.catch_warnings():
            # It advises against any shape but a vector or an image, and "grid" asks for one.
            if subject.arguments.get("obs_type") == "grid":
                warnings.filterwarnings("ignore", ".*unconventional shape")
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


_CHECKS: tuple[Callable[[_Subject], bool | None], ...] = (
    _reading_changes_nothing,
    _seeding,
    _spaces,
    _snapshots,
    _autoreset,
    _threads,
    _rendering,
    _sync_vector_env,
    _gymnasium,
    _pettingzoo,
    _stable_baselines3,
)

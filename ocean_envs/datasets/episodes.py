"""Plays a batch in blocks of steps, and cuts each row's part of them into episodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import gymnasium as gym
import numpy as np

from ocean_envs.evaluation.players import PolicyFunction
from ocean_envs.signals import Stop

_BLOCK_BYTES, _LONGEST_BLOCK = 2**25, 512

#: Arrays by Minari's names for them, and what is known of the episode as a whole.
Episode = tuple[dict[str, Any], dict[str, Any]]


class Recorder:
    """Keeps the moves of ``seats``, a mask. ``envs`` must reset in the same step."""

    def __init__(self, envs: Any, policy: PolicyFunction, seats: np.ndarray, seed: int) -> None:
        self.envs, self.policy, self.seed = envs, policy, seed
        self.obs, self.info = envs.reset(seed=seed)
        self.first, self.fresh = np.ones((2, envs.num_envs), bool)
        self.recording = np.resize(seats, envs.num_envs)
        self.names = envs.game.agent_names()
        self.pieces: list[list[dict[str, Any]]] = [[] for _ in range(envs.num_envs)]

    def play(self, moves: int, stop: Stop) -> Iterator[Episode]:
        """Once the moves are used up, each row stops where it would make its next."""
        size = self.envs.num_envs * 8 * gym.spaces.flatdim(self.envs.single_observation_space)
        longest = min(max(_BLOCK_BYTES // size, 1), _LONGEST_BLOCK)
        while self.recording.any():
            steps: list[dict[str, Any]] = []
            infos = []
            while len(steps) < longest:
                if stop.is_set():
                    stop.leave()
                moving = self._moving()
                done = np.flatnonzero(moving if moves else moving | self.recording & self.first)
                if len(done := done[moves:]):
                    break
                steps.append(self._step() | {"moved": moving})
                infos.append(self.info)
                moves -= int(moving.sum())
            if steps:
                yield from self._cut(_each(lambda *column: np.stack(column, 1), *steps), infos)
            self.recording[done] = False
            for row in done.tolist():
                yield from self._finish(row, self.obs, self.info, cut_short=True)

    def _moving(self) -> np.ndarray:
        """Every step is a lone learner's move. Among several, one may wait for its turn."""
        return self.recording & (len(self.names) == 1 or self.info.get("acting", True))

    def _step(self) -> dict[str, Any]:
        space, seen = self.envs.single_action_space, _seen(self.obs, self.info)
        given = _each(np.copy, self.obs)  # the policy is free to change its own
        actions = self.policy(given, self.info, self.first)
        self.obs, rewards, terminated, truncated, self.info = self.envs.step(actions)
        self.first = terminated | truncated
        actions = np.array(np.asarray(actions), space.dtype)
        if isinstance(space, gym.spaces.Box):
            actions = actions.clip(space.low, space.high)  # as the game did
        results = {"rewards": rewards, "terminations": terminated, "truncations": truncated}
        return {"seen": seen, "actions": actions, **results}

    def _cut(self, block: dict[str, Any], infos: list[dict[str, Any]]) -> Iterator[Episode]:
        ended = block["terminations"] | block["truncations"]
        for row in np.flatnonzero(self.recording).tolist():
            start = 0
            for end in np.flatnonzero(ended[row]).tolist():
                self._keep(block, row, slice(start, start := end + 1))
                yield from self._finish(row, infos[end]["final_obs"], infos[end]["final_info"])
            if start < len(infos):
                self._keep(block, row, slice(start, None))

    def _keep(self, block: dict[str, Any], row: int, steps: slice) -> None:
        self.pieces[row].append(_each(lambda column: column[row, steps].copy(), block))

    def _finish(self, row: int, obs: Any, info: Any, cut_short: bool = False) -> Iterator[Episode]:
        """A row's pieces joined up, with what it saw at the end, if it has made a move."""
        pieces, self.pieces[row] = self.pieces[row], []
        fresh, self.fresh[row] = self.fresh[row], False
        if not any(piece["moved"].any() for piece in pieces):
            return
        steps = _each(lambda *parts: np.concatenate(parts), *pieces)
        steps["truncations"][-1] |= cut_short
        if not (moved := steps.pop("moved")).all():
            steps = _without_waiting(steps, np.flatnonzero(moved))
        last = _each(lambda column: column[row], _seen(obs, info))
        seen = _each(lambda most, one: np.concatenate([most, [one]]), steps.pop("seen"), last)
        world, seat = divmod(row, len(self.names))
        if len(self.names) > 1:
            yield steps | seen, {"agent": self.names[seat]}
        else:
            yield steps | seen, {"seed": self.seed + world} if fresh else {}


def _without_waiting(steps: dict[str, Any], moves: np.ndarray) -> dict[str, Any]:
    """A move earns all that comes before the next, and the first also what came before it."""
    kept, starts = _each(lambda column: column[moves], steps), [0, *moves[1:]]
    for name in ("terminations", "truncations"):
        kept[name] = np.logical_or.reduceat(steps[name], starts)
    return kept | {"rewards": np.add.reduceat(steps["rewards"], starts)}


def _seen(obs: Any, info: dict[str, Any]) -> dict[str, Any]:
    return {"observations": obs, "infos": {k: info[k] for k in info.keys() & {"action_mask"}}}


def _each(function: Callable[..., Any], *values: Any) -> Any:
    """Applies a function to arrays, or to those at the same place in dicts."""
    if not isinstance(values[0], dict):
        return function(*values)
    return {key: _each(function, *(value[key] for value in values)) for key in values[0]}

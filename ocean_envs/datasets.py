"""Writes a bot's or a policy's play as a Minari dataset, straight from a batch."""

from __future__ import annotations

import os
import shutil
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from ocean_envs import registry
from ocean_envs.core.config import describe, whole_number
from ocean_envs.core.extras import require
from ocean_envs.core.limits import MAX_SEATS
from ocean_envs.core.spaces import random_actions
from ocean_envs.evaluation import contestants, players
from ocean_envs.play import runs
from ocean_envs.runtime.seeds import clean_seed

__all__ = ["collect"]

STEPS_A_ROW = 16_384  # by default, so that few of a row's episodes are cut short
FEWEST_ROWS, MOST_ROWS = 8, 256
_BLOCK_BYTES, _LONGEST_BLOCK = 2**25, 512

Policy = Callable[[Any, dict[str, Any], np.ndarray], Any]


def collect(
    game: str | os.PathLike[str],
    dataset_id: str,
    policy: str | os.PathLike[str] | Policy | None = None,
    *,
    steps: int = 100_000,
    num_envs: int | None = None,
    seed: int = 0,
    greedy: bool | None = None,
    **arguments: Any,
) -> Any:
    """Plays ``steps`` steps, and returns the ``MinariDataset`` that now holds them.

    ``policy`` is ``"bot"``, which is the default, ``"random"``, a run's folder, or a function
    ``(obs, info, first) -> actions``. A run's folder may also stand in place of the game. Other
    keywords go to the game. The episode that each row is in at the end is marked as truncated.
    """
    minari = require("minari", "datasets")
    require("h5py", "datasets")
    steps, seed = whole_number("steps", steps, 1, 2**53), clean_seed(seed)
    usual = min(max(steps // STEPS_A_ROW, FEWEST_ROWS), MOST_ROWS)
    rows = min(
        whole_number("num_envs", usual if num_envs is None else num_envs, 1, MAX_SEATS), steps
    )
    folder = _new_folder(dataset_id)
    entry, player, arguments = _open(game, policy, greedy, arguments)
    with (
        closing(gym.make(entry.id, **arguments)) as single,
        closing(gym.make_vec(entry.id, rows, autoreset_mode="SameStep", **arguments)) as envs,
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", "`.*` is set to None")  # an author, a link and so on
        episodes = _Episodes(envs, _as_function(player, envs, seed), seed)
        name = player if isinstance(player, str) else "policy"
        try:
            return minari.create_dataset_from_buffers(
                dataset_id,
                (minari.data_collector.EpisodeBuffer(**each) for each in episodes.play(steps)),
                env=single,
                algorithm_name=name,
                description=f"{steps:,} steps of {entry.id}, played by {name!r} with seed {seed}.",
                requirements=["ocean-envs"],
                jpeg_encoding=False,  # it would change the observations
            )
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise


def _new_folder(dataset_id: str) -> Any:
    from minari.dataset.minari_dataset import parse_dataset_id
    from minari.storage.datasets_root_dir import get_dataset_path

    try:
        parse_dataset_id(dataset_id)
    except (ValueError, TypeError):
        raise ValueError(
            f"a dataset's id is a name and a version, such as ocean/2048/bot-v0, "
            f"not {describe(dataset_id)}"
        ) from None
    folder = get_dataset_path(dataset_id)
    if folder.exists():
        raise FileExistsError(f"{folder} already exists. Choose another id, such as a new version.")
    return folder


def _open(
    game: Any, policy: Any, greedy: bool | None, arguments: dict[str, Any]
) -> tuple[registry.Registration, Any, dict[str, Any]]:
    """The game, the player, and the arguments of one learner's game."""
    if arguments.get("num_agents") not in (None, 1):
        raise ValueError("a Minari episode is one agent's, so num_agents must be 1. See num_bots")
    if isinstance(policy, str | os.PathLike) and policy not in ("bot", "random"):
        if not players.is_run(policy):
            raise ValueError(f'policy must be "bot", "random" or a run\'s folder, not {policy!r}')
        policy, greedy = runs.open_run(policy, None, greedy)[1], None
    game, policy = runs.open_run(game, policy, greedy)
    entry = registry.find(game)
    trained = runs.trained_arguments(policy, entry.id, arguments)
    if trained is not None:
        if trained.pop("num_agents", 1) != 1 and "num_bots" not in arguments:
            trained.pop("num_bots", None)
        arguments = contestants.with_same_view(entry, policy, trained)
    return entry, "bot" if policy is None else policy, arguments


def _as_function(player: Any, envs: Any, seed: int) -> Policy:
    space, rng = envs.single_action_space, np.random.default_rng(seed)
    if player == "random":
        return lambda obs, info, first: random_actions(
            space, len(first), rng, info.get("action_mask")
        )
    if player == "bot":
        if not envs.has_bot:
            raise ValueError(f'{envs.game.title} has no bot: choose the policy "random" or a run')
        return lambda *_: envs.bot_actions()
    if not callable(player):
        raise TypeError(f"a policy is a function (obs, info, first), not {describe(player)}")
    if hasattr(player, "config"):
        import torch

        players.attached(player, envs, seed)
        torch.manual_seed(seed)
    return player


def _each(function: Callable[..., Any], *values: Any) -> Any:
    """Applies a function to arrays, or to those at the same place in dicts."""
    if not isinstance(values[0], dict):
        return function(*values)
    return {key: _each(function, *(value[key] for value in values)) for key in values[0]}


class _Episodes:
    """Plays blocks of steps, and cuts each row's part of them into episodes."""

    def __init__(self, envs: Any, policy: Policy, seed: int) -> None:
        self.envs, self.policy = envs, policy
        self.obs, self.info = envs.reset(seed=seed)
        self.first = np.ones(envs.num_envs, bool)
        self.pieces: list[list[dict[str, Any]]] = [[] for _ in range(envs.num_envs)]

    def play(self, steps: int) -> Iterator[dict[str, Any]]:
        rows = self.envs.num_envs
        size = rows * 8 * gym.spaces.flatdim(self.envs.single_observation_space)
        longest = min(max(_BLOCK_BYTES // size, 1), _LONGEST_BLOCK)
        whole, extra = divmod(steps, rows)
        for start in range(0, whole, longest):
            yield from self._block(min(longest, whole - start), rows)
        yield from self._cut_short(range(extra, rows))
        if extra:
            yield from self._block(1, extra)
            yield from self._cut_short(range(extra))

    def _block(self, length: int, rows: int) -> Iterator[dict[str, Any]]:
        """Plays on, and keeps the steps of the first ``rows`` rows."""
        steps, infos, dtype = [], [], self.envs.single_action_space.dtype
        for _ in range(length):
            seen = self._seen(self.obs, self.info)
            actions = self.policy(self.obs, self.info, self.first)
            self.obs, rewards, terminated, truncated, self.info = self.envs.step(actions)
            self.first = terminated | truncated
            done = {"rewards": rewards, "terminations": terminated, "truncations": truncated}
            steps.append({"seen": seen, "actions": np.array(actions, dtype), **done})
            infos.append(self.info)
        block = _each(lambda *column: np.stack(column, 1), *steps)
        for row in range(rows):
            start = 0
            for end in np.flatnonzero(
                block["terminations"][row] | block["truncations"][row]
            ).tolist():
                self._keep(block, row, slice(start, start := end + 1))
                last = self._seen(infos[end]["final_obs"], infos[end]["final_info"])
                yield self._episode(row, _row(last, row))
            if start < length:
                self._keep(block, row, slice(start, length))

    def _keep(self, block: dict[str, Any], row: int, steps: slice) -> None:
        self.pieces[row].append(_each(lambda column: column[row, steps].copy(), block))

    def _cut_short(self, rows: range) -> Iterator[dict[str, Any]]:
        for row in filter(lambda row: self.pieces[row], rows):
            self.pieces[row][-1]["truncations"][-1] = True
            yield self._episode(row, _row(self._seen(self.obs, self.info), row))

    def _episode(self, row: int, last: dict[str, Any]) -> dict[str, Any]:
        """A row's pieces joined up, with what it saw at the end."""
        episode = _each(lambda *parts: np.concatenate(parts), *self.pieces[row])
        self.pieces[row] = []
        seen = _each(lambda most, one: np.concatenate([most, [one]]), episode.pop("seen"), last)
        return episode | seen

    @staticmethod
    def _seen(obs: Any, info: dict[str, Any]) -> dict[str, Any]:
        return {"observations": obs, "infos": {k: info[k] for k in info.keys() & {"action_mask"}}}


def _row(batch: Any, row: int) -> Any:
    return _each(lambda column: column[row], batch)

"""Plays two players in one batch, every start in both seatings."""

import hashlib
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from ocean_envs.core.config import describe
from ocean_envs.core.spaces import as_actions, check_values, leaves
from ocean_envs.registry import Registration

from .arguments import Values
from .contestants import fitted, open_worlds
from .episodes import MATCH_WORLDS, Episodes, scattered
from .players import attached, seeded

STEP_LIMIT = 10_000  # for a game that has no time limit
_STEPS_AT_ONCE = 64  # hashing takes a call for each world

Entrant = tuple[str, Any]  # a name, and an opened player


@dataclass(frozen=True)
class Games:
    """Each row's first episode, as (world, seat). Worlds w and starts + w have the same start."""

    begun: np.ndarray  # for each world, whether it outlasted the opening
    digests: list[bytes]  # and a hash of its game
    owners: np.ndarray  # 0 for the first player's rows, and 1 for the other's
    merits: np.ndarray
    returns: np.ndarray
    scores: np.ndarray
    cut_off: np.ndarray


def limit_steps(envs: Any) -> int:
    """Makes sure that episodes end, and gives the most steps that one can take."""
    batch = envs.unwrapped
    own = batch.game.time_limit
    if batch.max_episode_steps == -1:
        batch.max_episode_steps = own or STEP_LIMIT
    return min(batch.max_episode_steps, own or batch.max_episode_steps)


def play_games(
    entry: Registration,
    arguments: Values,
    players: tuple[Entrant, Entrant],
    sides: np.ndarray,
    starts: int,
    seed: int,
    opening: int,
) -> Games:
    """``sides`` has each seat's player in the first half of the worlds. Then they change seats."""
    owners = np.repeat([sides, 1 - sides], starts, axis=0)
    seeds = np.random.default_rng((seed, MATCH_WORLDS)).integers(2**31, size=5).tolist()
    _, of_opening, of_torch, *of_players = seeds
    first_world = scattered((seed, MATCH_WORLDS))
    with closing(open_worlds(entry, arguments, 2 * starts)) as envs, seeded(of_torch):
        limit, game = limit_steps(envs), envs.unwrapped.game
        episodes = Episodes(envs, [first_world + start for start in range(starts)] * 2)
        choose, hashes = _Choosers(envs, players, owners.ravel(), of_players), _Hashes(2 * starts)
        at_random = attached("random", envs, of_opening)
        live: Any = np.ones(2 * starts, bool)  # worlds with a row in its first episode
        begun, cut_off = ~live, np.zeros(envs.num_envs, bool)
        for step in range(limit):
            seen = episodes.obs, episodes.info, episodes.first
            if step == opening:  # a start is what the rows see, by whatever opening
                begun = live
                parts = leaves(envs.single_observation_space, episodes.obs)
                hashes.add(live, *(part for _, part in parts))
            if step < opening:
                choose.watch(*seen)
                actions = np.concatenate([at_random(*seen)[: envs.num_envs // 2]] * 2)
            else:
                actions = choose(*seen)
            _, rewards, terminated, truncated, _ = result = envs.step(actions)
            if step >= opening:
                hashes.add(live, actions, rewards)
            cut_off |= truncated & ~terminated & ~episodes.reported
            episodes.advance(result, ~episodes.reported)
            if not (live := ~episodes.reported.reshape(owners.shape).all(1)).any():
                break
            choose.keep_to(live)
    if not begun.any():
        raise ValueError(f"every game ended within its opening of {opening:,} random moves")
    merits = np.asarray(game.merit(episodes.reports), float)
    if merits.shape != (owners.size,) or not np.isfinite(merits).all():
        raise ValueError(
            f"{game.title}.merit must give a finite number for each report, not {describe(merits)}"
        )
    columns = owners, merits, episodes.reports["episode_return"], episodes.reports["score"], cut_off
    return Games(begun, hashes.digests(), *(column.reshape(owners.shape) for column in columns))


class _Choosers:
    """Two players as one. Each is called on the whole batch, and decides in its own rows."""

    def __init__(self, envs: Any, players: Any, owners: np.ndarray, seeds: list[int]) -> None:
        self.space = envs.single_action_space
        rows = [owners == 0, owners == 1]
        if players[0][1] is players[1][1]:  # called twice, it would remember each step twice
            players, rows = players[:1], [rows[0] | rows[1]]
        self.players = [
            (name, fitted(name, player, envs, seed, own), own)
            for (name, player), own, seed in zip(players, rows, seeds, strict=False)
        ]
        pairs = zip(players, self.players, strict=True)
        self.watchers = [each for (_, given), (_, each, _) in pairs if not isinstance(given, str)]

    def keep_to(self, worlds: np.ndarray) -> None:
        """Stops playing in the others. A bot is slow, and one game can last thousands of steps."""
        for _, _, own in self.players:
            own.reshape(len(worlds), -1)[~worlds] = False

    def watch(self, obs: Any, info: dict[str, Any], first: np.ndarray) -> None:
        """Shows a step of the opening to those that may have a memory."""
        for player in self.watchers:
            player(obs, info, first)

    def __call__(self, obs: Any, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        """A row that waits for its turn gets zeros, so that what is ignored makes no game new."""
        space, merged = self.space, np.zeros((len(first), *self.space.shape), self.space.dtype)
        for name, player, own in self.players:
            actions = player(obs, info, first)
            used = (own & info.get("acting", True)).reshape(-1, *[1] * len(space.shape))
            try:
                actions = np.where(used, as_actions(actions, space, first.shape), 0)
                check_values(actions, space)
            except (TypeError, ValueError) as error:
                raise type(error)(f"the player {name}: {error}") from None
            if hasattr(space, "low"):
                actions = actions.clip(space.low, space.high)
            np.copyto(merged, actions, casting="unsafe", where=used)
        return merged


class _Hashes:
    """A hash of each world's game."""

    def __init__(self, worlds: int) -> None:
        self._hashes = [hashlib.blake2b(digest_size=16) for _ in range(worlds)]
        self._pending: list[np.ndarray] = []

    def add(self, live: np.ndarray, *columns: np.ndarray) -> None:
        for column in columns:
            by_world = np.ascontiguousarray(column).reshape(len(live), -1).view(np.uint8)
            self._pending.append(by_world * live[:, None])
        if len(self._pending) >= 2 * _STEPS_AT_ONCE:
            self.digests()

    def digests(self) -> list[bytes]:
        if self._pending:
            for each, line in zip(self._hashes, np.hstack(self._pending), strict=True):
                each.update(line.tobytes())
        self._pending = []
        return [each.digest() for each in self._hashes]

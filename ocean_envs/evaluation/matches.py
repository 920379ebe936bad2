"""Plays policies against each other, every start in both seatings."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import torch

from ocean_envs.core.config import describe, whole_number
from ocean_envs.core.extras import require
from ocean_envs.core.game import Game
from ocean_envs.runtime.actions import as_actions, check_values
from ocean_envs.runtime.registration import Registration
from ocean_envs.runtime.seeds import clean_seed
from ocean_envs.training.networks.encoders import leaves
from ocean_envs.training.ppo.parallel import torch_threads
from ocean_envs.training.settings.config import checked, plain

from . import contestants, ratings
from .contestants import Arguments
from .envs import full_id, ocean_game
from .ratings import Pairing
from .scores import random_player

STARTS, OPENING = 100, 4
MOST_STARTS = 1_000_000
STEP_LIMIT = 10_000  # for a game that has no time limit
MATCH_WORLDS = 2  # a stream of seeds apart from those of training and evaluation
_LEVEL = 1e-9  # merits closer than this differ by rounding alone

Results = dict[str, Any]


def play_pair(
    env_id: str,
    arguments: Arguments,
    one: Any,
    other: Any,
    *,
    starts: int = STARTS,
    seed: int = 0,
    opening: int | None = None,
) -> Pairing:
    """Plays ``starts`` starts in both seatings, as one batch. The result is from ``one``'s side.

    The game gets exactly these ``arguments``, and its natural seats if they name none. A start
    includes ``opening`` random moves: by default a few if the game has turns. The global random
    states of PyTorch and NumPy are left as they were.
    """
    entry = match_game(env_id)
    players = [
        (name := contestants.name_of(player), contestants.opened(name, player, entry))
        for player in (one, other)
    ]
    return _play(entry, arguments, players, starts, seed, opening)


def match(
    game: str,
    players: Any,
    *,
    starts: int = STARTS,
    seed: int = 0,
    opening: int | None = None,
    greedy: bool | None = None,
    env_args: Arguments | None = None,
    on_pair: Callable[[Results], None] | None = None,
    **arguments: Any,
) -> Results:
    """Plays every pair of ``players``, a list or a dict by name, and rates them.

    A player is "bot", "random", a run or its path, or a function ``(obs, info, first)``. Other
    keywords go to the game, as does ``env_args``. ``on_pair`` gets each pair's result when it is
    known. Gives what ``ocean match --json`` writes.
    """
    entry, players = match_game(game), contestants.named(players)
    given = checked("env_args", env_args) | arguments
    _sides(contestants.seated_game(entry, given))
    players = {name: contestants.opened(name, one, entry, greedy) for name, one in players.items()}
    arguments = contestants.arguments_for(entry, players.values(), given)
    with closing(contestants.open_worlds(entry, arguments, 1)) as envs:
        for name, player in players.items():  # before any pair has taken time
            contestants.attached(name, player, envs, 0)
        rules, limit = envs.unwrapped.game, _limit_steps(envs)
    starts, seed, opening = _checked(rules, starts, seed, opening)
    require("choix", "train")

    pairings, pairs = {}, []
    for first, second in combinations(players.items(), 2):
        with torch_threads(min(torch.get_num_threads(), 4)):
            pairing = _play(entry, arguments, [first, second], starts, seed, opening)
        pairings[first[0], second[0]] = pairing
        pairs.append(_described(first[0], second[0], pairing))
        if on_pair:
            on_pair(pairs[-1])

    at_random = (name for name, one in players.items() if isinstance(one, str) and one == "random")
    anchor = next(at_random, None)
    standings = _standings(list(players), pairings, anchor, seed)
    for standing in standings:
        player = players[standing["name"]]
        if contestants.config_of(player):
            standing["greedy"] = getattr(player, "greedy", None)
            standing["trained_with"] = _as_json(contestants.trained_otherwise(player, rules))
    return {
        "game": entry.id,
        "title": rules.title,
        "arguments": _as_json(arguments),
        "teams": [int(team) for team in rules.seat_teams()],
        "uneven_teams": rules.uneven_teams,
        "starts": starts,
        "opening": opening,
        "step_limit": limit,
        "seed": seed,
        "anchor": anchor,
        "confidence": ratings.CONFIDENCE,
        "players": standings,
        "pairs": pairs,
    }


def match_game(name: str) -> Registration:
    """The game for a name or an id."""
    env_id = full_id(checked("env_id", name))
    if (entry := ocean_game(env_id)) is None:
        raise ValueError(f"a match needs a game built on Ocean. For {env_id}, use `ocean evaluate`")
    return entry


def _checked(game: Game[Any], starts: Any, seed: Any, opening: Any) -> tuple[int, int, int]:
    if opening is None:
        opening = OPENING if game.takes_turns else 0
    starts = whole_number("starts", starts, 1, MOST_STARTS)
    return starts, clean_seed(seed), whole_number("opening", opening, 0, STEP_LIMIT)


def _sides(game: Game[Any]) -> np.ndarray:
    """For each seat 0 or 1: the teams go to the two players in turn."""
    teams, places = np.unique(game.seat_teams(), return_inverse=True)
    if len(teams) < 2:
        why = "one seat for a player" if game.num_agents == 1 else "all its players on one team"
        raise ValueError(
            f"this game of {game.title} has {why}, so there is nobody to play against. "
            "`ocean evaluate` scores a run by itself"
        )
    return places % 2


def _limit_steps(envs: Any) -> int:
    """Makes sure that episodes end, and gives the most steps that one can take."""
    batch = envs.unwrapped
    own = batch.game.time_limit
    if batch.max_episode_steps == -1:
        batch.max_episode_steps = own or STEP_LIMIT
    return min(batch.max_episode_steps, own or batch.max_episode_steps)


# ---- Playing


def _play(
    entry: Registration,
    arguments: Arguments,
    players: Sequence[tuple[str, Any]],
    starts: int,
    seed: int,
    opening: int | None,
) -> Pairing:
    game = contestants.seated_game(entry, arguments)
    starts, seed, opening = _checked(game, starts, seed, opening)
    sides = _sides(game)
    # Worlds w and starts + w have the same start. In the later one the players have changed seats.
    owners = np.repeat([sides, 1 - sides], starts, axis=0)
    seeds = np.random.default_rng((seed, MATCH_WORLDS)).integers(2**31, size=5).tolist()
    of_worlds, of_opening, of_torch, *of_players = seeds

    with closing(contestants.open_worlds(entry, arguments, 2 * starts)) as envs, _seeded(of_torch):
        limit, record = _limit_steps(envs), _Record(*owners.shape)
        obs, info = envs.reset(seed=[of_worlds + start for start in range(starts)] * 2)
        choose = _Choosers(envs, players, owners.ravel(), of_players)
        at_random, first = random_player(envs, of_opening), np.ones(envs.num_envs, bool)
        for step in range(limit):
            if step < opening:
                choose.watch(obs, info, first)
                actions = np.concatenate([at_random(obs, info, first)[: len(first) // 2]] * 2)
            else:
                if step == opening:
                    record.begin([part for _, part in leaves(envs.single_observation_space, obs)])
                actions = choose(obs, info, first)
            obs, rewards, terminated, truncated, info = envs.step(actions)
            if step >= opening:
                record.add(actions, rewards)
            first = terminated | truncated
            record.note_endings(first, terminated, info)
            if not record.live.any():
                break
            choose.keep_to(record.live)
    if not record.begun.any():
        raise ValueError(f"every game ended within its opening of {opening:,} random moves")
    return _judge(game, record, owners)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """``torch.manual_seed`` would also seed, for good, the GPUs that are not in use."""
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(gpus):
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
        yield


class _Choosers:
    """Two players as one. Each is called on the whole batch, and decides in its own rows."""

    def __init__(
        self, envs: Any, players: Sequence[tuple[str, Any]], owners: np.ndarray, seeds: list[int]
    ) -> None:
        self.space = envs.single_action_space
        rows = [owners == 0, owners == 1]
        if players[0][1] is players[1][1]:  # called twice, it would remember each step twice
            players, rows = players[:1], [rows[0] | rows[1]]
        self.players = [
            (name, contestants.attached(name, player, envs, seed, own), own)
            for (name, player), own, seed in zip(players, rows, seeds, strict=False)
        ]
        self.watchers = [player for _, player in players if not isinstance(player, str)]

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


class _Record:
    """The report of each row's first episode, and a hash of each world's game."""

    STEPS_AT_ONCE = 64  # hashing takes a call for each world

    def __init__(self, worlds: int, seats: int) -> None:
        self.playing = np.ones(worlds * seats, bool)  # rows in their first episode
        self.live = np.ones(worlds, bool)  # worlds with such a row
        self.begun = np.zeros(worlds, bool)  # worlds that outlasted the opening
        self.cut_off = np.zeros(worlds * seats, bool)
        self.reports: dict[str, np.ndarray] = {}
        self._hashes = [hashlib.blake2b(digest_size=16) for _ in range(worlds)]
        self._pending: list[np.ndarray] = []

    def begin(self, observations: list[np.ndarray]) -> None:
        """A start is what the rows see, so two openings that reach one position are the same."""
        self.begun = self.live.copy()
        self.add(*observations)

    def add(self, *columns: np.ndarray) -> None:
        for column in columns:
            by_world = np.ascontiguousarray(column).reshape(len(self.live), -1).view(np.uint8)
            self._pending.append(by_world * self.live[:, None])
        if len(self._pending) >= 2 * self.STEPS_AT_ONCE:
            self._flush()

    def note_endings(self, ended: np.ndarray, terminated: np.ndarray, info: dict[str, Any]) -> None:
        if not (rows := ended & self.playing).any():
            return
        for name, column in info["final_info"].items():
            if not name.startswith("_") and name != "action_mask":
                self.reports.setdefault(name, np.zeros_like(column))[rows] = column[rows]
        self.cut_off |= rows & ~terminated
        self.playing &= ~rows
        self.live[:] = self.playing.reshape(len(self.live), -1).any(1)

    def digests(self) -> list[bytes]:
        self._flush()
        return [each.digest() for each in self._hashes]

    def _flush(self) -> None:
        if self._pending:
            for each, line in zip(self._hashes, np.hstack(self._pending), strict=True):
                each.update(line.tobytes())
        self._pending = []


def _judge(game: Game[Any], record: _Record, owners: np.ndarray) -> Pairing:
    merit = np.asarray(game.merit(record.reports), float)
    if merit.shape != (owners.size,) or not np.isfinite(merit).all():
        raise ValueError(
            f"{game.title}'s merit must give a finite number for each report, not {describe(merit)}"
        )
    merit, worlds, digests = merit.reshape(owners.shape), len(owners), record.digests()
    means = np.stack([np.mean(merit, 1, where=owners == player) for player in (0, 1)], 1)
    cut_off = record.cut_off.reshape(owners.shape)

    # Each line has the worlds that make one game.
    games = np.arange(worlds).reshape(2, -1).T if game.uneven_teams else np.arange(worlds)[:, None]
    played = games[record.begun[games].all(1)]
    distinct: dict[tuple, np.ndarray] = {}
    for line in played:
        key = tuple((owners[w, 0], digests[w], merit[w].tobytes()) for w in line)
        distinct.setdefault(key, line)
    kept = np.array(list(distinct.values()))

    totals = means[kept].sum(1)
    lead = totals[:, 0] - totals[:, 1]
    return Pairing(
        outcomes=np.where(abs(lead) <= _LEVEL, 0.5, lead > 0),
        starts=kept[:, 0] % (worlds // 2),
        repeats=len(played) - len(kept),
        ended_in_opening=len(games) - len(played),
        cut_off=int(cut_off[kept].any((1, 2)).sum()),
        merits=(float(totals[:, 0].mean()), float(totals[:, 1].mean())),
    )


# ---- Results


def _described(one: str, other: str, pairing: Pairing) -> Results:
    counts = ("games", "wins", "draws", "losses", "score", "repeats", "ended_in_opening", "cut_off")
    result: Results = {"players": [one, other], "merits": list(pairing.merits)}
    return result | {name: getattr(pairing, name) for name in counts}


def _standings(
    names: list[str], pairings: ratings.Pairings, anchor: str | None, seed: int
) -> list[Results]:
    """The players from the best down. A lead is over the next one."""
    fitted = ratings.fit(names, pairings, anchor)
    samples = ratings.resample(names, pairings, anchor, seed)
    standings: list[Results] = [
        {"name": name, "rating": fitted[name], "interval": ratings.interval(samples[name])}
        | {"lead": None, "lead_interval": None}
        for name in sorted(names, key=lambda name: -fitted[name])
    ]
    for above, below in pairwise(standings):
        above["lead"] = above["rating"] - below["rating"]
        above["lead_interval"] = ratings.interval(samples[above["name"]] - samples[below["name"]])
    return standings


def _as_json(arguments: Arguments) -> Arguments:
    return {k: list(v) if isinstance(v, tuple) else v for k, v in plain(arguments).items()}

"""Matches: every pair of players against each other, or in a cooperative game as partners."""

from collections.abc import Callable
from contextlib import closing
from itertools import combinations, combinations_with_replacement, pairwise
from typing import Any

import numpy as np

from ocean_envs.core.config import whole_number
from ocean_envs.core.extras import require
from ocean_envs.core.game import Game
from ocean_envs.registry import Registration

from . import contestants, cross_play, ratings
from .arguments import Values
from .envs import full_id, ocean_game
from .pairs import STEP_LIMIT, Games, limit_steps, play_games
from .players import config_of
from .ratings import Pairing
from .scores import Results
from .tasks import checked_field, plain

STARTS, OPENING = 100, 4
MOST_STARTS = 1_000_000
_LEVEL = 1e-9  # merits closer than this differ by rounding alone


def play_pair(
    env_id: str,
    arguments: Values,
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
    game = contestants.seated_game(entry, arguments)
    if _is_cooperative(game):
        raise ValueError(f"{game.title} has all its players on one team: `match` gives cross-play")
    first, second = contestants.opened(contestants.named([one, other]), entry, None).items()
    how = _checked(game, starts, seed, opening)
    return _pairing(game, play_games(entry, arguments, (first, second), _sides(game), *how))


def match(
    game: str,
    players: Any,
    *,
    starts: int = STARTS,
    seed: int = 0,
    opening: int | None = None,
    greedy: bool | None = None,
    env_args: Values | None = None,
    on_pair: Callable[[Results], None] | None = None,
    **arguments: Any,
) -> Results:
    """Plays every pair of ``players``, a list or a dict by name, and rates them.

    In a cooperative game the two are partners, and the result is the cross-play matrix. A player
    is "bot", "random", "trained", a run or its path, an exported file, or a function ``(obs, info,
    first)``. Other keywords go to the game, as does ``env_args``. ``on_pair`` is told of each pair
    when it has played. Gives what ``ocean match --json`` writes.
    """
    entry, players = match_game(game), contestants.named(players)
    given = checked_field("env_args", env_args) | arguments
    _is_cooperative(contestants.seated_game(entry, given))
    players = contestants.opened(players, entry, greedy)
    arguments = contestants.arguments_for(entry, players.values(), given)
    with closing(contestants.open_worlds(entry, arguments, 1)) as envs:
        for name, player in players.items():  # before any pair has taken time
            contestants.fitted(name, player, envs, 0)
        rules, limit = envs.unwrapped.game, limit_steps(envs)
    how, cooperative = _checked(rules, starts, seed, opening), _is_cooperative(rules)
    require("scipy" if cooperative else "choix", "train")

    sides = (cross_play.sides if cooperative else _sides)(rules)
    played: dict[tuple[str, str], Any] = {}
    for one, other in (combinations_with_replacement if cooperative else combinations)(players, 2):
        pair = (one, players[one]), (other, players[other])
        games = play_games(entry, arguments, pair, sides, *how)
        played[one, other] = games if cooperative else _pairing(rules, games)
        if on_pair:
            names = {"players": [one, other]}
            on_pair(names if cooperative else names | _described(played[one, other]))

    results = cross_play.results(rules, played) if cooperative else _rated(players, played, how[1])
    for standing in results["players"]:
        if config_of(player := players[standing["name"]]):
            standing["greedy"] = player.greedy
            standing["trained_with"] = _as_json(contestants.trained_otherwise(player, rules))
    return {
        "game": entry.id,
        "title": rules.title,
        "arguments": _as_json(arguments),
        "cooperative": cooperative,
        "teams": [int(team) for team in rules.seat_teams()],
        "uneven_teams": rules.uneven_teams,
        **dict(zip(("starts", "seed", "opening"), how, strict=True)),
        "step_limit": limit,
        "confidence": ratings.CONFIDENCE,
    } | results


def match_game(name: str) -> Registration:
    """The game for a name or an id."""
    env_id = full_id(checked_field("env_id", name))
    if (entry := ocean_game(env_id)) is None:
        raise ValueError(f"a match needs a game built on Ocean. For {env_id}, use `ocean evaluate`")
    return entry


def _checked(game: Game[Any], starts: Any, seed: Any, opening: Any) -> tuple[int, int, int]:
    if opening is None:  # random moves make rivals' games differ, but would spoil partners'
        opening = OPENING if game.takes_turns and not _is_cooperative(game) else 0
    return (
        whole_number("starts", starts, 1, MOST_STARTS),
        whole_number("seed", seed, 0, 2**64 - 1),
        whole_number("opening", opening, 0, STEP_LIMIT),
    )


def _is_cooperative(game: Game[Any]) -> bool:
    if game.num_agents == 1:
        raise ValueError(
            f"this game of {game.title} has one seat for a player, so there is nobody to play "
            "with. `ocean evaluate` scores a run by itself"
        )
    return len(set(game.seat_teams())) == 1


def _sides(game: Game[Any]) -> np.ndarray:
    """For each seat 0 or 1: the teams go to the two players in turn."""
    return np.unique(game.seat_teams(), return_inverse=True)[1] % 2


def _pairing(game: Game[Any], record: Games) -> Pairing:
    # A game that keeps no score has only its rewards to go by.
    merit = record.merits if record.merits.any() else record.returns
    owners, worlds = record.owners, len(merit)
    means = np.stack([np.mean(merit, 1, where=owners == player) for player in (0, 1)], 1)

    # Each line has the worlds that make one game.
    games = np.arange(worlds).reshape(2, -1).T if game.uneven_teams else np.arange(worlds)[:, None]
    played = games[record.begun[games].all(1)]
    distinct: dict[tuple, np.ndarray] = {}
    for line in played:
        key = tuple((owners[w, 0], record.digests[w], merit[w].tobytes()) for w in line)
        distinct.setdefault(key, line)
    kept = np.array(list(distinct.values()))

    totals = means[kept].sum(1)
    lead = totals[:, 0] - totals[:, 1]
    return Pairing(
        outcomes=np.where(abs(lead) <= _LEVEL, 0.5, lead > 0),
        starts=kept[:, 0] % (worlds // 2),
        repeats=len(played) - len(kept),
        ended_in_opening=len(games) - len(played),
        cut_off=int(record.cut_off[kept].any((1, 2)).sum()),
        merits=(float(totals[:, 0].mean()), float(totals[:, 1].mean())),
    )


def _described(pairing: Pairing) -> Results:
    counts = ("games", "wins", "draws", "losses", "score", "repeats", "ended_in_opening", "cut_off")
    return {"merits": list(pairing.merits)} | {name: getattr(pairing, name) for name in counts}


def _rated(players: dict[str, Any], pairings: ratings.Pairings, seed: int) -> Results:
    """The players from the best down. A lead is over the next one."""
    at_random = (name for name, one in players.items() if isinstance(one, str) and one == "random")
    names, anchor = list(players), next(at_random, None)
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
    pairs = [{"players": list(pair)} | _described(each) for pair, each in pairings.items()]
    return {"anchor": anchor, "players": standings, "pairs": pairs}


def _as_json(arguments: Values) -> Values:
    return {k: list(v) if isinstance(v, tuple) else v for k, v in plain(arguments).items()}

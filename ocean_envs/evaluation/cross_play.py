"""Cross-play: how well each player of a cooperative game does with each other as its partner."""

from typing import Any

import numpy as np

from ocean_envs.core.game import Game, role_of

from .pairs import Games
from .ratings import margin
from .scores import Results


def sides(game: Game[Any]) -> np.ndarray:
    """0 for the seats of the matrix's row: the first role, or with one role the first half."""
    roles = np.array([role_of(name) for name in game.agent_names()])
    if len(set(roles)) > 1:
        return (roles != roles[0]).astype(int)
    return (np.arange(len(roles)) >= len(roles) // 2).astype(int)


def results(game: Game[Any], played: dict[tuple[str, str], Games]) -> Results:
    """``played`` has each pair once, a player with itself included, and all on the same starts."""
    measure = _measure([*played.values()])
    values, cells = {}, {}
    for (one, other), games in played.items():
        halves = np.arange(len(games.begun)).reshape(2, -1)
        for pair, half in {(other, one): halves[1], (one, other): halves[0]}.items():
            worlds = half[games.begun[half]]
            returns = games.returns[worlds].mean(1)
            values[pair] = returns if measure == "episode_return" else games.merits[worlds].mean(1)
            cells[pair] = {"players": list(pair), **_estimate(values[pair])}
            cells[pair] |= {"episode_return": _estimate(returns), "games": len(worlds)}
            cells[pair]["ended_in_opening"] = len(half) - len(worlds)
            cells[pair]["cut_off"] = int(games.cut_off[worlds].any(1).sum())

    names, players = list(dict.fromkeys(one for one, _ in played)), []
    for name in names:
        own = values[name, name]
        mixed = np.mean([each for pair, each in values.items() if pair.count(name) == 1], 0)
        figures = {"self_play": own, "cross_play": mixed, "gap": own - mixed}
        players.append({"name": name} | {key: _estimate(each) for key, each in figures.items()})
    agents = np.array(game.agent_names())
    return {
        "measure": measure,
        "seats": [agents[sides(game) == side].tolist() for side in (0, 1)],
        "players": players,
        "pairs": [cells[row, column] for row in names for column in names],
    }


def _measure(played: list[Games]) -> str:
    """The plainest name for the game's merit. One that keeps no score has its rewards to go by."""
    merits = np.array([games.merits for games in played])
    if not merits.any() or np.array_equal(merits, [games.returns for games in played]):
        return "episode_return"
    return "score" if np.array_equal(merits, [games.scores for games in played]) else "merit"


def _estimate(values: np.ndarray) -> Results:
    mean, reach = float(values.mean()), margin(values)
    return {"mean": mean, "interval": None if reach is None else [mean - reach, mean + reach]}

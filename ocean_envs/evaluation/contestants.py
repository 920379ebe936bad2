"""The players of a match: their names, the arguments that runs need, and whether they fit."""

from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from typing import Any

from gymnasium.vector import AutoresetMode

from ocean_envs.core.config import describe
from ocean_envs.core.game import Game
from ocean_envs.core.series import stood_in
from ocean_envs.registry import Registration

from .arguments import Values, game_arguments, game_for
from .envs import make_envs, ocean_game, spaces_to_fit
from .players import PolicyFunction, attached, config_of, name_of, open_players

_SEATS = ("num_agents", "num_bots")
_OF_THE_BATCH = {"autoreset_mode": AutoresetMode.SAME_STEP, "copy": True, "final_state": False}


def seated_game(entry: Registration, arguments: Values, natural: bool = True) -> Game[Any]:
    """The game with a row in each of its natural seats, unless ``num_agents`` is a number."""
    known = game_arguments(entry)
    return game_for(entry, {k: v for k, v in arguments.items() if k in known}, natural)


def open_worlds(entry: Registration, arguments: Values, worlds: int) -> Any:
    seats = seated_game(entry, arguments).num_agents
    return make_envs(entry.id, worlds * seats, arguments | _OF_THE_BATCH | {"num_agents": seats})


def named(players: Any) -> dict[str, Any]:
    """Takes a mapping from names, or a list, in which a repeated name gets a number."""
    if isinstance(players, str | bytes) or not isinstance(players, Iterable):
        raise TypeError(f"players must be a list, or a dict by name, not {describe(players)}")
    if isinstance(players, Mapping):
        result = dict(players)
        if not all(isinstance(name, str) for name in result):
            raise TypeError(f"the players' names must be text, not {describe(list(result))}")
    else:
        result = {}
        for player in players:
            name, count = name_of(player), 1
            while name in result:
                count += 1
                name = f"{name_of(player)} ({count})"
            result[name] = player
    if len(result) < 2:
        raise ValueError("a match needs two players or more, such as a run and bot or random")
    return result


def opened(players: dict[str, Any], entry: Registration, greedy: bool | None) -> dict[str, Any]:
    """A run must be one of this game."""
    players = dict(zip(players, open_players([*players.values()], greedy, entry.id), strict=True))
    for name, player in players.items():
        config = config_of(player)
        if config and getattr(ocean_game(config.env_id), "source", None) != entry.source:
            raise ValueError(f"{name} cannot play {entry.id}: it was trained on {config.env_id}")
    return players


def fitted(name: str, player: Any, envs: Any, seed: int, rows: Any = None) -> PolicyFunction:
    """:func:`attached`, with the player's name in a refusal."""
    try:
        return attached(player, envs, seed, rows)
    except ValueError as error:
        title = envs.unwrapped.game.title
        raise ValueError(f"{name} does not fit this game of {title}: {error}") from None


def arguments_for(entry: Registration, players: Iterable[Any], given: Values) -> Values:
    """``given``, and under it those of the runs' arguments on which their spaces depend.

    The rest keep the game's defaults, so that no run brings its own rules or a weakened bot.
    """
    runs = [player for player in players if config_of(player)]
    arguments = dict(given)
    for run in runs:
        arguments = _shaping(entry, run.config.env_args) | arguments
    for run in runs:
        seats = {"num_agents": seated_game(entry, arguments).num_agents}
        pinned = with_same_view(entry, run, arguments | seats)
        arguments |= {k: v for k, v in pinned.items() if k not in (*arguments, *seats)}
    return arguments


def needed_by(entry: Registration, player: Any, given: Values) -> Values:
    """``given``, and under it those of one player's arguments on which its spaces depend."""
    return with_same_view(entry, player, _shaping(entry, player.config.env_args) | given)


def keeping_spaces(entry: Registration, player: Any, arguments: Values) -> Values:
    """Those of the ``arguments`` that leave a player's observations and actions as they are."""
    needed, own = _shaping(entry, player.config.env_args), {each.name for each in entry.arguments()}
    return {
        name: value
        for name, value in arguments.items()
        if name not in own or _shapes(entry, needed | {name: value}) == _shapes(entry, needed)
    }


def with_same_view(entry: Registration, policy: Any, arguments: Values) -> Values:
    """Pins a default that follows the number of seats, if it would change a run's observations."""

    def game(values: Values) -> Game[Any]:
        every = {"num_agents": policy.config.num_envs} if values.get("num_agents") == "all" else {}
        return seated_game(entry, values | every, natural=False)

    shown, trained = game(arguments), game(stood_in(policy.config.env_args))
    if shown.observation_space.shape != trained.observation_space.shape:
        for name, value in vars(shown.config).items():
            if value is None and type(getattr(trained, name, None)) in (int, float):
                pinned = arguments | {name: getattr(trained, name)}
                with suppress(ValueError):  # that value does not suit this world
                    if game(pinned).observation_space.shape == trained.observation_space.shape:
                        return pinned
    return arguments


def _shaping(entry: Registration, trained: Values) -> Values:
    """What is left of ``trained`` when all that leave the spaces as they are have been dropped."""
    own = {each.name for each in entry.arguments()} | {"flatten"}
    kept = {name: value for name, value in stood_in(trained).items() if name in own}
    wanted = _shapes(entry, kept) if kept else None
    for _ in range(2):  # an argument may be needed only beside one that is dropped after it
        for name in list(kept):
            fewer = {other: value for other, value in kept.items() if other != name}
            if _shapes(entry, fewer) == wanted:
                kept = fewer
    return {name: trained[name] for name in kept}


def _shapes(entry: Registration, arguments: Values) -> Any:
    try:
        with closing(open_worlds(entry, arguments, 1)) as envs:
            return spaces_to_fit(envs)
    except ValueError:  # these arguments do not go together
        return None


def trained_otherwise(player: Any, game: Game[Any]) -> Values:
    """The arguments of a run's evaluation that this game has otherwise, but for those of bots."""
    if (config := config_of(player)) is None:
        return {}
    return {
        name: value
        for name, value in (config.env_args | config.eval_args).items()
        if name not in _SEATS and not name.startswith("bot_")
        if getattr(game.config, name, value) != value
    }

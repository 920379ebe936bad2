"""The players of a match: their names, the arguments that runs need, and whether they fit."""

import os
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import Any

from gymnasium.vector import AutoresetMode

from ocean_envs.core.config import describe
from ocean_envs.core.game import Game
from ocean_envs.evaluation.tasks import game_arguments
from ocean_envs.play.runs import with_same_view
from ocean_envs.runtime.registration import Registration, make_game
from ocean_envs.training.networks.policy import Player, Policy
from ocean_envs.training.runs.run import Run, checkpoint_path, load_policy
from ocean_envs.training.settings.config import Config

from .envs import make_envs, ocean_game
from .scores import PolicyFunction, has_bot, random_player

BUILT_IN = ("bot", "random")
_SEATS = ("num_agents", "num_bots")
_OF_THE_BATCH = {"autoreset_mode": AutoresetMode.SAME_STEP, "copy": True, "final_state": False}

Arguments = dict[str, Any]


def seated_game(entry: Registration, arguments: Arguments) -> Game[Any]:
    """The game with a row in each of its natural seats, unless ``num_agents`` is a number."""
    known = game_arguments(entry).keys() - {"max_episode_steps"}
    own = {name: value for name, value in arguments.items() if name in known}
    if own.get("num_agents") in ("all", "natural"):
        del own["num_agents"]
    return make_game(entry, own, natural=True)


def open_worlds(entry: Registration, arguments: Arguments, worlds: int) -> Any:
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


def name_of(player: Any) -> str:
    if isinstance(player, str | os.PathLike):
        return str(player)
    if config := config_of(player):
        return str(config.run_dir or "run")
    return str(getattr(player, "__name__", type(player).__name__))


def config_of(player: Any) -> Config | None:
    """The settings of a run, or of its policy."""
    config = getattr(player, "config", None)
    return config if isinstance(config, Config) else None


def opened(name: str, player: Any, entry: Registration, greedy: bool | None = None) -> Any:
    """A function, or one of ``BUILT_IN``. A run must be one of this game."""
    if isinstance(player, str) and player in BUILT_IN:
        return player
    if isinstance(player, str | os.PathLike) and not checkpoint_path(player).exists():
        raise FileNotFoundError(
            f"there is no run {str(player)!r}. A player is bot, random, a run's folder or a "
            "checkpoint"
        )
    if isinstance(player, str | os.PathLike | Run):
        player = load_policy(player, greedy)
    elif isinstance(player, Policy):
        player = Player(player, greedy=bool(greedy))
    if not callable(player):
        raise TypeError(
            'a player is "bot", "random", a run or a function (obs, info, first), not '
            + describe(player)
        )
    if config := config_of(player):
        trained = ocean_game(config.env_id)
        if trained is None or trained.source != entry.source:
            raise ValueError(f"{name} cannot play {entry.id}: it was trained on {config.env_id}")
    return player


def attached(name: str, player: Any, envs: Any, seed: int, rows: Any = None) -> PolicyFunction:
    """What :func:`opened` gave, ready to play these worlds. A bot thinks only in ``rows``."""
    title = envs.unwrapped.game.title
    if isinstance(player, str):
        if player == "random":
            return random_player(envs, seed)
        if not has_bot(envs):
            raise ValueError(f"{name} cannot play: {title} has no bot")
        return lambda *_: envs.unwrapped.bot_actions(rows)
    if hasattr(player, "attach"):
        try:
            player.attach(envs)
        except ValueError as error:
            raise ValueError(f"{name} does not fit this game of {title}: {error}") from None
    return player


def arguments_for(entry: Registration, players: Iterable[Any], given: Arguments) -> Arguments:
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


def _shaping(entry: Registration, trained: Arguments) -> Arguments:
    """What is left of ``trained`` when all that leave the spaces as they are have been dropped."""
    own = {each.name for each in entry.arguments()} | {"flatten"}
    kept = {name: value for name, value in trained.items() if name in own}
    wanted = _shapes(entry, kept) if kept else None
    for _ in range(2):  # an argument may be needed only beside one that is dropped after it
        for name in list(kept):
            fewer = {other: value for other, value in kept.items() if other != name}
            if _shapes(entry, fewer) == wanted:
                kept = fewer
    return kept


def _shapes(entry: Registration, arguments: Arguments) -> Any:
    try:
        with closing(open_worlds(entry, arguments, 1)) as envs:
            seen = envs.single_observation_space
            return seen.shape or seen, envs.single_action_space
    except ValueError:  # these arguments do not go together
        return None


def trained_otherwise(player: Any, game: Game[Any]) -> Arguments:
    """The arguments of a run's evaluation that this game has otherwise, but for those of bots."""
    if (config := config_of(player)) is None:
        return {}
    return {
        name: value
        for name, value in (config.env_args | config.eval_args).items()
        if name not in _SEATS and not name.startswith("bot_")
        if getattr(game.config, name, value) != value
    }

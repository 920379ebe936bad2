"""From what a user names to a function that plays. Every command and tool comes through here."""

import copy
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ocean_envs import policies, registry
from ocean_envs.core.config import describe
from ocean_envs.core.spaces import choices_of, random_actions
from ocean_envs.files import CHECKPOINT_NAME

from .envs import find_spec, full_id, ocean_game

#: ``(obs, info, first) -> actions`` on a batch. ``first`` marks rows whose episode has just begun.
PolicyFunction = Callable[[Any, dict[str, Any], np.ndarray], Any]

BUILT_IN = ("bot", "random")
TRAINED = "trained"
_CHOICES = (
    'A player is "bot", "random", "trained", a run or its path, an .onnx file, or a function '
    "(obs, info, first)"
)


def is_run(target: Any) -> bool:
    """Whether this, in the place of a game, names a run's folder, a checkpoint or an export."""
    if policies.is_file(target):
        return True
    if registry.is_game_file(target):
        return False
    if not isinstance(target, str) or not target:
        return isinstance(target, os.PathLike)
    if target.lower() in registry.short_names() or registry.with_version(target) in (
        game.id for game in registry.all_ids()
    ):
        return False
    return Path(target).expanduser().exists() or (os.sep in target and "-v" not in target)


def config_of(player: Any) -> Any:
    """The settings of a run or of its player, an export's metadata, and None for any other."""
    config = getattr(player, "config", None)
    return config if hasattr(config, "eval_args") else None


def name_of(player: Any) -> str:
    if isinstance(player, str | os.PathLike):
        return str(player)
    if isinstance(player, policies.Policy):
        return player.name
    if config := config_of(player):
        return str(config.run_dir or "run")
    return str(getattr(player, "__name__", type(player).__name__))


def open_players(players: list[Any], greedy: bool | None = None, game: Any = None) -> list[Any]:
    """Each as a function, or as one of ``BUILT_IN``. ``greedy`` needs a network among them.

    ``game`` is the name or id whose player ``"trained"`` stands for.
    """
    if greedy not in (None, True, False):
        raise TypeError(f"greedy must be True, False or None, not {describe(greedy)}")
    opened = [_open(player, greedy, game) for player in players]
    if greedy is not None and not any(map(config_of, opened)):
        raise ValueError("greedy is for a trained run, and none plays here")
    return opened


def open_player(player: Any, greedy: bool | None = None, game: Any = None) -> Any:
    """The slow half of making a player, which is done once. :func:`attached` is the other."""
    return open_players([player], greedy, game)[0]


def _open(player: Any, greedy: bool | None, game: Any) -> Any:
    if isinstance(player, str) and player in BUILT_IN:
        return player
    if isinstance(player, str) and player == TRAINED:
        if not Path(TRAINED, CHECKPOINT_NAME).exists():
            return policies.load(_with_a_player(game), greedy)
        warnings.warn(f"the run in ./{TRAINED} plays, and not the game's own player", stacklevel=1)
    if policies.is_file(player):
        return policies.load(player, greedy)
    if isinstance(player, str | os.PathLike):
        if not str(player) or not Path(player).expanduser().exists():
            raise ValueError(f"there is no run {str(player)!r}. {_CHOICES}")
        return registry.load_run(player, greedy)
    if not callable(player):
        if not config_of(player):
            raise TypeError(f"{describe(player)} cannot play. {_CHOICES}")
        return registry.load_run(player, greedy)
    if hasattr(player, "check_spaces") and hasattr(player, "forward"):
        raise TypeError("a run's network cannot play by itself: give the run, or load_policy(run)")
    if greedy is not None and config_of(player):
        player = copy.copy(player)
        player.greedy = greedy
    return player


def _with_a_player(game: Any) -> str:
    if ocean_game(env_id := full_id(game)) is None:
        raise ValueError(f"{env_id} has no trained player. `ocean train` makes one")
    return find_spec(env_id).id


def attached(player: Any, envs: Any, seed: Any, rows: Any = None) -> PolicyFunction:
    """What :func:`open_player` gave, ready to play these worlds. It may think only in ``rows``."""
    if isinstance(player, policies.Policy):
        player = player if rows is None else copy.copy(player)
        player.attach(envs, seed, rows)
        return player
    if not isinstance(player, str):
        if hasattr(player, "attach"):
            player.attach(envs)
        return player
    if player == "random":
        return _random_player(envs, seed)
    if not has_bot(envs):
        game = getattr(envs.unwrapped, "game", None)
        raise ValueError(f"{getattr(game, 'title', None) or envs.spec.id} has no bot")
    return lambda *_: envs.unwrapped.bot_actions(*[rows] * (rows is not None))


def has_bot(envs: Any) -> bool:
    return getattr(envs.unwrapped, "has_bot", hasattr(envs.unwrapped, "bot_actions"))


def baselines(envs: Any) -> dict[str, str]:
    """The players that a policy is shown beside, by their titles."""
    return {"random play": "random"} | ({"bot": "bot"} if has_bot(envs) else {})


def _random_player(envs: Any, seed: int | None) -> PolicyFunction:
    """Picks uniformly among the legal actions."""
    space, rng = envs.single_action_space, np.random.default_rng(seed)
    envs.action_space.seed(seed)
    if not choices_of(space):
        return lambda *_: envs.action_space.sample()
    return lambda obs, info, first: random_actions(space, len(first), rng, info.get("action_mask"))


@contextmanager
def seeded(seed: int | None, threads: int | None = None) -> Iterator[None]:
    """While this is open, players that draw with PyTorch follow ``seed``, on a few threads.

    Open the players first: where none has imported PyTorch, there is nothing to seed.
    """
    if (torch := sys.modules.get("torch")) is None or seed is None:
        yield
        return
    gpus = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    earlier = torch.get_num_threads()
    with torch.random.fork_rng(gpus):
        # torch.manual_seed would also seed, for good, the GPUs that are not in use.
        torch.default_generator.manual_seed(int(seed) % 2**64)
        if gpus:
            torch.cuda.manual_seed(int(seed) % 2**64)
        torch.set_num_threads(threads or min(earlier, 4))
        try:
            yield
        finally:
            torch.set_num_threads(earlier)

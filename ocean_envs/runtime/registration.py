"""From a game's entry in the registry and a user's arguments to a ``Game``."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium

from ocean_envs.core.config import Argument, arguments, read_data, reading, suggest, whole_number
from ocean_envs.core.imitation import Imitation
from ocean_envs.core.limits import MAX_SEATS
from ocean_envs.runtime.freshness import check_build, expect_compiled

if TYPE_CHECKING:
    from ocean_envs.core.game import Game

_VECTOR_ONLY = ("num_envs", "autoreset_mode", "copy", "num_threads")
#: The arguments that belong to an environment and not to its game.
GENERAL = ("num_agents", "num_bots", "max_episode_steps", "render_mode", *_VECTOR_ONLY)
parts_of = functools.cache(gymnasium.envs.registration.parse_env_id)  # there are thousands


class Registration(NamedTuple):
    """Enough to build a game in any process, whether or not it was registered there."""

    id: str
    #: ``"module:Class"``, or ``"file:digest:form:path"`` from ``register_file``.
    source: str
    max_episode_steps: int
    #: Pairs of a name and a value: what this id gives its game, under the user's arguments.
    defaults: tuple[tuple[str, Any], ...] = ()
    #: The name of the ids that share these rules, if there are several.
    family: str = ""

    @property
    def name(self) -> str:
        """The short name on the command line: ``snake`` for ``Ocean/Snake-v0``."""
        return parts_of(self.id)[1].lower()

    @property
    def listed_name(self) -> str:
        """The name of its page and its line in ``ocean list``, which a family shares."""
        return self.family or self.name

    @property
    def file(self) -> Path | None:
        """The path that ``register_file`` was given."""
        kind, *rest = self.source.split(":", 3)
        return Path(rest[2]) if kind == "file" and len(rest) == 3 else None

    def arguments(self) -> tuple[Argument, ...]:
        """The game's own arguments, with the defaults of this id, then how to read any data."""
        defaults, config_class = dict(self.defaults), self.load().config_class
        return tuple(
            dataclasses.replace(each, default=defaults.get(each.name, each.default))
            for each in (*arguments(config_class), *reading(config_class))
        )

    def imitation(self) -> type[Imitation]:
        """What the game has of an original's names, which is nothing unless it is a port."""
        return _imitation_in("" if self.file else self.source.partition(":")[0].rpartition(".")[0])

    def load(self) -> type[Game[Any]]:
        if self.file:
            return _one_file().load(self.id, self.source)
        module, _, name = self.source.partition(":")
        _check_beside(module)
        try:
            found = importlib.import_module(module)
            if not hasattr(found, name) and hasattr(found, "State") and hasattr(found, "step"):
                return _one_file().in_package(found, name)
            game = getattr(found, name)
        except ImportError:
            if package := module.rpartition(".")[0]:
                expect_compiled(package)
            raise
        _check_beside(getattr(game, "rules", game).__module__)
        return game


@functools.cache
def _imitation_in(package: str) -> type[Imitation]:
    if not (package and importlib.util.find_spec(f"{package}.original")):
        return Imitation
    found = getattr(importlib.import_module(f"{package}.original"), "Original", None)
    return found if isinstance(found, type) and issubclass(found, Imitation) else Imitation


def _one_file() -> Any:
    return importlib.import_module("ocean_envs.onefile.loading")  # only for such games


def _check_beside(module: str) -> None:
    if package := module.rpartition(".")[0]:
        check_build(package)


def make_game(
    entry: Registration, user_arguments: dict[str, Any], natural: bool, steps: int = -1
) -> Game[Any]:
    """The game for a user's arguments, which may include ``num_agents`` and ``num_bots``.

    ``steps`` is the length of episode that they asked for.
    """
    game_class, imitation = entry.load(), entry.imitation()
    user_arguments = imitation.translate(user_arguments, dict(entry.defaults))
    own = read_data(game_class.config_class, dict(entry.defaults) | user_arguments)
    num_agents, num_bots = own.pop("num_agents", None), own.pop("num_bots", None)
    refuse_unknown(entry, own)
    config = game_class.config_class(**own)
    if imitation.limit and imitation.limit not in user_arguments:
        limit = getattr(config, "time_limit", getattr(config, imitation.limit))
        if limit and steps > limit:
            config = dataclasses.replace(config, **{imitation.limit: steps})
    if num_agents is None:
        num_agents = game_class.natural_agents(config) if natural else 1
    num_agents = whole_number("num_agents", num_agents, 1, MAX_SEATS)
    if num_bots is None:
        num_bots = max(game_class.bots_needed(config, num_agents), 0)
    return game_class(config, num_agents, whole_number("num_bots", num_bots, 0, MAX_SEATS))


def refuse_unknown(entry: Registration, names: Any, also: Sequence[str] = ()) -> None:
    known = [argument.name for argument in arguments(entry.load().config_class)]
    for name in names:
        if name in known or name in also:
            continue
        if name in (*_VECTOR_ONLY, "final_state"):
            raise TypeError(f"{name} is an argument of gym.make_vec, and has no meaning here")
        # Python's own words, which TorchRL looks for when it offers every game a `frameskip`.
        hint = suggest(name, [*known, *GENERAL, "flatten"])
        raise TypeError(f"{entry.id} got an unexpected keyword argument {name!r}. {hint}")

"""The arguments that the rules read from ``params``, which are those that can change."""

from __future__ import annotations

import dataclasses
from typing import Any

from ocean_envs.core.config import Argument, arguments
from ocean_envs.core.game import Arrays, Game, expect, expect_within
from ocean_envs.runtime.registration import GENERAL, Registration, refuse_unknown


class Params(dict[str, Argument]):
    """Those arguments by name."""

    def __init__(self, entry: Registration, game: Game[Any], arrays: Arrays) -> None:
        self.entry = entry
        known = {argument.name: argument for argument in arguments(game.config_class)}
        for name in (arrays["params"].dtype.names or ()) if "params" in arrays else ():
            if name not in known or known[name].optional:
                raise TypeError(f"params.{name} needs an argument of that name that is never None")
            self[name] = known[name]
        for name, argument in known.items():
            if argument.ranged and name not in self:
                raise TypeError(
                    f"the argument {name} takes a range, so it must be a field of params"
                )

    def changed(self, old: Game[Any], changes: dict[str, Any]) -> Game[Any]:
        """The game with other values, which must leave its sizes as they are."""
        refuse_unknown(self.entry, changes, also=GENERAL)
        own = {name: changes[name] for name in changes.keys() - GENERAL}
        config = dataclasses.replace(old.config, **own)
        free = [name for name in self if name not in old.fixed]
        for name in changes:
            same = name in own and getattr(config, name) == getattr(old.config, name)
            if name not in free and not same:
                raise ValueError(
                    f"{name} is fixed when the environment is made. "
                    f"These can change: {', '.join(free) or 'none'}."
                )
        game = type(old)(config, old.num_agents, old.num_bots)
        if (game.observation_space, game.action_space) != (old.observation_space, old.action_space):
            raise ValueError(f"changing {', '.join(changes)} like this would change the spaces")
        return game

    def draws(self, game: Game[Any]) -> dict[str, tuple[float, float, bool]]:
        """The least and the most of each, and whether a world shares it."""
        return {
            name: (*argument.limits(getattr(game.config, name)), argument.shared)
            for name, argument in self.items()
        }

    def check(self, arrays: Arrays) -> None:
        """Refuses a snapshot's values if no arguments could have given them."""
        for name, argument in self.items():
            values = arrays["params"][name]
            low, high = argument.low, argument.high
            if argument.choices or argument.kind is bool:
                low, high = 0, max(len(argument.choices) - 1, int(argument.kind is bool))
            expect_within(values, values.dtype.type(low), values.dtype.type(high), f"params.{name}")
            if argument.shared:
                expect(values == values[:, :1], f"one params.{name} for a world")

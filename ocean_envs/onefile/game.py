"""The ``Game`` of a file."""

from __future__ import annotations

import copy
import dataclasses
import functools
import sys
import types
import warnings
from typing import Any, ClassVar

import numpy as np

from ocean_envs.core.game import Arrays, Game
from ocean_envs.core.rules import Agent
from ocean_envs.core.scene import Scene
from ocean_envs.core.spaces import check_observation_space, struct_of
from ocean_envs.core.structs import array_of, view_of
from ocean_envs.onefile import cache
from ocean_envs.onefile.batch_source import Source, translated
from ocean_envs.onefile.file import GameFile, Shape
from ocean_envs.onefile.mistakes import RulesError, located

_VALUES = """title keys fps play_defaults agent_name start_options ported_bounds uneven_teams
    training_aids cheaper_when_less state_version"""
_FUNCTIONS = """check_state complete_start migrate merit seat_teams further_measures natural_agents
    bots_needed"""


class _Rules:
    """A game's ``rules``, which are compiled when they are first asked for."""

    def __get__(self, game: FileGame | None, owner: type[FileGame]) -> Any:
        return owner.rules_for((game or owner.example()).shape)


class FileGame(Game[Any]):
    """:func:`game_of` makes a subclass for each file."""

    game_file: ClassVar[GameFile]
    compiled: ClassVar[bool]
    checks: ClassVar[bool]
    #: The package whose build may have compiled it.
    package: ClassVar[str]
    rules: ClassVar[Any] = _Rules()
    _built: ClassVar[dict[Shape, tuple[Any, Source | None]]]

    @classmethod
    def example(cls, **arguments: Any) -> FileGame:
        """The game with its natural number of agents."""
        config = cls.config_class(**arguments)
        agents = cls.natural_agents(config)
        return cls(config, agents, max(cls.bots_needed(config, agents), 0))

    @classmethod
    def natural_agents(cls, config: Any) -> int:
        exact = cls.game_file.names.get("num_seats")
        return exact(config) if exact else cls.max_seats

    @classmethod
    def bots_needed(cls, config: Any, num_agents: int) -> int:
        has_bot = any(name.startswith("bot") for name in cls.game_file.hooks)
        exact = cls.game_file.names.get("num_seats")
        return (exact(config) if exact else cls.game_file.seats[0]) - num_agents if has_bot else 0

    def seat_teams(self) -> list[int]:
        together = self.game_file.names.get("cooperative")
        return [0] * self.num_agents if together else super().seat_teams()

    def setup(self) -> None:
        least = self._given("num_seats", self.game_file.seats[0])
        if self.num_seats < least or self.num_seats != self._given("num_seats", self.num_seats):
            raise ValueError(
                f"a world of {self.title} needs {least} seats, but num_agents is "
                f"{self.num_agents} and num_bots is {self.num_bots}"
            )
        self.observation_space = self._given("observation_space")
        self.action_space = self._given("action_space")
        check_observation_space(self.observation_space, f"{self.title}.observation_space")
        if self.game_file.clips and self.observation_space.dtype != np.float32:
            raise RulesError(f"clip_observations needs a float32 Box, unlike {self.title}'s")
        if self.observation_space.shape is None:
            self.observation_struct = struct_of(self.observation_space)

    def _given(self, name: str, default: Any = None) -> Any:
        given = self.game_file.names.get(name, default)
        return given(self.config) if callable(given) else copy.deepcopy(given)

    def make_state_space(self) -> Any:
        return self._given("state_space")

    @functools.cached_property
    def shape(self) -> Shape:
        spaces = self.observation_space, self.action_space, self.state_space
        return self.game_file.shape(self.config, self.num_seats, *spaces)

    # The rules

    @classmethod
    def rules_for(cls, shape: Shape) -> Any:
        with cache.LOCK:
            if shape not in cls._built:
                cls._built[shape] = cls._build(shape)
        return cls._built[shape][0]

    @classmethod
    def _build(cls, shape: Shape) -> tuple[Any, Source | None]:
        from ocean_envs.onefile.python_form import PythonRules  # which needs Ocean to be built

        if not cls.compiled:
            return PythonRules, None
        for checks in (False, True) if cls.package or sys.platform == "emscripten" else ():
            source = translated(cls.game_file, shape, checks)
            if module := cache.built_with(cls.package, source):
                return module.Rules, source
        source = translated(cls.game_file, shape, cls.checks)
        try:
            return cache.compiled(cls.game_file, source).Rules, source
        except cache.NoCompilerError as error:
            warnings.warn(
                f"{cls.game_file.path.name} runs as Python, over a thousand times slower than it "
                f"would compiled, because {error}",
                stacklevel=2,
            )
            return PythonRules, None

    def allocate(self, batch: Any) -> dict[str, Any]:
        """For ``Batch.allocate`` in both forms."""
        file = self.game_file
        name = file.names.get("state_name", "state")
        declared = {"bounds": self._given("bounds"), "default": self._given("defaults")}
        arrays = {"states": batch.per_world(name, file.state._dtype, **declared)}
        if file.params:
            arrays["params"] = batch.per_seat("params", file.params._dtype)
        if file.scratch:
            arrays["scratches"] = batch.scratch(file.scratch._dtype)
        if file.clips:
            arrays["limits"] = np.stack([self.observation_space.low, self.observation_space.high])
        return arrays

    def located(self, error: BaseException) -> BaseException:
        """For an error in the compiled form."""
        source = self._built[self.shape][1]
        return located(error, self.game_file, source.lines if source else {})

    # Looks

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        if "scene" not in self.game_file.hooks:
            return super().scene(arrays, world, seat)
        return self._look("scene", arrays, world, seat)

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> Any:
        return self._look("key_action", arrays, world, seat, held=held)

    def cell_action(self, arrays: Arrays, world: int, seat: int, x: int, y: int) -> int | None:
        return self._look("cell_action", arrays, world, seat, x=x, y=y)

    def _look(self, name: str, arrays: Arrays, world: int, seat: int, **given: Any) -> Any:
        """Calls a function with copies, so that it cannot change the game."""
        file = self.game_file
        if name not in file.hooks:
            raise RulesError(f"with those keys, {file.path.name} needs a function {name}")

        def own(layout: Any, array: str) -> Any:
            return view_of(layout, np.array(arrays[array][world : world + 1]))

        args = types.SimpleNamespace(
            **{x.name: getattr(self.config, x.name) for x in dataclasses.fields(self.config)}
        )
        if file.params:
            params = own(file.params, "params")
            vars(args).update({field: params[field] for field in params._fields})
        agents = own(array_of(Agent, self.num_seats), "agents")
        given |= {"state": own(file.state, file.names.get("state_name", "state")), "args": args}
        given |= {"seat": seat, "agents": agents, "agent": agents[seat]}
        given["scratch"] = file.scratch and file.scratch()
        refreshes = "scratch" in file.hooks[name].takes and "refresh" in file.hooks
        try:
            for hook in map(file.hooks.__getitem__, ["refresh"] * refreshes + [name]):
                result = hook.function(*(given[what] for what in hook.takes))
        except Exception as error:
            raise located(error, file) from error.__cause__
        return result


def game_of(file: GameFile, name: str, compiled: bool, checks: bool, package: str = "") -> Any:
    """The subclass of ``Game`` for a file in one of its forms."""
    names, several = file.names, file.seats[1] > 1
    members = {
        "__doc__": names.get("__doc__"),
        "__module__": names["__name__"],
        "title": name,
        "game_file": file,
        "compiled": compiled,
        "checks": checks,
        "package": package,
        "_built": {},
        "config_class": file.config_class,
        "fixed": file.fixed,
        "max_seats": file.seats[1],
        "has_action_mask": "legal_actions" in file.hooks,
        "takes_turns": "turn" in file.hooks,
        "rows_end_together": several and "spawn" not in file.hooks,
    }
    members |= {each: names[each] for each in _VALUES.split() if each in names}
    members |= {each: staticmethod(names[each]) for each in _FUNCTIONS.split() if each in names}
    return type(name, (FileGame,), members)

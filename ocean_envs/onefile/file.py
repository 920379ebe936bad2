"""A game's file, once it has run: its hooks, its arguments and the layout of what they get."""

from __future__ import annotations

import ast
import dataclasses
import hashlib
import linecache
import sys
from pathlib import Path
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from ocean_envs.core.config import Config, arguments, describe, whole_number
from ocean_envs.core.rules import Agent, Rng
from ocean_envs.core.spaces import choices_of
from ocean_envs.core.structs import Number, Struct, array_of, is_struct, number_of
from ocean_envs.onefile.mistakes import RulesError, located

MOST_SEATS = 2**16
_ANY = ("state", "args", "scratch")
_SEATED = (*_ANY, "seat", "agent", "agents")
#: Each hook's own parameter, and the others that it may have.
HOOKS = {
    "reset": ("", (*_ANY, "rng", "agent")),
    "spawn": ("", (*_SEATED, "rng")),
    "refresh": ("", _ANY),
    "step": ("action", (*_SEATED, "rng", "actions")),
    "turn": ("", _ANY),
    "observe": ("out", _SEATED),
    "observe_state": ("out", (*_ANY, "agents")),
    "legal_actions": ("mask", _SEATED),
    "bot": ("action", (*_SEATED, "rng")),
    "bot_action": ("", (*_SEATED, "rng")),
    "bot_controls": ("action", (*_SEATED, "rng")),
    "bot_parts": ("action", (*_SEATED, "rng")),
}
#: The same for those that stay Python.
LOOKS = {
    "scene": ("", _SEATED),
    "key_action": ("held", _SEATED),
    "cell_action": ("", (*_SEATED, "x", "y")),
}
_BY_ANNOTATION = {"State": "state", "Scratch": "scratch", "Arguments": "args", "Rng": "rng"}
_BY_ANNOTATION["Agent"] = "agent"


class Hook(NamedTuple):
    function: Any
    #: What each of its parameters is given.
    takes: tuple[str, ...]


class Shape(NamedTuple):
    """All that compiled rules know of their spaces and seats."""

    seats: int
    #: ``int``, or an ``Array``.
    action: Any
    #: Of each part of an action.
    choices: tuple[int, ...]
    observation: Any
    global_state: Any
    #: The arguments that the file names as ``fixed``, with their values.
    constants: tuple[tuple[str, Any], ...]

    @property
    def bot(self) -> str:
        """The hook of a ``Batch`` that gives such an action."""
        if self.action is int:
            return "bot_action"
        return "bot_parts" if self.choices else "bot_controls"


class GameFile:
    """``text`` is run as a module of its own, unless it is that of ``module``."""

    def __init__(self, path: Path, text: str, module: ModuleType | None = None) -> None:
        self.path, self.text, self.digest = path, text, digest_of(text)
        try:
            self.tree = ast.parse(text, str(path))
        except SyntaxError as error:
            raise RulesError(f"{error.msg} ({self.place(error.lineno or 1)})") from None
        self.names: dict[str, Any] = vars(module or self._run())
        self.functions = self._definitions()
        self.state, self.scratch = self._struct("State"), self._struct("Scratch")
        for name in ("State", "reset", "step", "observe", "observation_space", "action_space"):
            if name not in self.names:
                raise RulesError(f"{path.name} has no {name}, which every game needs")
        self.seats, self.clips = self._seats(), bool(self.names.get("clip_observations"))
        self.hooks = {name: self._hook(name) for name in HOOKS | LOOKS if name in self.names}
        if "observe_state" in self.hooks and "state_space" not in self.names:
            raise RulesError(f"{path.name} has observe_state, so it needs a state_space")
        if "state_space" in self.names and "observe_state" not in self.hooks:
            raise RulesError(f"{path.name} has a state_space, so it needs observe_state")
        self.rules = self._reached()
        self.config_class = self._config_class()
        self.params, self.fixed = self._params(), self._fixed()
        #: The shapes for which ``python_form.py`` has adjusted the rules.
        self.adjusted: set[Shape] = set()
        self._structs: dict[Any, Any] = {}

    def refusal(self, node: Any, problem: str) -> RulesError:
        """The one message for a mistake at a node of the file."""
        return RulesError(f"{problem} ({self.place(node.lineno)})")

    def place(self, line: int, function: str = "") -> str:
        inside = f", in {function}" if function else ""
        code = "".join(self.text.split("\n")[line - 1 : line]).strip()
        return f"{self.path.name}, line {line}{inside}: {code}"

    def shape(self, config: Any, seats: int, observations: Any, actions: Any, states: Any) -> Shape:
        choices, action = tuple(choices_of(actions)), int
        if actions.shape:
            item = number_of(np.dtype(np.int32 if choices else np.float32))
            action = array_of(item, actions.shape[0], frozen=True)
        state = None if states is None else self._layout(states)
        constants = tuple((name, getattr(config, name)) for name in self.fixed)
        return Shape(seats, action, choices, self._layout(observations), state, constants)

    def bot(self, shape: Shape) -> str | None:
        """The name of the bot for such actions, if there is one."""
        name = next((name for name in (shape.bot, "bot") if name in self.hooks), None)
        if name and ("action" in self.hooks[name].takes) == (shape.action is int):
            duty = "returns its action" if shape.action is int else "fills a parameter `action`"
            node = self.functions[self.hooks[name].function]
            raise self.refusal(node, f"with this action space, {name} {duty}")
        return name

    def types(self, shape: Shape, hook: str) -> dict[str, Any]:
        """The type of all that a hook may be given."""
        action = shape.action
        if action is not int and hook.startswith("bot"):
            action = array_of(action._item, action._length)
        each = number_of(np.dtype(np.int32)) if action is int else shape.action
        return {
            "state": self.state,
            "scratch": self.scratch,
            "args": self.params,
            "rng": Rng,
            "seat": int,
            "agent": Agent,
            "agents": array_of(Agent, shape.seats, frozen=True),
            "action": action,
            "actions": array_of(each, shape.seats, frozen=True),
            "out": shape.global_state if hook == "observe_state" else shape.observation,
            "mask": array_of(number_of(np.dtype(np.int8)), max(sum(shape.choices), 1)),
        }

    def _layout(self, space: Any, whole: bool = True) -> Any:
        if isinstance(space, spaces.Dict):
            parts = {key: self._layout(part, whole=False) for key, part in space.items()}
            known = tuple(parts.items())
            if known not in self._structs:
                self._structs[known] = type("Seen", (Struct,), {}, layouts=parts)
            return self._structs[known]
        number = number_of(np.dtype(space.dtype))
        return array_of(number, *(space.shape or (1,))) if space.shape or whole else number

    def _run(self) -> ModuleType:
        module = ModuleType(f"_ocean_file_{self.digest}")
        module.__file__ = name = str(self.path)
        # With no time of change, tracebacks and debuggers keep to the text that is running.
        linecache.cache[name] = len(self.text), None, self.text.splitlines(keepends=True), name
        sys.modules[module.__name__] = module
        sys.path.insert(0, folder := str(self.path.parent))  # as for a script
        try:
            exec(compile(self.tree, name, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            del sys.modules[module.__name__]
            raise located(error, self) from None
        finally:
            sys.path.remove(folder)
        return module

    def _definitions(self) -> dict[Any, ast.FunctionDef]:
        """The source of each plain function and method of the file."""
        nodes = [each for each in ast.walk(self.tree) if isinstance(each, ast.FunctionDef)]
        plain = {(each.name, each.lineno): each for each in nodes if not each.decorator_list}
        structs = [each for each in self.names.values() if is_struct(each)]
        members = [each for scope in (self.names, *map(vars, structs)) for each in scope.values()]
        found = {}
        for each in members:
            if isinstance(each, FunctionType) and each.__globals__ is self.names:
                node = plain.get((each.__code__.co_name, each.__code__.co_firstlineno))
                if node and not each.__closure__:
                    found[each] = node
        return found

    def _struct(self, name: str) -> Any:
        if name in self.names and not is_struct(self.names[name]):
            raise RulesError(f"{self.path.name}: write `class {name}(Struct):`")
        return self.names.get(name)

    def _seats(self) -> tuple[int, int]:
        seats = self.names.get("seats", 1)
        least, most = seats if isinstance(seats, tuple) and len(seats) == 2 else (seats, seats)
        least = whole_number(f"seats in {self.path.name}", least, 1, MOST_SEATS)
        return least, whole_number(f"seats in {self.path.name}", most, least, MOST_SEATS)

    def _hook(self, name: str) -> Hook:
        function = self.names[name]
        if not callable(function) or function not in self.functions:
            raise RulesError(
                f"{name} must be a plain function of {self.path.name}, with no decorator, not "
                f"{describe(function)}"
            )
        node, (own, others) = self.functions[function], (HOOKS | LOOKS)[name]
        if node.args.vararg or node.args.kwarg or node.args.kwonlyargs:
            raise self.refusal(node, f"{name} must list its parameters, with no * or **")
        offered = [each for each in (own, *others) if each]
        absent = {"scratch": "Scratch", "args": "Arguments"}
        unseated = name == "reset" or (name == "step" and "turn" not in self.names)
        if unseated and self.seats[1] > 1:
            offered = [each for each in offered if each not in ("seat", "agent", "action")]
        elif name == "reset" and "spawn" in self.names:
            offered.remove("agent")
        takes: list[str] = []
        parameters = [*node.args.posonlyargs, *node.args.args]
        named = {each.arg for each in parameters}
        for parameter in parameters:
            what = parameter.arg
            if not any(what in (one, *rest) for one, rest in (HOOKS | LOOKS).values()):
                hint = ast.unparse(parameter.annotation) if parameter.annotation else ""
                what = _BY_ANNOTATION.get(hint.strip("'"), own if hint and own not in named else "")
            if what not in offered or what in takes:
                problem = f"{name} cannot take `{parameter.arg}`. It can take {', '.join(offered)}"
                raise self.refusal(node, problem)
            if what in absent and absent[what] not in self.names:
                problem = f"{name} takes `{parameter.arg}`, so write a class {absent[what]}"
                raise self.refusal(node, problem)
            takes.append(what)
        return Hook(function, tuple(takes))

    def _reached(self) -> dict[Any, ast.FunctionDef]:
        """The rules: the hooks, and each function whose name they mention."""
        reached = {}
        waiting = [hook.function for name, hook in self.hooks.items() if name in HOOKS]
        while waiting:
            if (function := waiting.pop()) not in reached:
                reached[function] = node = self.functions[function]
                words = {getattr(x, "id", None) or getattr(x, "attr", "") for x in ast.walk(node)}
                meant = [self.names.get(word) for word in words]
                waiting += [
                    each
                    for each in self.functions
                    if any(each is other for other in meant)
                    or ("." in each.__qualname__ and each.__name__ in words)
                ]
        return reached

    def _config_class(self) -> type[Config]:
        given = self.names.get("Arguments", Config)
        if not (isinstance(given, type) and issubclass(given, Config)):
            raise RulesError(f"{self.path.name}: write `class Arguments(Config):`")
        if "__dataclass_fields__" not in vars(given):
            given = dataclasses.dataclass(frozen=True)(given)
        for field in dataclasses.fields(given):
            if field.default is dataclasses.MISSING:
                raise RulesError(f"{self.path.name}: the argument {field.name} needs a default")
            if self.seats[1] > 1:
                field.metadata = MappingProxyType({**field.metadata, "shared": True})
        return given

    def _fixed(self) -> tuple[str, ...]:
        plain = [x for x in arguments(self.config_class) if not (x.ranged or x.optional)]
        numbers = [each.name for each in plain if each.kind in (bool, int, float)]
        names = self.names.get("fixed", ())
        if not isinstance(names, tuple | list) or not all(name in numbers for name in names):
            raise RulesError(
                f"{self.path.name}: fixed must list arguments that are one number each, of "
                f"{numbers}, not {describe(names)}"
            )
        return tuple(names)

    def _params(self) -> Any:
        """The struct of the arguments that the rules read or each episode draws, if any."""
        nodes = [each for node in self.rules.values() for each in ast.walk(node)]
        read = {each.attr for each in nodes if isinstance(each, ast.Attribute)}
        layouts = {}
        for each in arguments(self.config_class):
            numeric = not each.optional and (each.choices or each.kind in (bool, int, float))
            if numeric and (each.ranged or each.name in read):
                dtype = np.float64 if each.kind is float else np.int32
                kind = int if each.choices else each.kind
                layouts[each.name] = Number(dtype, kind, dict(enumerate(each.choices)))
        if not layouts:
            return None
        return type("Arguments", (Struct,), {"_frozen": frozenset(layouts)}, layouts=layouts)


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]

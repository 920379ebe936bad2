"""Runs a game's file as Python, with the arithmetic of its compiled form."""

from __future__ import annotations

import ast
import contextlib
import copy
import math
import types
from typing import Any

import numpy as np

from ocean_envs.core import rules
from ocean_envs.core.batch import Batch
from ocean_envs.core.rng import side_stream
from ocean_envs.core.structs import array_of, view_of
from ocean_envs.onefile.batch_source import Hooks
from ocean_envs.onefile.file import HOOKS, GameFile, Shape
from ocean_envs.onefile.mistakes import RulesError, located
from ocean_envs.onefile.module import Module
from ocean_envs.onefile.values import LEAST, MOST

_TOO_LARGE = "a whole number has outgrown 64 bits"


class PythonRules(Batch):
    """Does what ``batch_source.py`` writes out in Cython."""

    def __init__(self, game: Any, *rest: Any) -> None:
        self.file, self.shape = game.game_file, game.shape
        self.hooks = {name: x for name, x in self.file.hooks.items() if name in HOOKS}
        self.functions = _adjusted(self.file, self.shape)
        self.alone = self.file.seats[1] == 1 and "spawn" not in self.hooks
        # The core looks for these by name.
        if bot := self.file.bot(self.shape):
            self.bot = bot
            setattr(self, self.shape.bot, self._choose if self.shape.action is int else self._steer)
        for hook, method in (("turn", "is_acting"), ("observe_state",) * 2, ("refresh",) * 2):
            if hook in self.hooks:
                setattr(self, method, getattr(self, f"_{method}"))
        super().__init__(game, *rest)

    def allocate(self, game: Any) -> None:
        arrays, file = game.allocate(self), self.file
        if arrays["states"] is None:
            return
        self.limits = arrays.get("limits")
        self.types = {name: file.types(self.shape, name) for name in self.hooks}
        kinds = self.types["step"]
        actions: Any = self.actions
        if self.shape.action is not int:
            actions = self.action_parts if self.shape.choices else self.controls
        params = file.params and array_of(file.params, self.num_seats)
        parts = {
            "state": (file.state, arrays["states"]),
            "scratch": (file.scratch, arrays.get("scratches")),
            "params": (params, arrays.get("params")),
            "agents": (kinds["agents"], self.agents),
            "actions": (kinds["actions"], actions),
        }
        self.views = {
            name: view_of(array_of(layout, self.num_worlds), array)
            for name, (layout, array) in parts.items()
            if layout
        }

    def run(self, name: str, world: int, seat: int = 0, **given: Any) -> Any:
        views, hook, values = self.views, self.hooks[name], []
        for what in hook.takes:
            if what in given:
                values.append(given[what])
            elif what in ("agent", "action"):
                values.append(views[f"{what}s"][world][seat])
            elif what == "args":
                values.append(views["params"][world][0] if "params" in views else None)
            else:
                own = {"seat": seat, "rng": self.rng(world)}
                values.append(own[what] if what in own else views[what][world])
        try:
            return self.functions[name](*values)
        except Exception as error:
            raise located(error, self.file) from error.__cause__

    def fill(self, name: str, what: str, world: int, seat: int, out: Any, **given: Any) -> None:
        out[...] = 0
        self.run(name, world, seat, **given, **{what: view_of(self.types[name][what], out)})

    def reset_world(self, world: int) -> None:
        if not self.alone:
            self._reset(world)

    def spawn(self, world: int, seat: int) -> None:
        if self.alone:
            self._reset(world)
        elif "spawn" in self.hooks:
            self.run("spawn", world, seat)

    def _reset(self, world: int) -> None:
        self.views["state"][world] = self.file.state()
        self.run("reset", world)

    def _refresh(self, world: int) -> None:
        self.run("refresh", world)

    def step_world(self, world: int) -> None:
        self.run("step", world, self._turn(world) if "turn" in self.hooks else 0)
        if self.num_seats > 1 and "spawn" not in self.hooks:
            terminated = self.agents[world].terminated
            terminated[:] = terminated.any()

    def observe(self, world: int, seat: int, out: Any) -> None:
        self.fill("observe", "out", world, seat, out)
        if self.limits is not None:
            low, high = self.limits
            out[...] = np.where(out < low, low, np.where(out > high, high, out))

    def _observe_state(self, world: int, out: Any) -> None:
        self.fill("observe_state", "out", world, 0, out)

    def legal_actions(self, world: int, seat: int, mask: Any) -> None:
        self.fill("legal_actions", "mask", world, seat, mask)

    def _turn(self, world: int) -> int:
        seat = self.run("turn", world)
        if not (isinstance(seat, int) and 0 <= seat < self.num_seats):
            raise ValueError(f"turn gave {seat}, which is not a seat")
        return int(seat)

    def _is_acting(self, world: int, seat: int) -> bool:
        return seat == self._turn(world)

    def _own_stream(self, world: int, seat: int) -> list[int]:
        steps = self.views["agents"][world][seat].steps
        return side_stream(self.rng(world), steps * self.num_seats + seat)

    def _choose(self, world: int, seat: int) -> int:
        action = self.run(self.bot, world, seat, rng=self._own_stream(world, seat))
        return _as_action(action, self.shape.choices[0])

    def _steer(self, world: int, seat: int, action: Any) -> None:
        self.fill(self.bot, "action", world, seat, action, rng=self._own_stream(world, seat))
        for part, count in zip(action.tolist(), self.shape.choices, strict=False):
            _as_action(part, count)


def _as_action(action: Any, count: int) -> int:
    if not (isinstance(action, int | np.integer) and 0 <= action < count):
        raise ValueError(f"the bot gave {action}, which is not an action")
    return int(action)


def _fits(value: Any) -> Any:
    if type(value) is int and not LEAST <= value <= MOST:
        raise OverflowError(_TOO_LARGE)
    return value


def _power(base: Any, exponent: Any) -> Any:
    if not (isinstance(base, int | float) and isinstance(exponent, int | float)):
        return base**exponent
    if isinstance(base, float) or isinstance(exponent, float):
        return float(base) * base if exponent == 2 else math.pow(base, exponent)
    if exponent < 0:
        raise ValueError("a negative power needs a float for its base")
    if abs(base) > 1 and exponent > 64:
        raise OverflowError(_TOO_LARGE)
    return _fits(base**exponent)


def _shift_left(value: Any, places: Any) -> Any:
    return _fits(value << min(places, 64))


def _adjusted(file: GameFile, shape: Shape) -> dict[str, Any]:
    """The hooks, once the code of each function of the rules is adjusted."""
    if shape not in file.adjusted:
        module = Module(file, checks=True, lenient=True)
        for each in (*file.adjusted, shape):
            with contextlib.suppress(RulesError):
                list(Hooks(module, each).bodies())
        adjust = _Adjuster(module, file.names)
        for function, node in file.rules.items():
            changed = ast.fix_missing_locations(ast.Module([adjust.copy(node)], []))
            code = compile(changed, str(file.path), "exec", dont_inherit=True)
            inner = (x for x in code.co_consts if isinstance(x, types.CodeType))
            function.__code__ = next(x for x in inner if x.co_name == node.name)
        file.adjusted.add(shape)
    return {name: hook.function for name, hook in file.hooks.items()}


class _Adjuster:
    """Adds what C's numbers need, and keeps each line where it is, for a debugger."""

    def __init__(self, module: Module, names: dict[str, Any]) -> None:
        self.module, self.names = module, names
        self.types: dict[ast.AST, set[Any]] = {}
        for seen in module.seen.values():
            for node, kind in seen.items():
                self.types.setdefault(node, set()).add(kind)

    def copy(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.copy(each) for each in node]
        if not isinstance(node, ast.AST):
            return node
        if node in self.module.substitutes:
            found = self.module.substitutes[node]
            return ast.copy_location(self.naming(_power if found is pow else found), node)
        new = copy.copy(node)
        for name, value in ast.iter_fields(node):
            setattr(new, name, self.copy(value))
        return ast.copy_location(self.adjusted(node, new), node)

    def naming(self, found: Any) -> ast.expr:
        name = f"_ocean_{id(found)}"
        self.names[name] = found
        return ast.Name(name, ast.Load())

    def calling(self, function: Any, *given: ast.expr) -> ast.expr:
        return ast.Call(self.naming(function), list(given), [])

    def adjusted(self, node: Any, new: Any) -> Any:
        kinds = self.types.get(node)
        floats = kinds == {float}
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple) and kinds:
            *first, new.slice = new.slice.elts  # a table is made of lists
            for index in first:
                new.value = ast.Subscript(new.value, index, ast.Load())
        if node in self.module.copied:
            return self.calling(rules.copy, new)
        if isinstance(node, ast.AugAssign):
            if (isinstance(node.target, ast.Name) and not floats) or isinstance(node.op, ast.Pow):
                read = copy.copy(new.target)
                read.ctx = ast.Load()
                value = self.operation(ast.BinOp(read, node.op, new.value), floats)
                return ast.Assign([new.target], value)
            new.value = _as_float(new.value) if floats else new.value
        elif isinstance(node, ast.BinOp):
            return self.operation(new, floats)
        elif isinstance(node, ast.Compare):
            parts = [self.types.get(each) for each in (node.left, *node.comparators)]
            if parts in ([{int}, {float}], [{float}, {int}]):
                new.left, new.comparators = _as_float(new.left), [_as_float(new.comparators[0])]
        elif isinstance(node, ast.Call | ast.UnaryOp) and kinds == {int}:
            return self.calling(_fits, new)
        elif floats and isinstance(
            node, ast.Name | ast.Call | ast.IfExp | ast.BoolOp | ast.Subscript
        ):
            return _as_float(new)
        return new

    def operation(self, new: ast.BinOp, floats: bool) -> ast.expr:
        if floats and isinstance(new.op, ast.Div | ast.Pow):
            new.left = _as_float(new.left)
        if isinstance(new.op, ast.Pow):
            return self.calling(_power, new.left, new.right)
        if isinstance(new.op, ast.LShift):
            return self.calling(_shift_left, new.left, new.right)
        return new if floats else self.calling(_fits, new)


def _as_float(node: ast.expr) -> ast.expr:
    """With no call, so that a scene can still pass arrays to a function of the rules."""
    return ast.BinOp(node, ast.Mult(), ast.Constant(1.0))

"""Puts the Cython of a game together: declarations, functions and a ``Batch`` to call them."""

from __future__ import annotations

import contextlib
import re
import textwrap
from collections.abc import Iterator
from typing import Any, NamedTuple

from ocean_envs.core.structs import is_array, is_struct
from ocean_envs.onefile import lanes
from ocean_envs.onefile.file import GameFile, Shape
from ocean_envs.onefile.functions import Function, Line
from ocean_envs.onefile.module import CIMPORTS, Module
from ocean_envs.onefile.values import in_words

_HOOK = "ctypedef int (*Hook)(Rules, int, int, void*) noexcept nogil"
_KEEP_ERROR = """\
    cdef void keep_error(self) noexcept with gil:
        \"\"\"A hook cannot raise, so the step goes on, and its caller raises the first error.\"\"\"
        try:
            pending_error()
        except BaseException as error:
            if self._error is None:
                self._error = self.located(error)"""
_PENDING = """\
cdef int pending_error() except -1:
    return -1"""
#: Each method of a ``Batch``: its result, what it takes after the world, and what it hands on.
_METHODS = {
    "reset_world": ("void", "", "0, NULL"),
    "spawn": ("void", ", int seat", "seat, NULL"),
    "refresh": ("void", "", "0, NULL"),
    "step_world": ("void", "", "0, NULL"),
    "observe": ("void", ", int seat, void* out", "seat, out"),
    "observe_state": ("void", ", void* out", "0, out"),
    "legal_actions": ("void", ", int seat, int8_t* out", "seat, out"),
    "is_acting": ("bint", ", int seat", "seat, NULL"),
    "bot_action": ("int", ", int seat", "seat, NULL"),
    "bot_controls": ("void", ", int seat, float* out", "seat, out"),
    "bot_parts": ("void", ", int seat, int32_t* out", "seat, out"),
}


class Source(NamedTuple):
    text: str
    #: For each line of a function of the rules: its line and its function in the game's file.
    lines: dict[int, tuple[int, str]]


def translated(file: GameFile, shape: Shape, checks: bool) -> Source:
    """The Cython of a game, or a ``RulesError``."""
    module = Module(file, checks)
    module.fixed = dict(shape.constants)
    batch = _batch(Hooks(module, shape))
    functions: list[tuple[Line, str]] = []
    used = "\n".join(batch)
    for function in reversed(module.functions.values()):  # callers first
        if re.search(rf"\b{function.name}\(", used):  # else it was for types that have widened
            lines = [Line(0, "", 0), Line(0, "", 0), *function.text()]
            functions[:0] = [(line, function.title) for line in lines]
            used += "\n".join(line.code for line in lines)
    declarations = ["", *module.constants, *module.structs, *module.makers]
    words = set(re.findall(r"\w+", "\n".join([used, *declarations])))
    head = ["# cython: boundscheck=False, initializedcheck=False"]  # it has checks of its own
    head += [f'"""The rules of a game, translated from its file, with checks {_on(checks)}."""']
    head += ["", "cimport cython"]
    for source, names in CIMPORTS.items():
        if needed := ", ".join(name for name in names.split() if name in words):
            wrapped = textwrap.wrap(needed, 92, initial_indent="    ", subsequent_indent="    ")
            line = f"from {source} cimport {needed}"
            head += [line] if len(line) <= 100 else [f"from {source} cimport (", *wrapped, ")"]
    if words & {"sin_cos", "wrapped"}:
        head += ["", 'include "ocean_envs/core/angles.pxi"']
    head += ["", "cdef enum:", f"    SEATS = {shape.seats}", *declarations]
    places = {
        number: (line.source, title)
        for number, (line, title) in enumerate(functions, len(head) + 1)
    }
    body = ["    " * line.depth + line.code for line, _ in functions]
    return Source("\n".join([*head, *body, *batch, ""]), places)


def _on(switch: bool) -> str:
    return "on" if switch else "off"


class Hooks:
    """The body of each method of the ``Batch``, as calls of the file's hooks."""

    def __init__(self, module: Module, shape: Shape) -> None:
        self.module, self.file, self.shape = module, module.file, shape
        self.fails = False

    def function(self, name: str) -> Function:
        hook, types = self.file.hooks[name], self.file.types(self.shape, name)
        node = self.file.functions[hook.function]
        parameters = {}
        for parameter, what in zip(
            [*node.args.posonlyargs, *node.args.args], hook.takes, strict=True
        ):
            if types[what] is None:
                problem = f"{name} reads no number of `{parameter.arg}`, so leave that out"
                raise self.file.refusal(node, problem)
            parameters[parameter.arg] = types[what]
        function = self.module.function(node, node, parameters)
        chooses = name == "turn" or (name.startswith("bot") and self.shape.action is int)
        if function.result not in ((int, bool) if chooses else (None,)):
            wanted = "an int" if chooses else "nothing: it changes what it is given"
            problem = f"{name} returns {in_words(function.result)}, and must return {wanted}"
            raise self.file.refusal(node, problem)
        return function

    def call(self, name: str, seat: str = "seat") -> str:
        function, types = self.function(name), self.file.types(self.shape, name)
        self.fails |= function.fails
        seat = "0" if self.shape.seats == 1 else seat
        row = "world" if self.shape.seats == 1 else "<Py_ssize_t> world * SEATS"
        own = row if seat == "0" else f"{row} + {seat}"
        given = {
            "state": "&self.states[world]",
            "scratch": "&self.scratches[world]",
            "args": f"&self.params[{row}]",
            "rng": "&own_rng" if name.startswith("bot") else "self.rng(world)",
            "seat": seat if seat == "0" else f"known_below({seat}, SEATS)",
            "agent": f"&self.agents[0, 0] + {own}",
            "agents": f"&self.agents[0, 0] + {row}",
        }
        if self.shape.action is int:
            given["action"] = f"known_below((&self.actions[0, 0])[{own}], {self.shape.choices[0]})"
            given["actions"] = f"&self.actions[0, 0] + {row}"
        else:
            start = f"&self.{'action_parts' if self.shape.choices else 'controls'}[0, 0, 0]"
            width = self.shape.action._length
            given["action"] = f"{start} + <Py_ssize_t> ({own}) * {width}"
            given["actions"] = self.cast(types["actions"], f"({start} + {row} * {width})")
        for what in ("out", "mask", *["action"] * name.startswith("bot")):
            if what in self.file.hooks[name].takes:
                given[what] = self.cast(types[what], "out")
        return f"{function.name}({', '.join(given[x] for x in self.file.hooks[name].takes)})"

    def cast(self, type: Any, code: str) -> str:
        assert is_array(type) or is_struct(type)
        return f"<{self.module.declared(type, '').strip()}> {code}"

    def bodies(self) -> Iterator[tuple[str, list[str]]]:
        """``fails`` says whether the last one can."""
        file, shape, hooks = self.file, self.shape, self.file.hooks
        alone = file.seats[1] == 1 and "spawn" not in hooks
        clear = f"memset(&self.states[world], 0, sizeof({self.module.spelled(file.state)}))"
        yield "spawn" if alone else "reset_world", [clear, self.call("reset", "0")]
        if not alone:
            yield "spawn", [self.call("spawn") if "spawn" in hooks else "pass"]
        if "refresh" in hooks:
            yield "refresh", [self.call("refresh")]
        yield "step_world", self.step()
        sizes = {"observe": shape.observation, "observe_state": shape.global_state}
        sizes["legal_actions"] = file.types(shape, "")["mask"]
        for name, layout in sizes.items():
            if name in hooks:
                size = layout._dtype.itemsize
                lines = [f"memset(out, 0, {size})", self.call(name)]
                if file.clips and name == "observe":
                    lines.append(f"keep_within(out, {size}, self.limits)")
                yield name, lines
        if "turn" in hooks:
            yield "is_acting", [f"return seat == {self.turn()}"]
        if bot := file.bot(shape):
            yield shape.bot, self.bot(bot)

    def turn(self) -> str:
        if not self.module.checks:
            return self.call("turn")
        self.fails = True
        return f"as_seat({self.call('turn')}, SEATS)"

    def step(self) -> list[str]:
        hooks = self.file.hooks
        lines = [f"cdef int mover = {self.turn()}"] if "turn" in hooks else []
        lines.append(self.call("step", "mover"))
        if self.shape.seats > 1 and "spawn" not in hooks:
            lines.append("end_together(&self.agents[world, 0], SEATS)")
        return lines

    def bot(self, name: str) -> list[str]:
        lines, shape, checks = [], self.shape, self.module.checks
        if "rng" in self.file.hooks[name].takes:
            salt = "self.agents[world, seat].steps * SEATS + seat"
            lines.append(f"cdef Rng own_rng = side_stream(self.rng(world), {salt})")
        chosen = self.call(name)
        self.fails |= checks and bool(shape.choices)
        if shape.action is int:
            return [*lines, f"return as_action({chosen}, {shape.choices[0]})" if checks else
                    f"return {chosen}"]  # fmt: skip
        lines += [f"memset(out, 0, {shape.action._dtype.itemsize})", chosen]
        if checks and shape.choices:
            lines += [f"for i in range({len(shape.choices)}):"]
            lines += ["    as_action((<int32_t*> out)[i], self._choices[i])"]
            lines.insert(0, "cdef int i")
        return lines


def _batch(hooks: Hooks) -> list[str]:
    file, spelled = hooks.file, hooks.module.spelled
    methods, attempts = [], []
    bodies = {}
    for name, body in hooks.bodies():
        bodies[name], hooks.fails = (body, hooks.fails), False
    in_lanes, twins = _in_lanes(hooks, {name: bodies[name][0] for name in bodies})
    for name, (body, fails) in bodies.items():
        result, takes, handed = _METHODS[name]
        methods += ["", f"    cdef {result} {name}(self, int world{takes}) noexcept nogil:"]
        if name in in_lanes:
            methods += ["        if self._in_lanes:"]
            methods += [f"            {line}" for line in (*in_lanes[name], "return")]
        if fails:
            head = f"cdef inline int _try_{name}(Rules self, int world, int seat, void* out)"
            attempts += ["", "", f"{head} except -1 nogil:", *(f"    {line}" for line in body)]
            attempts += ["    return 0"] * (result == "void")
            body = [f"cdef int result = (<Hook> _try_{name})(self, world, {handed})"]
            body += ["if result < 0:", "    self.keep_error()"]
            if name == "bot_parts":
                body.append(f"    memset(out, 0, {hooks.shape.action._dtype.itemsize})")
            body += ["return max(result, 0)"] * (result != "void")
        methods += [f"        {line}" for line in body]
    arrays = {"states": file.state, "params": file.params, "scratches": file.scratch}
    arrays = {name: spelled(struct) for name, struct in arrays.items() if struct}
    columns = lanes.listing(hooks.shape, arrays) if in_lanes else []
    arrays |= {"limits": "float"} if file.clips else {}
    lines = ["", "", "@cython.final", "cdef class Rules(Batch):"]
    lines += [f"    cdef {struct}* {name}" for name, struct in arrays.items()]
    lines += ["    cdef object arrays" + ", located" * bool(attempts)]
    lines += ["", "    def allocate(self, game):"]
    lines += ["        self.arrays = game.allocate(self)  # from per_world, per_seat and scratch"]
    lines += ["        self.located = game.located"] * bool(attempts)
    lines += ['        if self.arrays["states"] is not None:']
    lines += [f'            self.{x} = <{arrays[x]}*> _address(self.arrays["{x}"])' for x in arrays]
    lines += methods
    if attempts:
        lines += ["", *_KEEP_ERROR.split("\n"), "", "", _HOOK, "", "", *_PENDING.split("\n")]
    varied = "turn" in file.hooks or hooks.shape.bot == "bot_parts"  # the core has their loop
    loop = ["", "", 'include "ocean_envs/core/rules.pxi"'] * (not varied)
    return [*lines, *attempts, *twins, *loop, *columns]


def _in_lanes(hooks: Hooks, bodies: dict[str, list[str]]) -> tuple[dict[str, list[str]], list[str]]:
    """What the methods do in vector lanes, and the functions that they call there."""
    if lanes.may_have_columns(hooks.module, hooks.shape):
        twins = lanes.Twins(hooks.module)
        with contextlib.suppress(lanes.NotPlainError):
            methods = {name: twins.of(bodies[name], "self") for name in ("step_world", "observe")}
            return methods, [x for lines in twins.functions.values() for x in ("", "", *lines)]
    return {}, []

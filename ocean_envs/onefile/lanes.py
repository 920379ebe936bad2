"""Twins of a game's step and observation for vector lanes, if they are plain enough for that.

A twin is its function's Cython with other names for what it calls. It cannot raise: a failed check
leaves that world out of the step, which it then takes alone. core/in_columns.pxi does the rest.
"""

from __future__ import annotations

import re
from collections.abc import Iterable

from ocean_envs.core.structs import is_array
from ocean_envs.onefile.file import Shape
from ocean_envs.onefile.module import CIMPORTS, Module

#: Statements, with loops unrolled. More would take long to compile.
MOST_WORK = 200
MOST_BYTES = 1024
MOST_SEEN = 64
_TWINS = {x.removeprefix("_lane_") for x in CIMPORTS["ocean_envs.core.lane_arithmetic"].split()}
_AS_THEY_ARE = """
    below ceil chance clip copysign fabs float_max float_min floor int_max int_min keep_within llabs
    memcpy memmove memset range rint saturate shift_right sin_cos sizeof sqrt square uniform wrapped
"""
_CALL = re.compile(r"(?<![\w.])(\w+)\((\)?)")


class NotPlainError(Exception):
    pass


class Twins:
    def __init__(self, module: Module) -> None:
        self.own = {function.name: function for function in module.functions.values()}
        #: The lines of each twin so far, callees first.
        self.functions: dict[str, list[str]] = {}

    def of(self, lines: Iterable[str], rules: str) -> list[str]:
        """``rules`` is what the lines call the batch."""

        def renamed(call: re.Match[str]) -> str:
            name, closed = call.groups()
            if name in self.own:
                self._add(name)
            elif name in _AS_THEY_ARE.split() or name.startswith("new_"):  # as for Car(x=1)
                return call[0]
            elif name not in _TWINS:
                raise NotPlainError
            return f"_lane_{name}({rules}{closed or ', '}"

        return [
            _CALL.sub(renamed, re.sub(r"^( *)fail\(.*", r"\1return fail()", line))
            for line in lines
            if not line.lstrip().startswith("#")
        ]

    def _add(self, name: str) -> None:
        if name in self.functions:
            return
        function = self.own[name]
        text = "\n".join("    " * line.depth + line.code for line in function.text())
        head, body = text.split(" nogil:\n", 1)
        if function.work > MOST_WORK or ("except NULL" in head and " fail(" in body):
            raise NotPlainError
        head = re.sub(rf"\b{name}\((\s*)(?=(\)?))", self._opening, head, count=1)
        head = re.sub(r"\) except.*", ") noexcept", head)
        self.functions[name] = [f"{head} nogil:", *self.of(body.split("\n"), "_rules")]

    @staticmethod
    def _opening(found: re.Match[str]) -> str:
        return f"_lane_{found[0]}Rules _rules{'' if found[2] else ', '}"


def may_have_columns(module: Module, shape: Shape) -> bool:
    """One seat, with no mask and one choice or some controls, that sees floats."""
    file, seen = module.file, shape.observation
    sizes = [x._dtype.itemsize for x in (file.state, file.params, file.scratch) if x]
    return (
        shape.seats == 1
        and (shape.action is int or not shape.choices)
        and not file.hooks.keys() & {"turn", "legal_actions"}
        and is_array(seen)
        and seen._dtype.base.name == "float32"
        and seen._dtype.itemsize <= 4 * MOST_SEEN
        and sum(sizes) <= MOST_BYTES
        and all(size % 4 == 0 for size in sizes)
    )


def listing(shape: Shape, arrays: Iterable[str]) -> list[str]:
    """What follows the loop."""
    controls = 0 if shape.action is int else shape.action._length
    return [
        *("", "", "cdef inline void list_columns(Rules rules, Columns* columns) noexcept nogil:"),
        f"    usual_batch(rules, columns, 1, 0, {controls}, {shape.observation._dtype.itemsize})",
        *(f"    _structs(columns, rules.{name})" for name in arrays),
        *("", "", 'include "ocean_envs/core/in_columns.pxi"'),
    ]

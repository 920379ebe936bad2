"""The declarations that a game's functions share: structs, constants, tables and each other."""

from __future__ import annotations

import ast
import keyword
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.rules import Agent, Rng
from ocean_envs.core.structs import Number, array_of, is_array, is_struct, number_of
from ocean_envs.onefile.file import GameFile
from ocean_envs.onefile.functions import Function
from ocean_envs.onefile.values import Value, literal

#: What the generated code may use, by where it comes from.
CIMPORTS = {
    "libc.math": """
        INFINITY NAN acos asin atan atan2 ceil copysign cos cosh exp expm1 fabs floor fmod isfinite
        isinf isnan log log10 log1p log2 pow rint sin sinh sqrt tan tanh
    """,
    "libc.stdint": "INT64_MIN int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t",
    "libc.stdlib": "llabs",
    "libc.string": "memcpy memmove memset",
    "ocean_envs.core.arithmetic": """
        PyExc_AssertionError PyExc_IndexError PyExc_NotImplementedError PyExc_OverflowError
        PyExc_RuntimeError PyExc_ValueError RARE absolute add as_action as_count as_float as_places
        as_seat as_step as_whole at divide divisor end_together fail fit float_divisor
        float_floor_div float_max float_min float_modulo float_power floor_div from_end heed
        in_domain int_max int_min known_below modulo math_power multiply not_negative power raised
        range_length shift_left shift_right square subtract whole within
    """,
    "ocean_envs.core.batch": "Agent Batch Columns _address",
    "ocean_envs.core.lane_arithmetic": """
        _lane_absolute _lane_add _lane_as_count _lane_as_float _lane_as_whole _lane_at _lane_fail
        _lane_fit _lane_float_divisor _lane_float_modulo _lane_floor_div _lane_from_end
        _lane_known_below _lane_modulo _lane_multiply _lane_not_negative _lane_sine_and_cosine
        _lane_subtract _lane_whole _lane_within
    """,
    "ocean_envs.core.maths": "clip saturate sine_and_cosine",
    "ocean_envs.core.observations": "keep_within",
    "ocean_envs.core.rng": "Rng below chance side_stream uniform",
}
_WORDS_OF_C = """
    DEF ELIF ELSE IF NULL api bint bool by cdef char cimport complex const cpdef ctypedef cython
    double enum exec extern float fused gil include inline int long new noexcept nogil object packed
    print public readonly short signed size_t sizeof ssize_t struct union unsigned void volatile
    Py_ssize_t Py_UCS4 Py_UNICODE Py_hash_t Py_tss_t ptrdiff_t
"""
_IN_USE = """
    BaseException M_PI Rules SEATS Hook abs action agent hasattr len max min np out range seat self
    sin_cos world wrapped mover own_rng i result pending_error column constant list_columns
    often_zero usual_batch
"""
_C_MACROS = {"errno", "linux", "unix", "stdin", "stdout", "stderr", "i386", "near", "far", "small"}
_KEYWORDS = {*_WORDS_OF_C.split(), *keyword.kwlist}
_IMPORTED = {*" ".join(CIMPORTS.values()).split(), "range", "sin_cos", "wrapped", "SEATS"}
_PLAIN = {int: "int64_t", float: "double", bool: "bint", None: "void", Rng: "Rng*", Agent: "Agent"}


class Module:
    """Gives out the names, and keeps what each stands for until the text is put together."""

    def __init__(self, file: GameFile, checks: bool, lenient: bool = False) -> None:
        #: A ``lenient`` reading passes over statements that cannot be compiled, such as a print.
        self.file, self.checks, self.lenient = file, checks, lenient
        nodes = list(ast.walk(file.tree))
        self.changing = {name for x in nodes if isinstance(x, ast.Global) for name in x.names}
        #: The arguments that are compiled as constants.
        self.fixed: dict[str, Any] = {}
        self.structs: list[str] = []
        self.constants: list[str] = []
        self.makers: list[str] = []
        self.functions: dict[Any, Function] = {}
        #: The function that stands for each ``any`` and its like.
        self.loops: dict[ast.AST, ast.FunctionDef] = {}
        # For the Python form: each node's type in each function, the objects that take the place
        # of some, and the structs that are copied before they are stored.
        self.seen: dict[Function, dict[ast.AST, Any]] = {}
        self.substitutes: dict[ast.AST, Any] = {}
        self.copied: set[ast.AST] = set()
        self._reading: list[Function] = []
        self._names: dict[Any, str] = {}
        self._locals = {x.arg for x in nodes if isinstance(x, ast.arg)}
        self._locals |= {x.id for x in nodes if isinstance(getattr(x, "ctx", 0), ast.Store)
                         and isinstance(x, ast.Name)} - file.names.keys()  # fmt: skip

    def note(self, node: ast.AST, type: Any) -> None:
        self.seen[self._reading[-1]][node] = type

    def function(
        self, call: ast.AST, node: ast.FunctionDef, parameters: dict[str, Any]
    ) -> Function:
        """The definition for arguments of these types."""
        if any(each.node is node for each in self._reading):
            raise self.file.refusal(
                call,
                f"{node.name} calls itself, which could overflow C's stack. Write a loop, with an "
                "Array of what is left to do",
            )
        if (key := (node, *parameters.items())) not in self.functions:
            self._reading.append(
                made := Function(self, node, self.name(key, node.name), parameters)
            )
            try:
                made.read()
            finally:
                self._reading.pop()
            self.functions[key] = made
        return self.functions[key]

    # Names

    def name(self, key: Any, wanted: str) -> str:
        """A name at the top level."""
        if key not in self._names:
            taken = {*_IMPORTED, *_IN_USE.split(), *self._locals, *self._names.values()}
            self._names[key] = _free(wanted, taken)
        return self._names[key]

    def local_name(self, wanted: str, others: Iterable[str]) -> str:
        return _free(wanted, {*_IMPORTED, *self._names.values(), *others})

    def field(self, struct: Any, name: str) -> str:
        self.spelled(struct)
        return self._names[struct, name]

    # Types

    def spelled(self, type: Any) -> str:
        if isinstance(type, str):
            return type
        if isinstance(type, tuple):
            return f"({', '.join(map(self.spelled, type))})"
        if isinstance(type, Number):
            name = type._dtype.name
            return {"float64": "double", "float32": "float", "bool": "uint8_t"}.get(
                name, f"{name}_t"
            )
        if type in _PLAIN:
            return _PLAIN[type]
        if type not in self._names:
            fields = []
            for name, (layout, _) in type._fields.items():
                others = {self._names.get((type, each), "") for each in type._fields}
                # A field keeps its name in C, where it may be a macro's.
                wanted = name + "_" * (name in _C_MACROS or name != name.lower())
                self._names[type, name] = spelling = _free(wanted, others)
                fields.append(f"    {self.declared(layout, spelling, own=True)}")
            self.structs += ["", f"ctypedef struct {self.name(type, type.__name__)}:", *fields]
        return self._names[type]

    def declared(self, type: Any, name: str, own: bool = False) -> str:
        """A variable that holds such a value, or with ``own`` unset, that names it."""
        lengths = []
        while is_array(type):
            lengths.append(f"[{type._length}]")
            type = type._item
        if own or not (lengths or is_struct(type)):
            return f"{self.spelled(type)} {name}{''.join(lengths)}"
        if len(lengths) > 1:
            return f"{self.spelled(type)} (*{name}){''.join(lengths[1:])}"
        return f"{self.spelled(type)}* {name}"

    def maker(self, struct: Any, fields: tuple[str, ...]) -> str:
        """The function for ``Car(x=1)``."""
        if (key := (struct, fields)) not in self._names:
            spelled, names = self.spelled(struct), [self.field(struct, each) for each in fields]
            given = [
                self.declared(struct._fields[field][0], f"its_{name}", own=True)
                for field, name in zip(fields, names, strict=True)
            ]
            head = f"{self.name(key, f'new_{spelled}')}({', '.join([f'{spelled}* made', *given])})"
            self.makers += [
                *("", "", f"cdef inline {spelled}* {head} noexcept nogil:"),
                f"    memset(made, 0, sizeof({spelled}))",
                *(f"    made.{name} = its_{name}" for name in names),
                "    return made",
            ]
        return self._names[key]

    # Constants

    def constant(self, name: str, value: Value) -> Value:
        if not name or value.code.lstrip("-") in ("INFINITY", "NAN"):
            return value
        if (key := (name, value.code)) not in self._names:
            declared = self.declared(value.type, self.name(key, name))
            self.constants.append(f"cdef const {declared} = {value.code}")
        return Value(self._names[key], value.type, constant=value.constant, steady=True)

    def table(self, name: str, table: NDArray[Any]) -> Value:
        table = table.astype(np.int64) if table.dtype.kind == "i" else table
        kind = array_of(number_of(table.dtype), *table.shape, frozen=True)
        if (key := (kind, table.tobytes())) not in self._names:
            declared = self.declared(kind, self.name(key, name), own=True)
            self.constants.append(f"cdef {declared}")
            self.constants.append(f"{self._names[key]}[:] = {_listed(table.tolist())}")
        return Value(self._names[key], kind, steady=True)


def _listed(rows: Any) -> str:
    return f"[{', '.join(map(_listed, rows))}]" if isinstance(rows, list) else literal(rows).code


def _free(wanted: str, taken: set[str]) -> str:
    """An ASCII name that is no keyword. Those that begin with an underscore are Ocean's."""
    name = re.sub(r"[^A-Za-z0-9_]", "_", wanted.encode("ascii", "backslashreplace").decode())
    name = name.lstrip("_") if re.match("_*[A-Za-z]", name) else f"x{name}"
    candidates = (name, f"{name}_", *(f"{name}_{n}" for n in range(2, len(taken) + 4)))
    return next(each for each in candidates if each not in taken and each not in _KEYWORDS)

"""A piece of Cython with its type, and how types and constants are spelled.

A type is ``int``, ``float``, ``bool``, ``None``, ``Rng``, a ``Struct``, an ``Array``, a tuple of
the first three, or the ``Number`` of an argument that is one of several strings.
"""

from __future__ import annotations

import dataclasses
import math
from typing import Any

from ocean_envs.core.rules import Rng
from ocean_envs.core.structs import Number, is_array, is_struct

NUMBERS = (bool, int, float)
LEAST, MOST = -(2**63), 2**63 - 1
# How tightly code binds.
CHOICE, OR, AND, NOT, COMPARISON, BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, SIGN, ATOM = range(
    13
)


@dataclasses.dataclass(frozen=True)
class Value:
    code: str
    type: Any
    binds: int = ATOM
    #: Its number, if that is known now.
    constant: Any = None
    #: Whether working it out changes the state or draws a random number.
    acts: bool = False
    #: Whether nothing that acts can change it. For a struct or an array, that is its address.
    steady: bool = False
    #: Whether C may take it for a number of 32 bits, as it does a literal.
    narrow: bool = False
    #: Whether the code gives a struct's address.
    pointer: bool = False
    #: Whether it is a new struct, which nothing else names.
    fresh: bool = False
    #: The locals in whose own memory it may lie.
    owners: frozenset[str] = frozenset()
    #: For a number in a field: how it is stored there.
    stored: Number | None = None
    frozen: bool = False

    def but(self, **changes: Any) -> Value:
        return dataclasses.replace(self, **changes)

    def within(self, binds: int) -> str:
        """The code, as an operand of something that binds so tightly."""
        return self.code if self.binds >= binds else f"({self.code})"

    @property
    def given(self) -> str:
        """The code, as an argument or for a local that names it."""
        return f"&{self.code}" if is_struct(self.type) and not self.pointer else self.code

    @property
    def contents(self) -> str:
        return f"{self.code}[0]" if self.pointer else self.code


def made_of(code: str, type: Any, *parts: Value, binds: int = ATOM) -> Value:
    """What is worked out from ``parts`` alone."""
    acts, steady = any(part.acts for part in parts), all(part.steady for part in parts)
    return Value(code, type, binds, acts=acts, steady=steady)


def call(function: str, type: Any, *parts: Value) -> Value:
    return made_of(f"{function}({', '.join(part.given for part in parts)})", type, *parts)


def cast(value: Value, spelled: str, type: Any) -> Value:
    return made_of(f"<{spelled}> {value.within(SIGN)}", type, value, binds=SIGN)


def literal(number: Any) -> Value:
    kind = next(each for each in NUMBERS if isinstance(number, each))
    number = kind(number)
    code = repr(number)
    if kind is float and not math.isfinite(number):
        code = code.replace("inf", "INFINITY").replace("nan", "NAN")
    elif kind is int and abs(number) >= 2**31:
        code = "INT64_MIN" if number == LEAST else f"{number}LL"
    return Value(code, kind, SIGN if code[0] == "-" else ATOM, number, steady=True, narrow=True)


def widened(value: Value, kind: Any) -> Value:
    """A number as one of a kind that is at least as wide."""
    if value.type is kind:
        return value
    if value.constant is not None and (value.narrow or kind is int):
        return literal(kind(value.constant))
    result = cast(value, "double" if kind is float else "int64_t", kind)
    if kind is float and value.type is not bool:
        result = call("as_float", float, value)  # which has a twin for vector lanes
    return result if value.constant is None else result.but(constant=kind(value.constant))


def widest(*types: Any) -> Any:
    """The type that holds all of these, or ``None``."""
    if all(each in NUMBERS for each in types):
        return max(types, key=NUMBERS.index)
    if all(isinstance(each, tuple) and len(each) == len(types[0]) for each in types):
        return tuple(map(widest, *types))
    return types[0] if len(set(types)) == 1 else None


def is_view(type: Any) -> bool:
    return is_struct(type) or is_array(type)


def in_words(type: Any) -> str:
    if isinstance(type, tuple):
        return f"a tuple of {len(type)}"
    if isinstance(type, Number):
        return "an argument's text"
    known = {int: "an int", float: "a float", bool: "a bool", None: "nothing", Rng: "the rng"}
    return known.get(type) or f"{'an' if type.__name__[0] in 'AEIOU' else 'a'} {type.__name__}"

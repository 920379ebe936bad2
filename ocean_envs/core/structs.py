"""C's structs and arrays as Python sees them: views of memory that read as plain numbers."""

from __future__ import annotations

import enum
import functools
import inspect
import math
import operator
import struct
from collections.abc import Iterator
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.config import describe, suggest

_V = TypeVar("_V", bound="View")


class Number:
    """How a field of one number is stored. ``members`` are what its values stand for."""

    def __init__(self, dtype: Any, kind: Any = None, members: dict[int, Any] | None = None) -> None:
        self._dtype = np.dtype(dtype)
        #: What it reads as: ``int``, ``float`` or ``bool``.
        self.kind = kind or {"f": float, "b": bool}.get(self._dtype.kind, int)
        self.members = {0: False, 1: True} if self.kind is bool else members
        self._packing = struct.Struct(self._dtype.char)
        if self.kind is int:
            self.low, self.high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)

    def __call__(self, value: Any) -> Any:
        """``value`` as such a field would give it back."""
        self._store(memory := bytearray(8), 0, value)
        return self._load(memory, 0)

    def _load(self, memory: Any, offset: int) -> Any:
        value = self._packing.unpack_from(memory, offset)[0]
        return self.members.get(value, value) if self.members else value

    def _store(self, memory: Any, offset: int, value: Any) -> None:
        if not isinstance(value, int | float | np.number | np.bool_):
            raise TypeError(f"this field holds a number, not {describe(value)}")
        if self.kind is int and isinstance(value, float | np.floating):
            raise TypeError(f"this field holds a whole number, not {value}: write int(...)")
        if self.kind is int and not self.low <= value <= self.high:
            raise OverflowError(f"{int(value)} does not fit in {self.low} to {self.high}")
        try:
            self._packing.pack_into(memory, offset, self.kind(value))
        except OverflowError:  # too large for a float32
            self._packing.pack_into(memory, offset, math.copysign(math.inf, value))


@functools.cache
def number_of(dtype: np.dtype[Any]) -> Number:
    if dtype.kind not in "biuf" or dtype in (np.float16, np.uint64) or dtype.itemsize > 8:
        raise TypeError(f"rules cannot hold a {dtype}")
    return Number(dtype)


int8, uint8, int16, uint16, int32, uint32, float32 = (
    number_of(np.dtype(code)) for code in ("i1", "u1", "i2", "u2", "i4", "u4", "f4")
)


class View:
    """A struct or an array. A new one has memory of its own, and its parts share it."""

    _dtype: ClassVar[np.dtype[Any]]
    _memory: Any
    _offset: int
    _parts: dict[int, View]

    def __init__(self) -> None:
        vars(self).update(_memory=bytearray(self._dtype.itemsize), _offset=0, _parts={})

    @classmethod
    def _load(cls: type[_V], memory: Any, offset: int) -> _V:
        view = cls.__new__(cls)
        vars(view).update(_memory=memory, _offset=offset, _parts={})
        return view

    @classmethod
    def _store(cls, memory: Any, offset: int, value: Any) -> None:
        if not (isinstance(value, View) and alike(type(value), cls)):
            raise TypeError(f"this field holds {cls.__name__}, not {describe(value)}")
        size = cls._dtype.itemsize
        memory[offset : offset + size] = bytes(value._memory[value._offset : value._offset + size])

    def _read(self, layout: Any, offset: int) -> Any:
        if type(layout) is Number:
            return layout._load(self._memory, self._offset + offset)
        if offset not in self._parts:  # kept, so that `is` tells one part from another
            self._parts[offset] = layout._load(self._memory, self._offset + offset)
        return self._parts[offset]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        array = np.ndarray((), self._dtype, self._memory, self._offset)
        return array.astype(dtype or array.dtype, copy=bool(copy))


class Struct(View):
    """Fields of fixed types, declared by annotations. All start as zeros."""

    #: Each field's layout and offset.
    _fields: ClassVar[dict[str, tuple[Any, int]]] = {}
    _frozen: ClassVar[frozenset[str]] = frozenset()

    def __init_subclass__(cls, layouts: dict[str, Any] | None = None) -> None:
        if layouts is None:
            layouts = {name: layout for name, (layout, _) in cls._fields.items()}
            for name, hint in inspect.get_annotations(cls, eval_str=True).items():
                where = f"{cls.__name__}.{name}"
                if name in vars(cls):
                    raise TypeError(f"{where} starts as zero: give it its value in reset")
                if name.startswith("_"):
                    raise TypeError(f"{where}: a field's name cannot begin with an underscore")
                layouts[name] = layout_of(hint, where)
        if not layouts:
            raise TypeError(f"{cls.__name__} needs a field, such as `x: float`")
        if {"__init__", "__new__", "__eq__", "__bool__"} & vars(cls).keys():
            raise TypeError(f"{cls.__name__} can have fields and plain methods, and no __init__")
        cls._dtype = np.dtype([(name, each._dtype) for name, each in layouts.items()], align=True)
        places: Any = cls._dtype.fields
        cls._fields = {name: (layout, places[name][1]) for name, layout in layouts.items()}
        for name, field in cls._fields.items():
            setattr(cls, name, property(operator.methodcaller("_read", *field)))

    def __init__(self, *values: Any, **named: Any) -> None:
        super().__init__()
        if len(values) > len(self._fields):
            raise TypeError(f"{type(self).__name__} has only {len(self._fields)} fields")
        for name, value in (*zip(self._fields, values, strict=False), *named.items()):
            setattr(self, name, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in self._fields:
            hint = suggest(name, self._fields)
            raise AttributeError(f"{type(self).__name__} has no field {name!r}. {hint}")
        if name in self._frozen:
            raise TypeError(f"{name} can only be read")
        layout, offset = self._fields[name]
        layout._store(self._memory, self._offset + offset, value)

    __setitem__ = __setattr__

    def __getitem__(self, name: str) -> Any:
        return self._read(*self._fields[name])

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{x}={self[x]!r}' for x in self._fields)})"


class Array(View):
    """``Array[item, length]``, or ``Array[item, height, width]`` for a grid."""

    _item: ClassVar[Any]
    _length: ClassVar[int]
    _frozen: ClassVar[bool]

    def __class_getitem__(cls, key: Any) -> Any:
        if not isinstance(key, tuple):  # a parameter's annotation, which needs no length
            return cls
        item, *shape = key
        if not all(isinstance(length, int | np.integer) and length > 0 for length in shape):
            raise TypeError(f"an Array's lengths are whole numbers above 0, not {describe(shape)}")
        return array_of(layout_of(item, "an Array's item"), *map(int, shape))

    def _place(self, index: Any) -> int:
        if not -self._length <= operator.index(index) < self._length:
            raise IndexError(f"index {int(index)} is out of range for an array of {self._length}")
        return int(index) % self._length * self._item._dtype.itemsize

    def __getitem__(self, index: Any) -> Any:
        if type(index) is tuple:
            return functools.reduce(operator.getitem, index, self)
        return self._read(self._item, self._place(index))

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._frozen:
            raise TypeError("this array can only be read")
        if type(index) is tuple:
            self[index[:-1]][index[-1]] = value
        else:
            self._item._store(self._memory, self._offset + self._place(index), value)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(self._length))

    def __repr__(self) -> str:
        return repr(list(self))

    def fill(self, value: Any) -> None:
        """Stores ``value`` in every entry, of every row."""
        for index in range(self._length):
            if is_array(self._item):
                self[index].fill(value)
            else:
                self[index] = value


def copy(view: _V) -> _V:
    """A struct or an array with the same values, in memory of its own."""
    result = type(view)()
    result._store(result._memory, 0, view)
    return result


@functools.cache
def array_of(item: Any, length: int, *rest: int, frozen: bool = False) -> Any:
    item = array_of(item, *rest, frozen=frozen) if rest else item
    return _array_class(item, length, frozen)


@functools.cache
def _array_class(item: Any, length: int, frozen: bool) -> Any:
    dtype = np.dtype((item._dtype.base, (length, *item._dtype.shape)))
    members = {"_item": item, "_length": length, "_frozen": frozen, "_dtype": dtype}
    return type(f"Array[{getattr(item, '__name__', item._dtype)}, {length}]", (Array,), members)


def is_array(layout: Any) -> bool:
    return isinstance(layout, type) and issubclass(layout, Array)


def is_struct(layout: Any) -> bool:
    return isinstance(layout, type) and issubclass(layout, Struct)


def alike(first: Any, second: Any) -> bool:
    """Whether one can be copied over the other."""
    return first is second or (is_array(first) and first._dtype == second._dtype)


def layout_of(hint: Any, where: str) -> Any:
    """The ``Number``, ``Struct`` or ``Array`` that an annotation stands for."""
    if isinstance(hint, Number) or (isinstance(hint, type) and hasattr(hint, "_dtype")):
        return hint
    if isinstance(hint, type) and issubclass(hint, enum.IntEnum):
        return _number_of_enum(hint)
    if hint in (int, float, bool) or (isinstance(hint, type) and issubclass(hint, np.generic)):
        return number_of(np.dtype(np.int64 if hint is int else hint))
    raise TypeError(
        f"{where} cannot be {getattr(hint, '__name__', hint)}. Write int, float, bool, an "
        "IntEnum, a Struct, or an Array with its length, such as Array[float, 10]"
    )


@functools.cache
def _number_of_enum(members: Any) -> Number:
    small = all(0 <= member <= 255 for member in members)
    return Number(np.uint8 if small else np.int64, int, {each.value: each for each in members})


def view_of(layout: Any, array: NDArray[Any]) -> Any:
    """The memory of a contiguous NumPy array, as a ``Struct`` or an ``Array``."""
    return layout._load(np.asarray(array).reshape(-1).view(np.uint8).data, 0)

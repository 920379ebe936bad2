"""A user's time series: checked columns of numbers at even steps, known by their digest.

:func:`read_series` makes a :class:`Series` of arrays, a DataFrame or a CSV file. A game takes one
through an argument whose type is a subclass of :class:`Data`.
"""

from __future__ import annotations

import hashlib
import os
import re
import reprlib
import weakref
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core import tables
from ocean_envs.core.tables import Table, Times
from ocean_envs.core.timeline import as_date, even_step, shown

LARGEST = 1e12


class Series:
    """Columns of finite numbers that never change. :func:`read_series` makes one.

    Attributes:
        columns: Read-only float64 arrays of one length, by name.
        time: What the local clock shows as each row begins, or ``None`` if rows are just counted.
        step: The seconds from one row to the next, or ``None``.
        source: Where it came from, for messages. It is no part of the digest.
        digest: Sixteen hex digits of a SHA-256 of the names, numbers and times.
    """

    def __init__(
        self, columns: Mapping[str, Any], time: Any, step: int | None, source: str
    ) -> None:
        self.columns: Mapping[str, NDArray[np.float64]] = MappingProxyType(
            {name: _frozen(np.add(values, 0.0), "<f8") for name, values in columns.items()}
        )  # adding zero turns -0.0 into 0.0, which would have another digest
        self.time: Times | None = None if time is None else _frozen(time, "<M8[s]")
        self.step, self.source = step, source
        digest = hashlib.sha256(f"{step} {len(self)} {sorted(self.columns)}".encode())
        for name in sorted(self.columns):
            digest.update(self.columns[name].tobytes())
        digest.update(b"" if self.time is None else self.time.tobytes())
        self.digest = digest.hexdigest()[:16]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def __getitem__(self, name: str) -> NDArray[np.float64]:
        if name not in self.columns:
            raise KeyError(f"{self.source} has no column {name!r}, only {', '.join(self.columns)}")
        return self.columns[name]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Series) and other.digest == self.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{self.source}: {len(self)} rows, digest {self.digest}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return Series, (dict(self.columns), self.time, self.step, self.source)

    def __deepcopy__(self, memo: Any) -> Series:
        return self

    def numbered(self, name: str) -> list[str]:
        """The names of the columns ``name`` or ``name_1``, ``name_2`` and so on, in order."""
        found = [each for each in self.columns if tables.stem(each) == name]
        return sorted(found, key=lambda each: (len(each), each))

    def rows(self, start: Any = None, end: Any = None) -> range:
        """The rows from ``start`` up to but without ``end``: dates, or the numbers of rows."""
        first = 0 if start is None else self._row(start, "start")
        last = len(self) if end is None else self._row(end, "end")
        if first >= last:
            span = "" if self.time is None else f" from {shown(self.time[0])}"
            span += "" if self.time is None else f" to {shown(self.time[-1])}"
            raise ValueError(
                f"{self.source} has {len(self):,} rows{span}, and none of them between "
                f"start={start!r} and end={end!r}"
            )
        return range(first, last)

    def between(self, start: Any = None, end: Any = None) -> Series:
        """A series of those :meth:`rows`."""
        rows = self.rows(start, end)
        part = slice(rows.start, rows.stop)
        columns = {name: values[part] for name, values in self.columns.items()}
        time = None if self.time is None else self.time[part]
        return Series(columns, time, self.step, self.source)

    def split(self, date: Any) -> tuple[Series, Series]:
        """What lies before ``date``, and the rest: for training and for evaluation."""
        return self.between(end=date), self.between(start=date)

    def _row(self, date: Any, name: str) -> int:
        if isinstance(date, int | np.integer) and not isinstance(date, bool):
            if not 0 <= date <= len(self):
                raise ValueError(f"{name} must be a row from 0 to {len(self):,}, not {date}")
            return int(date)
        if self.time is None:
            raise ValueError(f"{self.source} has no dates, so {name} must be the number of a row")
        # The clock can go back, so the times need not be sorted.
        return int(np.searchsorted(np.maximum.accumulate(self.time), as_date(date, name)))

    def pack(self) -> dict[str, Any]:
        """The series in built-in types, which any checkpoint can hold."""
        return {
            "columns": {name: values.tobytes() for name, values in self.columns.items()},
            "time": None if self.time is None else self.time.tobytes(),
            "step": self.step,
            "source": self.source,
        }

    @staticmethod
    def unpack(packed: Mapping[str, Any]) -> Series:
        columns = {name: np.frombuffer(data, "<f8") for name, data in packed["columns"].items()}
        time = None if packed["time"] is None else np.frombuffer(packed["time"], "<M8[s]")
        return Series(columns, time, packed["step"], packed["source"])


def read_series(
    source: Any,
    columns: str | Sequence[str] | None = None,
    *,
    optional: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    encoding: str = "utf-8-sig",
) -> Series:
    """Reads a CSV file's path, a DataFrame, a dict of arrays, or one column, and checks it.

    Args:
        columns: Those to take, and all by default. ``load`` also takes ``load_1``, ``load_2``...
        optional: More to take, if they are there.
        rename: From the source's names to these, such as ``{"PV": "solar", "Datum": "time"}``.
        units: How a unit must end if a heading has one, as ``Load (kW)`` has.
        decimal: ``"."`` or ``","``, for numbers such as 1,234 that could be read either way.
        dayfirst: For dates such as 01/02/2024 that could be read either way.
        timezone: Where the clock was, such as ``"Europe/Berlin"``, for times that cross a change.
        encoding: Of a file.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}')
    if dayfirst not in (None, True, False):
        raise TypeError(f"dayfirst must be True or False, not {dayfirst!r}")
    wanted = [columns] if isinstance(columns, str) else list(columns or ())
    wanted, more = ([tables.heading(name)[0] for name in names] for names in (wanted, optional))
    names = tables.Names(wanted, more, rename or {}, units or {})
    if isinstance(source, Series):
        if timezone is not None:
            raise ValueError(f"{source.source} is on its local clock: give timezone as it is read")
        kept = names.choose(list(source.columns), source.source)
        if list(kept) == list(source.columns) and len(kept) == len(source.columns):
            return source
        values = list(source.columns.values())
        chosen = {name: values[place] for name, place in kept.items()}
        return Series(chosen, source.time, source.step, source.source)
    if isinstance(source, str | os.PathLike):
        table = tables.from_file(source, names, encoding)
    else:
        table = tables.from_memory(source, names)
    numbers = _finite(table, tables.numbers(table, decimal))
    time, step, order = even_step(table, dayfirst, timezone)
    return Series({name: each[order] for name, each in numbers.items()}, time, step, table.source)


def _finite(table: Table, columns: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    for name, values in columns.items():
        if len(wrong := np.flatnonzero(~(np.abs(values) <= LARGEST))):
            value = values[wrong[0]]
            problem = "has no value" if np.isnan(value) else f"is {value}, beyond {LARGEST:g}"
            raise ValueError(
                f"{table.at(wrong[0])}: {name} {problem} ({len(wrong):,} of {len(values):,} rows). "
                "Nothing is filled in for you: mend those rows, or cut the series short"
            )
    return columns


def _frozen(values: Any, dtype: str) -> NDArray[Any]:
    return np.frombuffer(np.asarray(values, dtype).tobytes(), dtype)


class Data(str):
    """The type of a game's argument that takes a series. A subclass names its columns.

    Its ``series`` has the numbers. As text it is their label, with the digest, and so that is what
    snapshots and other JSON hold. Two are equal if their digests are. A pickle holds the numbers.
    """

    columns: ClassVar[Sequence[str]] = ()
    optional: ClassVar[Sequence[str]] = ()
    units: ClassVar[Mapping[str, str]] = {}
    series: Series

    _in_use: ClassVar[weakref.WeakValueDictionary[str, Series]] = weakref.WeakValueDictionary()

    def __new__(cls, source: Any) -> Data:
        if isinstance(source, Data):
            source = source.series
        elif digest := digest_in(source):
            if (found := cls._in_use.get(digest)) is None:
                raise ValueError(
                    f"{source} is only the label of some data. A run keeps the data beside its "
                    f"checkpoint, as data-{digest}.npz. Put that file there, or give the data "
                    'itself: --data FILE, or data="FILE" in Python'
                )
            source = found
        series = read_series(source, cls.columns, optional=cls.optional, units=cls.units)
        data = super().__new__(cls, repr(series))
        data.series = cls._in_use.setdefault(series.digest, series)  # one copy for all batches
        return data

    def __eq__(self, other: object) -> bool:
        return digest_in(other) == self.series.digest

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.series)

    def __repr__(self) -> str:
        return str(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.series,)

    def __deepcopy__(self, memo: Any) -> Data:
        return self

    @classmethod
    def of(cls, name: str, value: Any) -> Data:
        """``value`` as the argument ``name``, or an exception that names it."""
        try:
            return value if type(value) is cls else cls(value)
        except (ValueError, TypeError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"{name}: {error}") from None
        except OSError as error:
            raise ValueError(f"{name}: cannot read {reprlib.repr(value)}: {error}") from None


def digest_in(label: Any) -> str | None:
    """The digest, if this is the label of a series."""
    is_text = isinstance(label, str)
    found = re.fullmatch(r"<.*: \d+ rows, digest ([0-9a-f]{16})>", label, re.S) if is_text else None
    return found[1] if found else None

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
from contextlib import suppress
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core import tables
from ocean_envs.core.columns import TIME_NAMES, as_renames, choose, converted, renaming
from ocean_envs.core.tables import Table
from ocean_envs.core.timeline import Times, as_date, even_step, shown


class Series:
    """Columns of finite numbers that never change. :func:`read_series` makes one.

    Attributes:
        columns: Read-only float64 arrays of one length, by name.
        time: What the local clock shows as each row begins, or ``None`` if rows are just counted.
        step: The seconds from one row to the next, or ``None``.
        source: Where it came from, for messages. It is no part of the digest.
        units: Of the columns whose headings gave one. They are no part of the digest either.
        digest: Sixteen hex digits of a SHA-256 of the names, numbers and times.
    """

    def __init__(
        self,
        columns: Mapping[str, Any],
        time: Any,
        step: int | None,
        source: str,
        units: Mapping[str, str] | None = None,
    ) -> None:
        self.columns: Mapping[str, NDArray[np.float64]] = MappingProxyType(
            {name: _frozen(np.add(values, 0.0), "<f8") for name, values in columns.items()}
        )  # adding zero turns -0.0 into 0.0, which would have another digest
        self.time: Times | None = None if time is None else _frozen(time, "<M8[s]")
        self.step, self.source, self.units = step, source, MappingProxyType(dict(units or {}))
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
        return Series, (dict(self.columns), self.time, self.step, self.source, dict(self.units))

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
        return Series(columns, time, self.step, self.source, self.units)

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

    @staticmethod
    def unpack(packed: Mapping[str, Any]) -> Series:
        """From the built-in types in which a checkpoint of format 3 holds it."""
        columns = {name: np.frombuffer(data, "<f8") for name, data in packed["columns"].items()}
        time = None if packed["time"] is None else np.frombuffer(packed["time"], "<M8[s]")
        return Series(columns, time, packed["step"], packed["source"])


def read_series(
    source: Any,
    columns: str | Sequence[str] | None = None,
    *,
    optional: Sequence[str] = (),
    rename: Mapping[str, str] | str | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    dayfirst: bool | None = None,
    timezone: str | None = None,
    encoding: str | None = None,
) -> Series:
    """Reads a CSV file's path, a DataFrame, a dict of arrays, or one column, and checks it.

    Args:
        columns: Those to take, and all by default. ``load`` also takes ``load_1``, ``load_2``...
        optional: More to take, if they are there.
        rename: From the source's names to these, such as ``{"PV": "solar", "Use": "load (kWh)"}``.
        units: To which a column is converted if its heading has one, as ``Load (MW)`` has.
        decimal: ``"."`` or ``","``, for numbers such as 1,234 that could be read either way.
        dayfirst: For dates such as 01/02/2024 that could be read either way.
        timezone: Where the clock was, such as ``"Europe/Berlin"``, for times that cross a change.
        encoding: Of a file, if not UTF-8.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f'decimal must be "." or ",", not {decimal!r}')
    if dayfirst not in (None, True, False):
        raise TypeError(f"dayfirst must be True or False, not {dayfirst!r}")
    wanted = [columns] if isinstance(columns, str) else list(columns or ())
    wanted, optional = ([tables.name_of(name) for name in names] for names in (wanted, optional))
    rename = as_renames(rename)
    if isinstance(source, Series):
        if any(each is not None for each in (decimal, dayfirst, timezone, encoding)):
            raise ValueError(
                f"{source} is read already, and its times are on its local clock: decimal, "
                "dayfirst, timezone and encoding go with the file itself"
            )
        headings = [f"{name} ({source.units.get(name, '')})" for name in source.columns]
        headings = [each.removesuffix(" ()") for each in headings]
        table = Table(source.source, headings, list(source.columns.values()))
        found = choose(table, wanted, optional, rename)
        series = Series(found.cells, source.time, source.step, source.source, found.units)
        return _in_units(series, units or {}, rename, found.headings)
    try:
        if isinstance(source, str | os.PathLike):
            text = tables.text_of(path := Path(source).expanduser(), encoding or "utf-8")
            known = {*wanted, *optional, *TIME_NAMES, *map(tables.name_of, rename)}
            table = tables.from_text(path.name, text, known)
        else:
            table = tables.from_memory(source, wanted)
        found = choose(table, wanted, optional, rename)
        try:
            time, step, order = even_step(table, found.time, found.time_heading, dayfirst, timezone)
        except ValueError as error:
            raise ValueError(f"{error}{found.way_out * ('=' not in str(error))}") from None
        numbers = tables.numbers(table, found.cells, decimal)
        numbers = {name: each[order] for name, each in numbers.items()}
        series = Series(numbers, time, step, table.source, found.units)
        return _in_units(series, units or {}, rename, found.headings)
    except ValueError as error:
        if "\ufffd" not in str(error):
            raise
        way = f'The file is not {encoding or "UTF-8"}: name its own, such as encoding="cp1252"'
        raise ValueError(f"{error}. {way}") from None


def _in_units(
    series: Series, units: Mapping[str, str], rename: Mapping[str, str], headings: Mapping[str, str]
) -> Series:
    columns, result = dict(series.columns), dict(series.units)
    for name, unit in series.units.items():
        if (ours := units.get(tables.stem(name), "")) and ours != unit:
            if (values := converted(columns[name], unit, ours, series.step)) is None:
                way = renaming(rename, {headings[name]: f"{name} ({ours})"})
                raise ValueError(
                    f"{series.source} has {name} in {unit}: convert it to {ours}. If only the "
                    f"heading is at fault, give the true unit, as in {way}"
                )
            columns[name], result[name] = values, ours
    return Series(columns, series.time, series.step, series.source, result)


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

    def __new__(cls, source: Any, **options: Any) -> Data:
        if isinstance(source, Data):
            source = source.series
        elif digest := digest_in(source):
            if (found := cls._in_use.get(digest)) is None:
                raise ValueError(
                    f"{source} is only the label of some data. A run keeps the data beside its "
                    f"checkpoint, as data-{digest}.npz. Put that file there, or give the data "
                    'itself: --data FILE, or data="FILE" in Python. In training, what is held out '
                    "is --eval-data FILE"
                )
            source = found
        series = read_series(source, cls.columns, optional=cls.optional, units=cls.units, **options)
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
    def of(cls, name: str, value: Any, **options: Any) -> Data:
        """``value`` as the argument ``name``, or an exception that names it."""
        try:
            return value if type(value) is cls and not options else cls(value, **options)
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


class Lacking(str):
    """The label of data that did not come with its checkpoint. No game takes it."""

    outline: dict[str, Any]


def outline_of(series: Series) -> dict[str, Any]:
    """All but its values, in built-in types."""
    outline = {"columns": list(series.columns), "rows": len(series), "step": series.step}
    return outline | {"first": None if series.time is None else str(series.time[0])}


def stood_in(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """With made-up numbers for any data that is lacking: to learn a game's spaces, not to play."""

    def made_up(columns: list[str], rows: int, step: int | None, first: str | None) -> Data:
        counts = np.arange(rows)
        time = None if first is None else np.datetime64(first, "s") + counts * (step or 0)
        return Data(Series(dict.fromkeys(columns, 1 + counts % 2), time, step, "a stand-in"))

    return {k: made_up(**v.outline) if isinstance(v, Lacking) else v for k, v in arguments.items()}


def series_file(folder: Path, digest: str) -> Path:
    """Where a run, a suite or a sweep keeps the series that its settings name by a label."""
    return Path(folder).expanduser() / f"data-{digest}.npz"


def stored_series(file: Path, digest: str) -> Series | None:
    # NumPy and zipfile have many ways to fail on a damaged file.
    with suppress(Exception), file.open("rb") as opened, np.load(opened) as kept:
        columns = dict(zip(kept["names"].tolist(), kept["values"], strict=True))
        series = Series(columns, kept.get("time"), int(kept["step"]) or None, str(kept["source"]))
        return series if series.digest == digest else None
    return None

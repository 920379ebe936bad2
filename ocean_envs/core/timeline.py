"""Reads the dates of a user's table, and checks that its rows come at even steps."""

from __future__ import annotations

import functools
import re
import reprlib
import zoneinfo
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.extras import require
from ocean_envs.core.tables import Table, read_alike

Times = NDArray[np.datetime64]

HOUR, DAY = 3600, 86_400
MONTH = 2_629_746  # on average

#: The first number of 31.01.2024 or 1/31/24.
_DAY_OR_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)[./ -]+\d\d?[./ -]+\d")
#: What dateutil cannot read, or misreads: after UTC, -05:00 is five hours ahead, as in POSIX.
_NOISE = re.compile(r"(UTC|GMT) ?(?=[+-])|\(CES?T\)|[()]| UHR")
_UNTIL = re.compile(r" [-\u2013] | TO | BIS |/(?=\d{4}-)")
_DAY_AND_CLOCK = re.compile(r"(.{6,}?)[ T](\d\d?:\d\d[\d:.]*[ A-Z]*([+-][\d:]+)?)")
_NO_DATE = "is not a date such as 2024-10-31 13:00. Write it as one, or delete the row"


def shown(time: Any) -> str:
    return str(time).replace("T", " ").removesuffix(":00").removesuffix(" 00:00")


def as_date(value: Any, name: str) -> np.datetime64:
    """A date that a user gives as an argument, on the series' own clock."""
    text = value if isinstance(value, str) else str(value)[:19]
    if re.fullmatch(r"\d{4}-\d\d(-\d\d([T ][\d:]{5,8}(\.0*)?)?)?", text):
        with suppress(ValueError):
            return np.datetime64(text[:19], "s")
    raise ValueError(f'{name} must be a date such as "2024-10-31", not {reprlib.repr(value)}')


@functools.lru_cache(2**16)
def _parse(text: str, dayfirst: bool = False) -> datetime:
    """dateutil's parser, less its guesses: a missing year, a zone by name, or the other order.

    pandas' one format for a whole column will not do: it finds none for 1/31/24 or for 1:00 PM.
    """

    def zone(name: str | None, offset: int | None) -> int | None:
        if name not in (None, "UTC", "GMT"):
            raise ValueError(name)
        return offset

    first = _DAY_OR_MONTH.search(text)
    options = {"dayfirst": dayfirst and bool(first), "default": datetime.min, "tzinfos": zone}
    time = require("dateutil.parser", "data").parse(text, **options)
    if time.year == 1 or (first and int(first[1]) != (time.day if dayfirst else time.month)):
        raise ValueError(text)
    return time


def _time(cell: str, dayfirst: bool) -> datetime:
    """The time in a cell, or the start of its "start - end"."""
    text = _NOISE.sub("", cell[:100].upper())
    start = _UNTIL.split(text)[0]
    text = (start if ":" in start or ":" not in text else text).strip()
    if len(text) <= 8 and text[4:5] == "-" and text.count("-") == 1:  # a week or a month
        return datetime.strptime(f"{text}-1", "%G-W%V-%u" if "W" in text else "%Y-%m-%d")
    with suppress(ValueError):  # so that arrays need no dateutil
        return datetime.fromisoformat(text.replace("Z", "+00:00"))
    # Days and times of day recur, so apart they come from the cache.
    if halves := _DAY_AND_CLOCK.fullmatch(text):
        day, clock = _parse(halves[1], dayfirst), halves[2]
        if clock.startswith("24:"):
            day, clock = day + timedelta(days=1), f"00{clock[2:]}"
        return datetime.combine(day, _parse(f"2000-01-01 {clock}").timetz())
    return _parse(text, dayfirst)


def _read_dates(table: Table, cells: NDArray[Any], dayfirst: bool | None) -> tuple[Times, Any]:
    """What the clock showed, and its seconds ahead of UTC if the cells say."""
    texts = (cells.astype("M8[ms]") if cells.dtype.kind == "M" else cells).astype(str).tolist()
    both = dayfirst is None and any(map(_DAY_OR_MONTH.search, texts))
    read, unsure = read_alike(texts, _time, (True, False) if both else (bool(dayfirst),))
    for row in (row for row, text in enumerate(texts) if text not in read):
        raise ValueError(f"{table.at(row)}: {reprlib.repr(texts[row])} {_NO_DATE}")
    for text in unsure:
        raise ValueError(
            f"{table.at(texts.index(text))}: {text} may have the day or the month first. "
            "Say which, with dayfirst=True or dayfirst=False"
        )
    times = [read[text] for text in texts]
    # Rounded, since a spreadsheet's 13:00 can be 12:59:59.999.
    seconds = [(time.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds() for time in times]
    local = np.floor(np.add(seconds, 0.5)).astype("M8[s]")
    offsets = np.array([time.tzinfo and time.tzinfo.utcoffset(None) for time in times], "m8[s]")
    # The "offset" of 13:00-14:00 is the row's end: it changes with each row, as no zone does.
    are_ends = 2 * np.count_nonzero(np.diff(offsets)) >= len(times) and (offsets <= 0).all()
    if are_ends or np.isnat(offsets).all():
        return local, None
    for row in np.flatnonzero(np.isnat(offsets)).tolist():
        raise ValueError(f"{table.at(row)}: {texts[row]!r} lacks the others' UTC offset")
    return local, offsets


def even_step(
    table: Table, cells: Any, heading: str, dayfirst: bool | None, timezone: str | None
) -> tuple[Times | None, int | None, slice]:
    """The local times, the seconds between rows, and the slice that puts the earliest first."""
    texts = () if cells is None or cells.dtype.kind in "iuf" else map(str, cells)
    if all(text.isdecimal() and len(text) <= 6 for text in texts):
        if timezone is not None:
            raise ValueError(f"{table.source} has no dates, so it has no use for a timezone")
        return None, None, _counted(table, cells, heading)
    local, offsets = _read_dates(table, cells, dayfirst)
    if offsets is None and re.search(r"(?<![A-Z])UTC(?! ?[+-])", heading.upper()):
        offsets = 0
    true = local if offsets is None else local - offsets
    order = slice(None, None, -1 if true[0] > true[-1] else 1)
    rows, local, true = np.arange(len(local))[order], local[order], true[order]
    if timezone is not None:
        local, true = _in_zone(table, true, offsets is not None, timezone)
    if len(local) == 1:
        return local, None, order
    # Days, weeks and months go by the calendar, whatever the clock does.
    by_calendar = np.median(np.diff(local).astype(int)) >= DAY
    steps = np.diff(local if by_calendar else true).astype(int)
    months = np.diff(local.astype("M8[M]")).astype(int)
    if (months == 1).all() and (steps >= 28 * DAY).all() and (steps <= 31 * DAY).all():
        return local, MONTH, order
    sizes, counts = np.unique(steps[steps > 0], return_counts=True)
    step = int(sizes[counts.argmax()]) if len(sizes) else 1
    for at in np.flatnonzero(steps != step):
        found = steps[at]
        problem = "a gap" if found > step else "too soon" if found > 0 else "out of order"
        problem += f" in rows that are {timedelta(seconds=step)} apart"
        problem = problem if found else "so a time is there twice"
        way = "Nothing is filled in or dropped for you: mend the rows, or cut them short"
        at_night = local[at].astype(int) % DAY // HOUR in (23, 0, 1, 2, 3)
        if offsets is None and timezone is None and at_night and abs(found - step) == HOUR:
            way = 'If this is a clock change, say where the clock was: timezone="Europe/Berlin"'
        place, before, after = table.at(rows[at + 1]), shown(local[at]), shown(local[at + 1])
        raise ValueError(f"{place}: {after} follows {before}, {problem}. {way}")
    return local, step, order


def _counted(table: Table, cells: NDArray[Any] | None, heading: str) -> slice:
    """The order of rows that have numbers for a time, or nothing."""
    if cells is None:
        lines = np.zeros(0) if table.lines is None else table.lines
        for line in lines[:-1][np.diff(lines) > 1]:
            raise ValueError(
                f"{table.source}, line {line + 1} is empty, and with no dates that may be a "
                "missing value: fill it in or delete it, or add a column called date"
            )
        return slice(None)
    counts = cells.astype(float)
    if "date" in heading.lower() and 20_000 < counts[0] < 80_000:
        raise ValueError(f"{table.at(0)}: {counts[0]:g} {_NO_DATE}")  # a spreadsheet's serial
    step = -1 if counts[0] > counts[-1] else 1
    for at in np.flatnonzero(np.diff(counts) != step):
        raise ValueError(
            f"{table.at(at + 1)}: the time {counts[at + 1]:g} follows {counts[at]:g}. Rows "
            "must be numbered one by one with no gap, or have dates such as 2024-10-31 13:00"
        )
    return slice(None, None, step)


def _in_zone(table: Table, times: Times, are_utc: bool, timezone: str) -> tuple[Times, Times]:
    """What the clock showed there, and UTC."""
    try:
        zone = zoneinfo.ZoneInfo(timezone)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, TypeError, OSError):
        raise ValueError(f'timezone must be such as "Europe/Berlin", not {timezone!r}') from None
    index = require("pandas", "data").DatetimeIndex(times)
    try:
        index = index.tz_localize("UTC" if are_utc else zone, ambiguous="infer").tz_convert(zone)
    except Exception as error:  # its class depends on the version of pandas
        reason = str(error).partition(". Try")[0].partition(", try")[0]
        raise ValueError(
            f"the times of {table.source} do not follow the clock change in {timezone}: {reason}. "
            "Name the zone that they do follow, or mend those rows"
        ) from None
    local, true = index.tz_localize(None), index.tz_convert(None)
    return local.to_numpy().astype("M8[s]"), true.to_numpy().astype("M8[s]")

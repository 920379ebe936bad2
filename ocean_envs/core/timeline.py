"""Reads the dates of a user's table, and checks that its rows come at even steps."""

from __future__ import annotations

import datetime
import re
import reprlib
import warnings
import zoneinfo
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.extras import require
from ocean_envs.core.tables import Table

Times = NDArray[np.datetime64]

HOUR, DAY = 3600, 86_400
MONTH = 2_629_746  # on average
_ISO = re.compile(r"\d{4}-\d\d(-\d\d([T ]\d\d:\d\d(:\d\d(\.0*)?)?)?)?")
_DAY_AND_MONTH = re.compile(r"(?:[A-Z]+[.,]* )?(\d\d?)[./-] ?(\d\d?)[./-] ?(\d{4}|\d\d)\b")
_WEEKDAY = r"(?:(?:[A-Z]{2,3}|[A-Z]+DAY)[.,]* )?"
_DAY, _MONTH = r"(?:[0-2]?\d|3[01])", r"(?:JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)[A-Z]*"
#: Enough of a date to tell a column of them from one of numbers, codes or notes.
_DATE = re.compile(
    rf"{_WEEKDAY}(?:{_DAY}[./-] ?{_DAY}[./-] ?(\d\d){{1,2}}\b|[01]?\d[/-]\d{{4}}$"
    rf"|(19|20)\d\d([./-] ?\d\d?[./-] ?\d|[/-](W\d|[01]?\d$)|[01]\d[0-3]\d(\d{{4}}|\d{{6}})?$)"
    rf"|({_DAY}\W*)?{_MONTH}\b.*\d{{4}}|{_DAY}\W{_MONTH}\W\d\d|{_DAY}\.? \w{{3,}}\.? \d{{4}}$)"
)
#: A time of day with its offset. pandas would read "UTC-05:00" as five hours ahead, as POSIX does.
CLOCK = re.compile(
    r"(?:(?<=\d)T|\b(?=\d\d?(?::\d\d| ?[AP]M)))(\d\d?):?([0-5]\d)?:?([0-5]\d(?:[.,]\d+)?)?"
    r"(?: ?([AP])\.?M\.?)?(?: UHR)? ?\(?(Z|UTC|GMT)?(?: ?([+-])(\d\d?):?(\d\d)?(?![\d./-]))?\)?"
    r"(?: UTC)?"
)
#: What follows the start in "start - end", after a time of day or after a date alone.
_END = re.compile(r"^(\(?[A-Z]{3,4}\))?( ?([-\u2013/]|TO |BIS ).*\d.*)?")
_LAST_DAY = re.compile(r"(?<=.{8})( [-\u2013] | TO | BIS |/(?=\d{4}-)).{8,}")
_NO_DATE = "is not a date such as 2024-10-31 13:00. Write it as one, or delete the row"


def shown(time: Any) -> str:
    return str(time).replace("T", " ").removesuffix(":00").removesuffix(" 00:00")


def as_date(value: Any, name: str) -> np.datetime64:
    """A date that a user gives as an argument, on the series' own clock."""
    if isinstance(value, datetime.datetime):
        value = value.replace(tzinfo=None)
    text = value if isinstance(value, str) else str(value)[:19]
    if isinstance(value, datetime.date | np.datetime64 | str) and _ISO.fullmatch(text):
        with suppress(ValueError):
            return np.datetime64(text[:19], "s")
    raise ValueError(f'{name} must be a date such as "2024-10-31", not {reprlib.repr(value)}')


def is_dated(cells: NDArray[Any]) -> bool:
    """Whether one of the first cells begins with a date."""
    texts = map(str, cells[:3]) if cells.ndim == 1 and cells.dtype.kind in "MOU" else ()
    return any(_DATE.match(_day_and_clock(text)[0]) for text in texts)


def even_step(
    table: Table,
    cells: NDArray[Any] | None,
    heading: str,
    dayfirst: bool | None,
    timezone: str | None,
) -> tuple[Times | None, int | None, slice]:
    """The local times, the seconds between rows, and the slice that puts the earliest first."""
    texts = () if cells is None or cells.dtype.kind in "iuf" else map(str, cells)
    counted = all(re.fullmatch(r"\d{1,6}", text) for text in texts)
    if counted and timezone is not None:
        raise ValueError(f"{table.source} has no dates, so it has no use for a timezone")
    if cells is None:
        lines = np.zeros(0) if table.lines is None else table.lines
        for line in lines[:-1][np.diff(lines) > 1]:
            raise ValueError(
                f"{table.source}, line {line + 1} is empty, and with no dates that may be a "
                "missing value: fill it in or delete it, or add a column called date"
            )
        return None, None, slice(None)
    if counted:
        counts = cells.astype(float)
        if "date" in heading.lower() and 20_000 < counts[0] < 80_000:
            raise ValueError(f"{table.at(0)}: {counts[0]:g} {_NO_DATE}")  # a spreadsheet's serial
        step = -1 if counts[0] > counts[-1] else 1
        for at in np.flatnonzero(np.diff(counts) != step):
            raise ValueError(
                f"{table.at(at + 1)}: the time {counts[at + 1]:g} follows {counts[at]:g}. Rows "
                "must be numbered one by one with no gap, or have dates such as 2024-10-31 13:00"
            )
        return None, None, slice(None, None, step)
    local, offsets = _read_dates(table, cells, dayfirst)
    if offsets is None and re.search(r"(?<![A-Z])UTC(?! ?[+-])", heading.upper()):
        offsets = np.zeros(len(local), int)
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
        found, apart = steps[at], f"in rows that are {datetime.timedelta(seconds=step)} apart"
        problem = f"a gap {apart}" if found > step else f"too soon {apart}"
        problem = {0: "so a time is there twice", -1: "so the rows are out of order"}.get(
            np.sign(found), problem
        )
        way = "Nothing is filled in or dropped for you: mend the rows, or cut them short"
        at_night = local[at].astype(int) % DAY // HOUR in (23, 0, 1, 2, 3)
        if offsets is None and timezone is None and at_night and abs(found - step) == HOUR:
            way = 'If this is a clock change, say where the clock was: timezone="Europe/Berlin"'
        place, before, after = table.at(rows[at + 1]), shown(local[at]), shown(local[at + 1])
        raise ValueError(f"{place}: {after} follows {before}, {problem}. {way}")
    return local, step, order


def _read_dates(
    table: Table, cells: NDArray[Any], dayfirst: bool | None
) -> tuple[Times, NDArray[Any] | None]:
    """What the clock showed, and its seconds ahead of UTC if the cells say.

    Each day and each time of day is read once: cell by cell, pandas and dateutil take 3 to 5 s for
    a year of 5-minute rows.
    """
    local, offsets = cells, np.full(len(cells), np.nan)
    if cells.dtype.kind != "M":
        days, clocks = zip(*map(_day_and_clock, cells), strict=True)
        dates = _dates(table, days, dayfirst)
        read = {clock: _seconds(*clock) for clock in {*clocks}}
        seconds, offsets = np.array([read[clock] for clock in clocks]).T
        local = dates + (seconds * 1000).astype("m8[ms]")
    for row in np.flatnonzero(np.isnat(local)):
        cell = reprlib.repr(str(cells[row]))
        raise ValueError(f"{table.at(row)}: {cell} {_NO_DATE}")
    # Rounded, since a spreadsheet's 13:00 can be 12:59:59.999.
    local = (local.astype("M8[ms]") + np.timedelta64(500, "ms")).astype("M8[s]")
    # The "offset" of 13:00-14:00 is the row's end: it changes with each row, as no zone does.
    ends = 2 * np.count_nonzero(np.diff(offsets)) >= len(cells) and (offsets <= 0).all()
    if ends or np.isnan(offsets).all():
        return local, None
    for row in np.flatnonzero(np.isnan(offsets)):
        raise ValueError(f"{table.at(row)}: {str(cells[row])!r} lacks the others' UTC offset")
    return local, offsets.astype(int)


def _day_and_clock(cell: Any) -> tuple[str, tuple[str, ...]]:
    text = " ".join(str(cell)[:100].upper().split())
    if not (clock := CLOCK.search(text)):
        return _LAST_DAY.sub("", text), ("",) * 8
    before, after = text[: clock.start()], text[clock.end() :]
    return (before + (after and f" {_END.sub('', after).strip()}")).strip(" ,-"), clock.groups("")


def _seconds(*parts: str) -> tuple[float, float]:
    """Since midnight, and ahead of UTC. NaN for what is wrong or is not said."""
    hour, minute, second, half, utc, sign, hours, minutes = parts
    hours_in = int(hour or 0) % 12 + 12 * (half == "P") if half else int(hour or 0)
    time = hours_in * HOUR + int(minute or 0) * 60 + float(second.replace(",", ".") or 0)
    offset = int(f"{sign}1") * (int(hours or 0) * HOUR + int(minutes or 0) * 60)
    return time if time <= DAY else np.nan, offset if utc or sign else np.nan


def _dates(table: Table, days: tuple[str, ...], dayfirst: bool | None) -> Times:
    """NaT for what is no date. All of them have the day and the month in the same order."""
    texts = {day: day for day in days}
    found = {day: it for day in texts if (it := _DAY_AND_MONTH.match(day))}
    if dayfirst is None:
        dayfirst = any(int(each[1]) > 12 for each in found.values())
        if not dayfirst and not any(int(each[2]) > 12 for each in found.values()):
            for day in (day for day, each in found.items() if int(each[1]) != int(each[2])):
                raise ValueError(
                    f"{table.at(days.index(day))}: {day} may have the day or the month first. "
                    "Say which, with dayfirst=True or dayfirst=False"
                )
    for text, each in found.items():
        day, month = (each[1], each[2]) if dayfirst else (each[2], each[1])
        year = each[3] if len(each[3]) == 4 else ("19" if each[3] >= "69" else "20") + each[3]
        date = f"{year}-{month:0>2}-{day:0>2}{text[each.end() :]}"
        texts[text] = date if int(month) <= 12 else ""
    places = {day: place for place, day in enumerate(texts)}
    return _parse(list(texts.values()))[[places[day] for day in days]]


def _parse(texts: list[str]) -> Times:
    if all(map(_ISO.fullmatch, texts)):
        with suppress(ValueError):
            return np.array(texts, "M8[ms]")  # so that arrays need no pandas
    if all(re.fullmatch(r"\d{4}-W\d\d", text) for text in texts):
        texts, style = [f"{text}-1" for text in texts], "%G-W%V-%u"
    else:  # pandas would give a date without a year one of its own
        dated = r"\d{4}\D+\d|\d\D+\d{4}|^\d{8}|[A-Z]{3}.*\d{4}|\d[ -][A-Z]{3,}[ -]\d\d"
        texts, style = [text if re.search(dated, text) else "" for text in texts], "mixed"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        times = require("pandas", "data").to_datetime(
            texts, format=style, errors="coerce", utc=True
        )
    return times.tz_localize(None).to_numpy().astype("M8[ms]")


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

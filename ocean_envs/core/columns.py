"""Which columns of a user's table are wanted, which tell the time, and in what units they are."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.tables import Table, name_of, stem
from ocean_envs.core.timeline import CLOCK, DAY, HOUR, is_dated

#: Headings of the column that orders the rows. The first that a table has is taken.
TIME_NAMES = ("timestamp", "datetime", "date_time", "date", "time", "week", "day", "period")
#: Power or energy, or something per one of those. "mW" is no megawatt.
_WATTS = re.compile(r"(?i)([^/]*/|.*\bper )?(?:[^/]*[^\w/])?(?<!\d )(?!(?-i:mW))([kmg]?)w(h?)")
#: With no brackets, as in ``use_kwh`` or ``EnergyMWh``, but not in ``Hall W`` or ``5 MW plant``.
_BARE_WATTS = re.compile(
    r"(?:[^\s_]+(?:/|[ _]per[ _]))?(?<!\d )(?<!\d)"
    r"(?:(?<![A-Za-z])(?i:[kmg]wh?|wh)|[kMG]Wh?|(?<=_)[wW]|(?<=in )W)(?![A-Za-z/])"
)
_PREFIXES = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


class Columns(NamedTuple):
    cells: dict[str, NDArray[Any]]
    units: dict[str, str]
    #: As ``rename`` would name them.
    headings: dict[str, str]
    #: The cells that tell the time, if any do, and their heading.
    time: NDArray[Any] | None
    time_heading: str
    #: For a message about a time that was found by its dates, and not by its heading.
    way_out: str


def as_renames(rename: Any) -> dict[str, str]:
    """From a dict, or from a flag's ``OLD=NEW,OLD=NEW``."""
    pair = r"(.*?)=([^=,]+)(?:,|$)"
    if isinstance(rename, str) and not re.sub(pair, "", rename):
        return {old.strip(): new.strip() for old, new in re.findall(pair, rename)}
    if rename is None or isinstance(rename, Mapping):
        return {str(old): str(new) for old, new in (rename or {}).items()}
    raise ValueError(f'rename takes pairs, as in rename={{"PV": "solar"}}, not {rename!r}')


def renaming(rename: Mapping[str, str], more: Mapping[str, str]) -> str:
    """A way out for a message, with what is renamed already."""
    return f"rename={json.dumps({**rename, **more}, ensure_ascii=False)}"


def as_flags(message: str) -> str:
    """The message with each option of ``read_series`` that it offers as a flag."""

    def flag(found: re.Match[str]) -> str:
        value = found[2].lower() if found[2].isalpha() else json.loads(found[2])
        if isinstance(value, dict):
            value = ",".join(f"{old}={new}" for old, new in value.items())
        return f"--{'eval-' * ('eval_args: ' in message)}{found[1]} {shlex.quote(value)}"

    text, names = r'"(?:[^"\\]|\\["\\nrt])*"', "rename|timezone|dayfirst|decimal|encoding"
    value = rf"{text}|\{{{text}: {text}(?:, {text}: {text})*\}}|True|False|None"
    return re.sub(rf"\b({names})=({value})", flag, message)


def choose(
    table: Table, wanted: Sequence[str], optional: Sequence[str], rename: Mapping[str, str]
) -> Columns:
    """With none ``wanted``, all are. A 2-D array is a row of numbered columns."""
    source, headings = table.source, table.headings
    listed = ", ".join(filter(None, headings))[:500]
    olds: dict[int, str] = {}
    for old in rename:
        places = [n for n, each in enumerate(headings) if each.lower() == old.lower()]
        places = places or [n for n, each in enumerate(headings) if name_of(each) == name_of(old)]
        if not places:
            raise ValueError(
                f"{source} has no column {old!r} to rename, only {listed}. Correct it, or give "
                "rename=None"
            )
        olds |= dict.fromkeys(places, old)
    given = {place: rename[old] for place, old in olds.items()}
    names = [name_of(given.get(place, each)) for place, each in enumerate(headings)]
    has_time = not {*names[table.levels :]}.isdisjoint(TIME_NAMES)
    names[: table.levels] = [n * (n in TIME_NAMES and not has_time) for n in names[: table.levels]]

    def is_wanted(name: str) -> bool:
        return bool({name, stem(name)} & {*wanted, *optional})

    others = [n for n, name in enumerate(names) if n not in given and not is_wanted(name)]
    timed = [names.index(name) for name in TIME_NAMES if name in names]
    if not timed:  # of a start and an end, the start
        timed = [n for n in others if is_dated(table.cells[n])]
        timed.sort(key=lambda n: "end" in names[n].split("_"))
    cells: dict[str, NDArray[Any]] = {}
    units: dict[str, str] = {}
    theirs: dict[str, str] = {}
    for place, (name, column) in enumerate(zip(names, table.cells, strict=True)):
        if not (is_wanted(name) or name in TIME_NAMES or (name and not wanted)):
            continue
        if names.count(name) > 1:
            raise ValueError(f"{source} has two columns called {name!r}: change a heading")
        if column.ndim not in (1, 1 + (place not in timed)):
            raise ValueError(f"{name} must have a value for each row, not the shape {column.shape}")
        if place not in timed or is_wanted(name):
            numbered = enumerate(column.T if column.ndim == 2 else (), 1)
            parts = {f"{name}_{n}": each for n, each in numbered} or {name: column}
            cells |= parts
            theirs |= dict.fromkeys(parts, olds.get(place, headings[place]))
            units |= dict.fromkeys(parts, _unit(table, place, given.get(place, "")))
    if lacking := [name for name in wanted if name not in {*cells, *map(stem, cells)}]:
        way = renaming(rename, {f"YOUR {name.upper()}": name for name in lacking})
        raise ValueError(f"{source} has no column {lacking[0]!r}, only {listed}. Name it: {way}")
    if not cells:
        raise ValueError(f"{source} has no column of numbers")
    time = _with_clock(table, names, timed[0], others) if timed else None
    lengths = {name: len(values) for name, values in cells.items()}
    lengths |= {} if time is None else {"time": len(time)}
    if len({*lengths.values()}) > 1:
        raise ValueError(f"the columns of {source} differ in length: {lengths}")
    if not any(lengths.values()):
        raise ValueError(f"{source} has no rows")
    heading = f"{headings[timed[0]]} {given.get(timed[0], '')}" if timed else ""
    way = ""
    if timed and names[timed[0]] not in TIME_NAMES:
        way = renaming(rename, {headings[timed[0]]: "other"})
        way = f". If {headings[timed[0]]!r} is not the time of the rows, leave it out: {way}"
    return Columns(
        cells, {k: unit for k, unit in units.items() if unit}, theirs, time, heading, way
    )


def _with_clock(table: Table, names: list[str], place: int, others: list[int]) -> NDArray[Any]:
    """Joins a column of dates and one of times of day, whichever of them ``place`` is."""

    def is_clock(cells: NDArray[Any]) -> bool:
        return cells.ndim == 1 and any(CLOCK.match(str(each)) for each in cells[:1])

    found = table.cells[place]
    rest = [table.cells[n] for n in others if n != place]
    if names[place] == "date" and "time" in names:
        pairs = [(found, table.cells[names.index("time")])]
    elif is_clock(found) and not is_dated(found):
        pairs = [(each, found) for each in rest if is_dated(each)]
    else:
        repeats = is_dated(found) and len({*found[:3].tolist()}) < len(found[:3])
        pairs = [(found, each) for each in rest if repeats and is_clock(each)]
    for dates, clocks in pairs:
        if len(dates) != len(clocks):
            raise ValueError(f"the dates and the times of {table.source} differ in length")
        days = [re.sub(r"[T ]00:00[:0.]*$", "", each) for each in dates.astype(str).tolist()]
        return np.array([f"{a} {b}" for a, b in zip(days, clocks, strict=True)], object)
    return found


def _unit(table: Table, place: int, new_name: str) -> str:
    """In the new name's brackets, in the heading, or in a column ``unit`` that follows it."""
    heading, brackets = table.headings[place], r"[(\[]\s*([^)\]]*?)\s*(?:[)\]]|$)"
    found = re.findall(brackets, heading)
    words = _BARE_WATTS.findall(re.sub(brackets, "", heading)) if new_name else []
    words = [word.replace("_", " ") for word in words]
    watts = [each for each in (*found, *words) if _WATTS.fullmatch(each)]
    if [*map(name_of, table.headings), ""][place + 1] in ("unit", "units", "uom"):
        found.append(" and ".join(sorted({*map(str, np.ravel(table.cells[place + 1]))})))
    return [*re.findall(brackets, new_name), *watts, *found, ""][0]


def converted(values: NDArray[Any], unit: str, ours: str, step: int | None) -> NDArray[Any] | None:
    """The values in ``ours``, or ``None`` if there is no way. Energy is that of one row."""
    theirs, target = _WATTS.fullmatch(unit), _WATTS.fullmatch(ours)
    if not target:
        return values if unit.lower().endswith(ours.lower()) else None
    if not theirs or bool(theirs[1]) != bool(target[1]) or " and " in unit:
        return None
    times, over = _PREFIXES[theirs[2].lower()], _PREFIXES[target[2].lower()]
    if bool(theirs[3]) != bool(target[3]):
        if theirs[1] or not step or step > 7 * DAY:  # months differ in length
            return None
        times, over = (times * HOUR, over * step) if theirs[3] else (times * step, over * HOUR)
    times, over = (over, times) if theirs[1] else (times, over)
    return values * (times / over) if times >= over else values / (over / times)

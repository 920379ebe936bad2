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
from ocean_envs.core.timeline import DAY, HOUR

#: Headings of the column that orders the rows. The first that a table has is taken.
TIME_NAMES = ("timestamp", "datetime", "date_time", "date", "time", "week", "day", "period")
#: How dates begin. A column that begins so is read as the time or refused, and never ignored.
_DATED = re.compile(
    r"""(?ix) ([\w:]+[.,]?\ )?                                        # a weekday or a time
    ( (19|20)\d\d ([-/]\w | \.\ ?\d\d?\. | [01]\d[0-3]\d)             # 2024-01-31, 20240131
    | (([0-2]?\d|3[01]) [./-]\ ?){2} (\d\d){1,2}\b                    # 31.01.24
    | (\d\d?[/-] | \d\d?\W*[^\W\d]{3,}\W*) (19|20)\d\d\b              # 01/2024, 3. März 2024
    | (\d\d?\W*)? (JAN|FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC) (\W+\d | .*\d{4}) )"""
)
#: In watts. With an h after it, each is a unit of energy.
_WATTS = {"w": 1, "kw": 10**3, "mw": 10**6, "gw": 10**9}
#: A unit with no brackets: ``use_kwh``, ``EnergyMWh``, ``EUR/MWh``. Not ``Hall W``, ``5 MW plant``.
_BARE_UNIT = re.compile(
    r"(?:[^\s_]+(?:/|[ _]per[ _]))?(?<!\d )(?<!\d)"
    r"(?:(?<![A-Za-z])(?i:[kmg]wh?|wh)|[kMG]Wh?|(?<=_)[wW]|(?<=in )W)(?![A-Za-z/])"
)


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
    only = f"only {', '.join(filter(None, headings))[:500]}"
    olds: dict[int, str] = {}
    for old in rename:
        places = [n for n, each in enumerate(headings) if each.lower() == old.lower()]
        places = places or [n for n, each in enumerate(headings) if name_of(each) == name_of(old)]
        if not places:
            raise ValueError(
                f"{source} has no column {old!r} to rename, {only}. Correct it, or give rename=None"
            )
        olds |= dict.fromkeys(places, old)
    given = [rename[olds[n]] if n in olds else "" for n in range(len(headings))]
    names = [name_of(new or heading) for new, heading in zip(given, headings, strict=True)]
    # An index is no data, and is the time only if no column is.
    has_time = any(name in TIME_NAMES for name in names[table.levels :])
    names[: table.levels] = [n * (n in TIME_NAMES and not has_time) for n in names[: table.levels]]
    asked = [n for n, name in enumerate(names) if {name, stem(name)} & {*wanted, *optional}]
    timed = _time_columns(table, names, [n for n in range(len(names)) if n not in (*asked, *olds)])
    if not wanted:
        asked += [n for n, it in enumerate(names) if it not in ("", *TIME_NAMES) and n not in timed]

    cells: dict[str, NDArray[Any]] = {}
    units: dict[str, str] = {}
    theirs: dict[str, str] = {}
    lengths = {}
    for place in sorted({*asked, *timed}):
        name, column = names[place], table.cells[place]
        if name and names.count(name) > 1:
            raise ValueError(f"{source} has two columns called {name!r}: change a heading")
        if column.ndim not in ((1,) if place in timed else (1, 2)):
            raise ValueError(f"{name} must have a value for each row, not the shape {column.shape}")
        lengths[name or "time"] = len(column)
        if place in asked:
            numbered = enumerate(column.T if column.ndim == 2 else (), 1)
            parts = {f"{name}_{n}": each for n, each in numbered} or {name: column}
            cells |= parts
            theirs |= dict.fromkeys(parts, olds.get(place, headings[place]))
            if unit := _unit(table, place, given[place]):
                units |= dict.fromkeys(parts, unit)
    if lacking := [name for name in wanted if name not in {*cells, *map(stem, cells)}]:
        way = renaming(rename, {f"YOUR {name.upper()}": name for name in lacking})
        raise ValueError(f"{source} has no column {lacking[0]!r}, {only}. Name it: {way}")
    if len({*lengths.values()}) > 1:
        raise ValueError(f"the columns of {source} differ in length: {lengths}")
    if not cells or not any(lengths.values()):
        raise ValueError(f"{source} has no rows of numbers")
    if not timed:
        return Columns(cells, units, theirs, None, "", "")

    time, heading = table.cells[timed[0]], headings[timed[0]]
    if len(timed) == 2:
        days = [re.sub(r"[T ]00:00[:0.]*$", "", day) for day in time.astype(str).tolist()]
        time = np.array([f"{a} {b}" for a, b in zip(days, table.cells[timed[1]], strict=True)])
    way = renaming(rename, {heading: "other"})
    way = f". If {heading!r} is not the time of the rows, leave it out: {way}"
    way = "" if names[timed[0]] in TIME_NAMES else way
    return Columns(cells, units, theirs, time, f"{heading} {given[timed[0]]}", way)


def _time_columns(table: Table, names: list[str], spare: list[int]) -> list[int]:
    """The column that orders the rows, if any does, and then any with their times of day."""
    named = [names.index(name) for name in TIME_NAMES if name in names]
    if [names[n] for n in named[:2]] == ["date", "time"]:
        return named[:2]
    texts = [n for n in (*named, *spare) if table.cells[n].dtype.kind in "MOU"]
    tops = {n: [str(cell) for cell in np.ravel(table.cells[n])[:3]] for n in texts}
    dated = [n for n in tops if any(map(_DATED.match, tops[n]))]
    dated.sort(key=lambda n: "end" in names[n].split("_"))  # of a start and an end, the start
    clocks = [n for n in tops if n not in dated and re.match(r"\d\d?:\d\d", "".join(tops[n]))]
    if named and named[0] in clocks:
        return dated[:1] + named[:1]
    days = (named or dated)[:1]
    days_repeat = any(len(set(tops[n])) < len(tops[n]) for n in days if n in dated)
    return days + clocks[:1] if days_repeat else days


def _unit(table: Table, place: int, new_name: str) -> str:
    """In the new name's brackets, in the heading, or in a column ``unit`` that follows it."""
    heading, brackets = table.headings[place], r"[(\[]\s*([^)\]]*?)\s*(?:[)\]]|$)"
    found = re.findall(brackets, heading)
    bare = _BARE_UNIT.findall(re.sub(brackets, "", heading)) if new_name else []
    watts = [each.replace("_", " ") for each in (*found, *bare) if _in_watts(each)]
    if [*map(name_of, table.headings), ""][place + 1] in ("unit", "units", "uom"):
        found.append(" and ".join(sorted({*map(str, np.ravel(table.cells[place + 1]))})))
    return [*re.findall(brackets, new_name), *watts, *found, ""][0]


def _in_watts(unit: str) -> tuple[int, bool, bool] | None:
    """Its size, whether it is energy, and whether it is per that: ``EUR/kWh``."""
    *_, before, symbol = "", "", *re.findall(r"[^\W_]+", unit)
    size = _WATTS.get(symbol.lower().removesuffix("h"))
    pers = len(re.findall(r"(?i)/|(?<![a-z])per[ _]", unit))
    # 1000 kWh, milliwatts, and a column of mixed units
    if size is None or pers > 1 or before.isdigit() or symbol.startswith("mW") or before == "and":
        return None
    return size, symbol[-1] in "hH", pers == 1


def converted(values: NDArray[Any], unit: str, ours: str, step: int | None) -> NDArray[Any] | None:
    """The values in ``ours``, or ``None`` if there is no way. Energy is that of one row."""
    theirs, target = _in_watts(unit), _in_watts(ours)
    if not target:
        return values if unit.lower().endswith(ours.lower()) else None
    if not theirs or theirs[2] != target[2]:
        return None
    (times, is_energy, is_per), over = theirs, target[0]
    if is_energy != target[1]:
        if is_per or not step or step > 7 * DAY:  # months differ in length
            return None
        times, over = (times * HOUR, over * step) if is_energy else (times * step, over * HOUR)
    times, over = (over, times) if is_per else (times, over)
    return values * (times / over) if times >= over else values / (over / times)

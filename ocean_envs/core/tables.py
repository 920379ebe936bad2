"""Reads a user's table into columns of cells, and those into numbers."""

from __future__ import annotations

import csv
import io
import re
import reprlib
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.extras import require

LARGEST = 1e12
_MISSING = ("", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-")
_NEGATIVE = re.compile(r"\((.+)\)|(.+)-|-([$€£¥].+)")
_PLAIN = str.maketrans("\u2212\u00a0\u202f\u2019", "-  '")


class Table(NamedTuple):
    source: str
    headings: list[str]
    cells: list[NDArray[Any]]
    #: How many of the first columns are a DataFrame's index.
    levels: int = 0
    #: Each row's line, in a file.
    lines: NDArray[Any] | None = None
    separator: str = ","

    def at(self, row: Any) -> str:
        place = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.source}, {place}"


def name_of(heading: Any) -> str:
    """``Sell price (EUR/kWh)`` gives ``sell_price``."""
    return re.sub(r"[\s_-]+", "_", re.split(r"[(\[]", str(heading))[0].strip().lower())


def stem(name: str) -> str:
    return re.sub(r"_\d+$", "", name)


def text_of(path: Path, encoding: str) -> str:
    """What cannot be decoded is harmless in a title or a currency, and is refused elsewhere."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {str(path)!r}")
    try:
        text = path.read_text(encoding, errors="replace").removeprefix("\ufeff")
    except (LookupError, UnicodeError) as error:
        raise ValueError(f"{path.name} cannot be read as {encoding!r}: {error}") from None
    if "\0" in text:
        raise ValueError(
            f"{path.name} is not {encoding} text. Save a spreadsheet as CSV, and for "
            'UTF-16 give encoding="utf-16"'
        )
    return text


def from_text(source: str, text: str, known: Collection[str]) -> Table:
    """The header is the line that, split by some separator, has the most ``known`` names.

    The sniffers of DuckDB, pandas and CleverCSV know no names: all three split a lone column at its
    decimal commas. DuckDB's also takes a row with a cell too many for the header.
    """

    def split(line: int, mark: str) -> list[str]:
        return next(csv.reader([lines[line][:100_000]], delimiter=mark, skipinitialspace=True))

    def fit(choice: tuple[int, str]) -> tuple[int, int]:
        words = [name for name in map(name_of, split(*choice)) if re.match(r"[^\W\d]", name)]
        return sum(name in known or stem(name) in known for name in words), len(words)

    pandas, lines = require("pandas", "data"), text.split("\n")
    above, mark = max(((n, mark) for n in range(min(len(lines), 50)) for mark in ";,\t|"), key=fit)
    headings, body = [cell.strip() for cell in split(above, mark)], lines[above:]
    width = max(line.count(mark) for line in body) + 1
    options = {"na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    try:
        if not any(headings) or width * len(body) > 100 * len(text):
            raise ValueError("it has no line of headings that fits its rows")
        file = io.StringIO("\n".join(body))
        frame = pandas.read_csv(file, sep=mark, names=range(width), dtype=object, **options)
    except ValueError as error:
        raise ValueError(f"{source} is not a table split by {mark!r}: {error}") from None
    rows = np.frompyfunc(str.strip, 1, 1)(frame.fillna("").to_numpy()[1:])
    filled = np.flatnonzero((rows != "").any(axis=1))
    cells = list(rows[filled].T[: len(headings)])
    table = Table(source, headings, cells, 0, above + 2 + filled, mark)
    for row in np.flatnonzero((rows[filled, len(headings) :] != "").any(axis=1)):
        raise ValueError(f"{table.at(row)} has more cells than the {len(headings)} headings")
    return table


def from_memory(data: Any, wanted: Sequence[str]) -> Table:
    """A DataFrame, a dict of arrays, or one column."""
    source, lone, levels = "the arrays", wanted[0] if len(wanted) == 1 else "value", []
    if hasattr(data, "iloc"):
        source, frame = "the DataFrame", data.to_frame(lone) if data.ndim == 1 else data
        index = frame.index.to_timestamp() if hasattr(frame.index, "to_timestamp") else frame.index
        levels = [(name or "", index.get_level_values(n)) for n, name in enumerate(index.names)]
        pairs = [(name, column.to_numpy()) for name, column in (*levels, *frame.items())]
    elif isinstance(data, Mapping):
        pairs = list(data.items())
    elif isinstance(data, np.ndarray) and data.dtype.names:
        pairs = [(name, data[name]) for name in data.dtype.names]
    elif isinstance(data, np.ndarray | list | tuple) and len(wanted) <= 1:
        pairs = [(lone, data)]
    else:
        having = f" with {', '.join(wanted)}" if wanted else ""
        raise TypeError(
            f"expected a CSV file's path, a DataFrame or a dict of arrays{having}, "
            f"not this {type(data).__name__}"
        )
    cells = []
    for name, values in pairs:
        try:
            masked = np.ma.is_masked(values)
            cells.append(values.astype(float).filled(np.nan) if masked else np.asarray(values))
        except ValueError:
            raise ValueError(f"the rows of {name} differ in length") from None
    return Table(source, [str(name) for name, _ in pairs], cells, len(levels))


def numbers(
    table: Table, columns: Mapping[str, NDArray[Any]], decimal: str | None
) -> dict[str, NDArray[np.float64]]:
    """The columns as finite floats."""
    texts = {
        name: {str(cell): None for cell in cells if not isinstance(cell, float)}
        for name, cells in columns.items()
        if cells.dtype.kind in "OU"
    }
    bare = {text: _bare(text) for column in texts.values() for text in column}
    mark = decimal or _decimal_mark(table, list(bare.values()))
    group = "." if mark == "," else ","
    point, groups = re.escape(mark), rf"[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+"
    number = re.compile(rf"[+-]?(?:(?:\d+|{groups})(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?")
    plain = str.maketrans(mark, ".", group + " '")
    read = {k: float(v.translate(plain)) for k, v in bare.items() if number.fullmatch(v)}
    result = {}
    for name, cells in columns.items():
        if name in texts:
            values = np.array(
                [c if isinstance(c, float) else read.get(str(c)) for c in cells], float
            )
        elif cells.dtype.kind in "iuf":
            values = cells.astype(np.float64)
        else:
            raise TypeError(f"{name} must hold numbers, not {cells.dtype}")
        if len(wrong := np.flatnonzero(~(np.abs(values) <= LARGEST))):
            cell, value = str(cells[wrong[0]]), values[wrong[0]]
            problem = f"is {reprlib.repr(cell)}, not a number with {mark!r} before its decimals"
            problem = problem if np.isnan(value) else f"is {value}, beyond {LARGEST:g}"
            problem = "has no value" if _bare(cell) in _MISSING else problem
            raise ValueError(
                f"{table.at(wrong[0])}: {name} {problem} ({len(wrong):,} of {len(values):,} rows). "
                "Nothing is filled in for you: mend or delete those rows"
            )
        result[name] = values
    return result


def _bare(cell: str) -> str:
    """Without a currency sign, and with plain spaces and signs. Accountants write (5) or 5-."""
    cell = (cell if cell.isascii() else cell.translate(_PLAIN)).lower().strip(" $€£¥")
    negative = _NEGATIVE.fullmatch(cell)
    return "-" + negative[negative.lastindex or 0].strip(" $€£¥") if negative else cell


def _decimal_mark(table: Table, cells: list[str]) -> str:
    """The first number that can be read in only one way decides for the whole table."""
    unsure = []
    for cell in cells:
        if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell):
            unsure.append(cell)
        elif (marks := re.findall("[.,]", cell)) and re.fullmatch(r"[\d\s'.,e+-]*\d", cell):
            repeated = marks.count(marks[-1]) > 1
            return {".": ",", ",": "."}[marks[-1]] if repeated else marks[-1]
    # Commas between cells speak for decimal points, as does a lone column with three places in all.
    points = table.separator == "," or (len(table.cells) == 1 and len(unsure) == len(cells))
    for cell in (cell for cell in unsure if "," in cell or not points):
        row = min(n for each in table.cells for n, it in enumerate(each) if _bare(str(it)) == cell)
        raise ValueError(
            f"{table.at(row)}: {cell} may have decimals or thousands. Say which mark is the "
            'decimal one, with decimal="," or decimal="."'
        )
    return "."

"""Reads a user's table into columns of cells, and those into numbers."""

from __future__ import annotations

import csv
import io
import re
import reprlib
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.extras import require

LARGEST = 1e12
_MISSING = ("", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "-")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?")
_PLAIN = str.maketrans("\u2212\u00a0\u202f\u2019$€£¥_", "-  '    ?")  # float() would skip a _
_SWAP = str.maketrans(",.", ".,")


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

    def fit(choice: tuple[int, str]) -> tuple[int, int]:
        cells = next(csv.reader([lines[choice[0]][:100_000]], delimiter=choice[1]))
        words = [name_of(cell.strip(' "')) for cell in cells if re.match(r'[ "]*[^\W\d]', cell)]
        return sum(name in known or stem(name) in known for name in words), len(words)

    pandas, lines = require("pandas", "data"), text.split("\n")
    above, mark = max(((n, mark) for n in range(min(len(lines), 50)) for mark in ";,\t|"), key=fit)
    # Some programs end each row with a separator. The title's lines stay, empty, to be counted.
    rows = [line.rstrip(f"{mark} ") for line in lines[above + 1 :]]
    file = io.StringIO("\n".join([*[mark] * above, lines[above], *rows]))
    options = {"na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    try:
        frame = pandas.read_csv(file, sep=mark, header=None, skiprows=above, dtype=str, **options)
    except ValueError as error:
        reason = str(error).rpartition("error: ")[2].strip()
        raise ValueError(f"{source} is not a table split by {mark!r}: {reason}. Mend it") from None
    cells = np.frompyfunc(str.strip, 1, 1)(frame.fillna("").to_numpy())
    filled = np.flatnonzero((cells != "").any(axis=1))
    filled = filled[filled > 0]
    return Table(source, list(cells[0]), list(cells[filled].T), 0, above + 1 + filled, mark)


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
        raise TypeError(
            f"expected a CSV file's path, a DataFrame or a dict of arrays with "
            f"{', '.join(wanted) or 'numbers'}, not this {type(data).__name__}"
        )
    cells = []
    for name, values in pairs:
        try:
            masked = np.ma.is_masked(values)
            cells.append(values.astype(float).filled(np.nan) if masked else np.asarray(values))
        except ValueError:
            raise ValueError(f"the rows of {name} differ in length") from None
    return Table(source, [str(name) for name, _ in pairs], cells, len(levels))


def read_alike(
    texts: Sequence[str], parse: Callable[[str, Any], Any], ways: Sequence[Any]
) -> tuple[dict[str, Any], list[str]]:
    """Parses all texts in one way, the one that gets furthest, up to the first that it cannot.

    Also gives the ambiguous texts: those to which an equally good way gives another value.
    """
    readings: list[dict[str, Any]] = [{} for _ in ways]
    for reading, way in zip(readings, ways, strict=True):
        with suppress(ValueError, ArithmeticError):
            for text in dict.fromkeys(texts):
                reading[text] = parse(text, way)
    best = max(readings, key=len)
    rivals = [each for each in readings if each is not best and len(each) == len(best)]
    return best, [text for each in rivals for text in best if each[text] != best[text]]


def _number(cell: str, decimal: str) -> float:
    """pandas would skip a thousands mark wherever it stands, and read a stray 2.5 as 25."""
    text = cell.translate(_PLAIN).strip()
    if text.startswith(("-", "(")) or text.endswith("-"):  # accountants write (5) and 5-
        inner = text[1:-1] if text[0] + text[-1] == "()" else text.replace("-", "", 1)
        text = "-" + inner.strip()
    text = text.translate(_SWAP) if decimal == "," else text
    return float(re.sub("[, ']", "", text) if _THOUSANDS.fullmatch(text) else text)


def numbers(
    table: Table, columns: Mapping[str, NDArray[Any]], decimal: str | None
) -> dict[str, NDArray[np.float64]]:
    """The columns as finite floats, with one decimal mark for all."""
    written = {name: cells.tolist() for name, cells in columns.items() if cells.dtype.kind in "OU"}
    texts = [str(c) for cells in written.values() for c in cells if not isinstance(c, float)]
    read, unsure = read_alike(texts, _number, decimal or ".,")
    result = {}
    for name, cells in columns.items():
        if cells.dtype.kind not in "iufOU":
            raise TypeError(f"{name} must hold numbers, not {cells.dtype}")
        parsed = [c if isinstance(c, float) else read.get(str(c)) for c in written.get(name, ())]
        result[name] = np.array(parsed or cells, float)
        for row in np.flatnonzero(~(np.abs(result[name]) <= LARGEST)):
            cell = str(cells[row]) if name in written else cells[row].item()
            problem = f"is {reprlib.repr(cell)}, not a number like the others, up to {LARGEST:g}"
            problem = "has no value" if str(cell).lower() in _MISSING else problem
            way = "(nothing is filled in for you). Mend or delete such rows"
            raise ValueError(f"{table.at(row)}: {name} {problem} {way}")
    # Commas between cells speak for decimal points, as does a lone column with three places in all.
    if table.separator == "," or (len(table.cells) == 1 and len(unsure) == len(read)):
        unsure = [text for text in unsure if "," in text]
    for text in unsure:
        at = min(n for cells in written.values() for n, c in enumerate(cells) if str(c) == text)
        raise ValueError(
            f"{table.at(at)}: {text} may have decimals or thousands. Say which mark is the "
            'decimal one, with decimal="," or decimal="."'
        )
    return result

"""The part of a user's series that a game plays, and how some of it is held out from training."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ocean_envs.core.series import Series
from ocean_envs.core.timeline import shown

HELD_OUT = 0.25  # the latest share of the rows

Bounds = dict[str, str | None]


@dataclass(frozen=True)
class Period:
    """The ``rows`` of a ``series`` that the arguments ``start`` and ``end`` choose."""

    series: Series
    rows: range
    #: The rows that an episode needs.
    fewest: int = 1

    @classmethod
    def of(cls, series: Series, start: str | None, end: str | None, fewest: int = 1) -> Period:
        """``start`` and ``end`` are dates, or the numbers of rows if the series has no dates."""
        counted = series.time is None
        ends = (int(x) if counted and x and x.isdecimal() else x for x in (start, end))
        return cls(series, series.rows(*ends), fewest)

    def __str__(self) -> str:
        first, last = self.rows[0], self.rows[-1]
        if self.series.time is None:
            return f"rows {first:,} to {last:,} of {self.series.source}"
        return f"{self._label(first)} to {self._label(last)} of {self.series.source}"

    def shared_rows(self, other: Period) -> int:
        if self.series != other.series:
            return 0
        return len(range(max(self.rows[0], other.rows[0]), min(self.rows.stop, other.rows.stop)))

    def hold_out(self, training: Mapping[str, Any], judged: Mapping[str, Any]) -> list[Bounds]:
        """The ``start`` and ``end`` of training and of evaluation, that keep them apart.

        This period is training's so far. The mappings are the arguments that a user gave for
        each, and the result leaves those alone.
        """
        given, asked = (
            {name: each[name] for name in ("start", "end") if name in each}
            for each in (training, judged)
        )
        if asked:
            if "end" in given and "start" in asked:  # training's end would come before it
                return [{}, {} if "end" in asked else {"end": None}]
            return self._beside(given, asked)
        if given.get("end") is None:
            cut = self._cut()
            return [{"end": cut}, {"start": cut, "end": None}]
        if len(self.series) - self.rows.stop < self.fewest:
            raise self._too_short(f"after end={given['end']!r}", len(self.series) - self.rows.stop)
        return [{}, {"start": given["end"], "end": None}]

    def _beside(self, given: Bounds, asked: Bounds) -> list[Bounds]:
        """Trains on the longer of what lies before evaluation's rows and after them."""
        rows = Period.of(self.series, asked.get("start"), asked.get("end")).rows
        judged: Bounds = {name: None for name in ("start", "end") if name not in asked}
        if not any(asked.values()) or not self.shared_rows(replace(self, rows=rows)):
            return [{}, judged]
        before, after = rows.start - self.rows.start, self.rows.stop - rows.stop
        if max(before, after) < self.fewest:
            raise self._too_short("outside the period of evaluation", max(before, after, 0))
        ours = {"end": asked["start"]} if before >= after else {"start": asked["end"]}
        return [{} if ours.keys() & given.keys() else ours, judged]

    def _cut(self) -> str:
        """Where the held-out rows begin: at a midnight, if that leaves enough for training."""
        cut = self.rows.stop - max(round(HELD_OUT * len(self.rows)), self.fewest)
        if cut - self.rows.start < self.fewest:
            raise self._too_short("for training and evaluation together", len(self.rows))
        if self.series.time is not None:
            midnight = shown(self.series.time[cut].astype("M8[D]"))
            earlier = self.series.rows(midnight).start
            if earlier - self.rows.start >= max(self.fewest, len(self.rows) / 2):
                return midnight
        return self._label(cut)

    def _label(self, row: int) -> str:
        return str(row) if self.series.time is None else shown(self.series.time[row])

    def _too_short(self, where: str, rows: int) -> ValueError:
        return ValueError(
            f"evaluation needs rows that training never saw, and an episode takes {self.fewest:,}. "
            f"{self.series.source} has {rows:,} {where}. Give more data or shorter episodes, or "
            'evaluate on all rows with --eval-start none (eval_args={"start": None} in Python)'
        )

"""The arguments of each world, once ``configure(worlds=...)`` has made them differ."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.game import Arrays, Game, expect
from ocean_envs.runtime.params import Params

Worlds = NDArray[np.int64]


@dataclasses.dataclass(frozen=True, eq=False)
class Variants:
    """A game for each set of arguments in use. The first is the batch's own."""

    games: Sequence[Game[Any]]
    #: Each world's place in ``games``, or ``None`` if all have the first.
    places: NDArray[np.int32] | None = None

    def game_of(self, world: int) -> Game[Any]:
        return self.games[0 if self.places is None else self.places[world]]

    def places_of(self, worlds: Worlds) -> NDArray[np.int32]:
        return np.zeros(len(worlds), np.int32) if self.places is None else self.places[worlds]

    def changed(self, params: Params, changes: dict[str, Any]) -> Variants:
        """With these changes in every world."""
        return _tidy([params.changed(game, changes) for game in self.games], self.places)

    def given(
        self, worlds: Worlds, games: Sequence[Game[Any]], picks: NDArray[Any], count: int
    ) -> Variants:
        """With ``games[picks[i]]`` in ``worlds[i]``, of ``count`` worlds in all."""
        places = self.places_of(np.arange(count))
        places[worlds] = len(self.games) + picks
        return _tidy([*self.games, *games], places)

    def array_lengths(self, arrays: Arrays) -> dict[str, int]:
        each = [game.array_lengths(arrays) for game in self.games]
        return {name: max(lengths[name] for lengths in each) for name in each[0]}

    def save(self) -> dict[str, Any]:
        """As JSON data, apart from the first game. It is empty if the worlds are alike."""
        if self.places is None:
            return {}
        configs = [dataclasses.asdict(game.config) for game in self.games[1:]]
        return {"variants": {"configs": configs, "places": self.places.tolist()}}

    @staticmethod
    def load(saved: dict[str, Any], first: Game[Any], params: Params, count: int) -> Variants:
        if "variants" not in saved:
            return Variants([first])
        try:
            configs, places = saved["variants"]["configs"], np.array(saved["variants"]["places"])
            games = [first, *(params.changed(first, {**config}) for config in configs)]
            fine = places.shape == (count,) and places.dtype.kind == "i"
        except (LookupError, TypeError, ValueError):
            fine = False
        expect(fine and (places >= 0) & (places < len(games)), "arguments for each world")
        return _tidy(games, places.astype(np.int32))


def _tidy(games: list[Game[Any]], places: NDArray[np.int32] | None) -> Variants:
    """Without repeats and games that no world has, in an order that follows from the worlds."""
    if places is None:
        return Variants(games[:1])
    used, firsts = np.unique(places, return_index=True)
    kept, renumbered = {games[0].config: (0, games[0])}, np.zeros(len(games), np.int32)
    for place in used[np.argsort(firsts)].tolist():
        renumbered[place] = kept.setdefault(games[place].config, (len(kept), games[place]))[0]
    places = renumbered[places]
    games = [game for _, game in kept.values()]
    return Variants([games[places[0]]]) if (places == places[0]).all() else Variants(games, places)

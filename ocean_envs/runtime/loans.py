"""``arrays`` of a batch whose state may lie in columns."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ocean_envs.core.game import Arrays
from ocean_envs.runtime.threads import ThreadPool


class Loans(Mapping[str, NDArray[Any]]):
    """The state keeps to its structs for as long as one of these views lives, or a part of one."""

    def __init__(self, views: Arrays, pool: ThreadPool) -> None:
        self._views, self._pool = views, pool

    def __getitem__(self, name: str) -> NDArray[Any]:
        with self._pool.lock:
            self._pool.use_structs()
            lent = self._pool.layout.lent
            if (view := lent.get(name)) is None:
                # The slices of a plain view would keep only its memory alive, and not the view.
                view = np.lib.stride_tricks.as_strided(self._views[name], writeable=False)
                lent[name] = view
            return view

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def __len__(self) -> int:
        return len(self._views)

    def __repr__(self) -> str:
        return repr(dict(self))

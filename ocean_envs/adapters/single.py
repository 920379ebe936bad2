"""One world under ``gym.make``, whose wrapper keeps the time limit."""

from __future__ import annotations

from typing import Any

from ocean_envs.adapters import made_wrappers
from ocean_envs.adapters.view import RENDER_MODES, View, check_options
from ocean_envs.runtime.calls import exclusive
from ocean_envs.runtime.plan import LONGEST_EPISODE, Plan, clean_time_limit
from ocean_envs.runtime.seeds import clean_seed


class Single(View):
    """What a lone agent and the tuples of all agents share."""

    metadata = {"render_modes": list(RENDER_MODES)}  # noqa: RUF012
    _cycles: int | None = None  # a `max_cycles` that the wrapper has yet to hear of

    def _open_world(
        self, game: Any, render_mode: Any, given: dict[str, Any], natural: bool
    ) -> None:
        asked = made_wrappers.asked_limit()
        if "max_cycles" in given:
            if asked != -1:
                raise TypeError("max_cycles is another name for max_episode_steps: give one")
            self._cycles = asked = clean_time_limit(given["max_cycles"])
        else:
            given = {"max_episode_steps": -1, **given}
        self._open(game, Plan(natural=natural, outer_limit=asked), render_mode, given)

    @exclusive
    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        self._reset(None if seed is None else clean_seed(seed), check_options(options, self.game))
        self._tell_wrappers()
        return self._start()

    def render(self) -> Any:
        return self._render_one()

    def close(self) -> None:
        self._close()

    @exclusive
    def restore(self, snapshot: bytes) -> Any:
        """Goes back to a snapshot, and returns what ``reset`` would."""
        self._restore(snapshot)
        return self._resumed()

    def _resumed(self) -> Any:
        made_wrappers.resume(self, int(self.arrays["agents"]["steps"][0, 0]))
        self._tell_wrappers()
        return self._start()

    def _tell_wrappers(self) -> None:
        if self._cycles is not None:
            steps, self._cycles = self._cycles, None
            made_wrappers.set_time_limit(self, LONGEST_EPISODE if steps == -1 else steps)

    def _time_limit(self) -> int | None:
        own = self._simulation.time_limit
        return made_wrappers.time_limit(self) if own == -1 else own

    def _start(self) -> Any:
        """The observation and the info."""
        raise NotImplementedError

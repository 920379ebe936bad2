"""A visitor's own text for a one-file game. It runs as Python, so it needs no compiler."""

import re
import sys
import time
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ocean_envs import registry

PATIENCE_SECONDS = 3


class Rules:
    """The game of one id, whose file may be replaced."""

    def __init__(self, game_id: str) -> None:
        self._original = entry = registry.find(game_id)
        self._file = entry.load().game_file
        self._name = f"{entry.name}.py"
        self._path = str(Path(self._name).absolute())

    def describe(self) -> dict[str, str] | None:
        return self._file and {"name": self._name, "text": self._file.text}

    def use(self, text: str | None) -> registry.Registration:
        """Gives the id these rules, or for None its own, so its arguments and players stay."""
        original = self._original
        source, limit = original.source, original.max_episode_steps
        if text is not None:
            if self._file is None:
                raise ValueError(f"{original.id} is not a game in one Python file")
            edited = registry.find(
                registry.register_file(self._path, id="edited/Rules-v0", compiled=False, text=text)
            )
            source = edited.source
            if "max_episode_steps" in edited.load().game_file.names:
                limit = edited.max_episode_steps
        if registry.find(original.id).source != source:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", ".*Overriding environment")
                defaults = dict(original.defaults)
                registry.register(original.id, source, max_episode_steps=limit, defaults=defaults)
        return registry.find(original.id)

    @contextmanager
    def watched(self) -> Iterator[None]:
        """Ends an endless loop at its line. What is endless within one line, the page stops."""
        deadline, earlier = None, sys.gettrace()

        def on_line(frame: Any, event: str, _: Any) -> Any:
            nonlocal deadline
            if frame.f_code.co_filename != self._path:
                return None
            deadline = deadline or time.monotonic() + PATIENCE_SECONDS
            if time.monotonic() > deadline:
                raise TimeoutError(f"the rules ran for {PATIENCE_SECONDS} seconds without an end")
            return on_line

        sys.settrace(on_line)
        try:
            yield
        finally:
            sys.settrace(earlier)

    def line_of(self, error: BaseException) -> int | None:
        """Where in the visitor's text an error arose."""
        if said := re.search(rf"{re.escape(self._name)}, line (\d+)", str(error)):
            return int(said[1])
        frames = traceback.walk_tb(error.__traceback__)
        lines = [line for frame, line in frames if frame.f_code.co_filename == self._path]
        return lines[-1] if lines else None

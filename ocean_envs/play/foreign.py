"""Shows a policy in a Gymnasium environment that is not built on Ocean, with its own renderer."""

import sys
import time
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from ocean_envs.core.config import Argument
from ocean_envs.evaluation.players import attached

from . import runs


class ForeignMatch:
    """One environment, as a batch of one row."""

    def __init__(
        self,
        env_id: str,
        policy: Any,
        given: dict[str, Any],
        mode: str,
        seed: int | None,
        fps: float | None,
    ) -> None:
        arguments = runs.trained_arguments(policy, env_id, given) or {}
        with gym.make(env_id, **arguments) as probe:
            metadata = probe.metadata
        if mode not in metadata.get("render_modes", ()):
            raise ValueError(
                f"{env_id} has no {mode} renderer, only {metadata.get('render_modes')}"
            )
        fps = metadata.get("render_fps") or 30 if fps is None else fps
        self.fps = Argument("fps", float, low=0.1, high=10_000).clean(fps)
        self._envs = gym.make_vec(env_id, 1, "sync", render_mode=mode, **arguments)
        self._policy = attached(policy, self._envs, seed)
        self._obs, self._info = self._envs.reset(seed=seed)
        self._first, self._ended, self._return = np.ones(1, bool), np.zeros(1, bool), 0.0
        self.scores: list[float] = []

    def step(self) -> None:
        actions = self._policy(self._obs, self._info, self._first)
        self._obs, rewards, terminated, truncated, self._info = self._envs.step(actions)
        self._first, self._ended = self._ended, terminated | truncated
        self._return += float(rewards[0])
        if self._ended[0]:
            self.scores.append(self._return)
            self._return = 0.0

    def frame(self) -> Any:
        return self._envs.render()[0]  # type: ignore[index]

    def close(self) -> None:
        self._envs.close()


def watch_text(match: ForeignMatch, steps: int | None) -> None:
    clear = "\x1b[H\x1b[2J" if sys.stdout.isatty() else ""
    for _ in range(steps or sys.maxsize):
        print(clear + match.frame(), flush=True)
        time.sleep(1 / match.fps)
        match.step()


def watch_pictures(match: ForeignMatch, title: str, steps: int | None) -> None:
    from ocean_envs.renderers.screen import KeyEvent
    from ocean_envs.renderers.window import Window

    with closing(Window(title, match.frame().shape[1::-1])) as window:
        due = time.monotonic()
        for _ in range(steps or sys.maxsize):
            window.paint(match.frame())
            due = max(due + 1 / match.fps, time.monotonic())
            while events := window.wait(due):
                if KeyEvent("escape", True) in events:
                    window.close()
            if window.closed:
                return
            match.step()

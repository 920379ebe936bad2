"""The live loop of ``play`` and ``watch``: keys in, steps on time, frames out."""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from ocean_envs.core.scene import Scene
from ocean_envs.renderers.screen import Event, Screen
from ocean_envs.renderers.terminal import Terminal
from ocean_envs.renderers.viewer import open_window

from . import cursor
from .keyboard import describe
from .match import Match

_MOST_FRAMES_A_SECOND = 60
_MOST_LAG = 0.1  # seconds that a slow frame may be made up for, by steps that are not drawn
_DEAF_SECONDS = 0.5  # after an ending, so that a key meant for the game does not skip the score
_LINGER_SECONDS = 0.6  # on the last frame of a watched episode


class Show:
    """:meth:`run` is the loop of a window or a terminal. A browser has its own, of these parts."""

    def __init__(self, match: Match) -> None:
        self._match = match
        self.steps = 0
        self._last_step = self._deaf_until = -math.inf
        self._due = 0.0
        self.greet()

    def greet(self) -> None:
        """Gets ready for the people who are in the match now."""
        match, keys = self._match, self._match.game.keys
        self._turns = bool(match.players) and keys is not None and keys.mode == "turns"
        pointing = bool(match.players) and keys is not None and keys.pointing
        self._cursor = cursor.Cursor(match.scene()) if pointing else None
        #: While there is a banner, the game stands still.
        self.banner = ""
        if match.players and not self._turns:
            self.banner = self._with_help(match.game.title, "press a key to start")

    def run(self, terminal: bool, steps: int | None) -> None:
        match = self._match
        title = match.game.title
        with closing(Terminal(title) if terminal else open_window(title, match.scene())) as screen:
            if match.players and isinstance(screen, Terminal) and not screen.has_keyboard:
                raise ValueError("to play in the terminal, input and output must both be one")
            screen.points = self._cursor is not None
            self._draw(screen)
            self._due = time.monotonic() + 1 / match.fps
            while not screen.closed and self.steps != steps:
                events = screen.wait(self.next_step())
                before = self._shown()
                for event in events:
                    screen.close() if event == ("escape", True) else self.handle(event)
                for _ in self.advance(steps):
                    pass
                if before != self._shown() or ("r", True) in events:
                    self._draw(screen)

    def _shown(self) -> tuple[object, ...]:
        return self.banner, self.steps, self._match.seat, self._cursor and self._cursor.cell

    def next_step(self) -> float:
        """When it is due, by ``time.monotonic``."""
        if self.banner:
            return math.inf
        if self._turns:
            interval = 1 / self._match.fps
            self._match.drop_illegal_moves()
            turns = [p.next_turn(self._last_step, interval) for p in self._match.acting_players]
            return min(turns, default=self._last_step + interval)
        return self._due

    def advance(self, steps: int | None = None) -> Iterator[None]:
        """Takes the steps that are due, up to ``steps`` in all, and yields after each."""
        match, now = self._match, time.monotonic()
        # A game faster than any screen takes several steps to a frame.
        horizon = now + max(0, 1 / _MOST_FRAMES_A_SECOND - 1 / match.fps)
        if self.next_step() > now:
            return
        self._due = max(self._due, now - min(_MOST_LAG, 4 / match.fps))
        while self.next_step() <= horizon and self.steps != steps:
            self.step()
            yield
            if match.over or self._turns or self._last_step > now + _MOST_LAG:
                break

    def step(self) -> None:
        self._match.step()
        self.steps += 1
        self._last_step = time.monotonic()
        self._due += 1 / self._match.fps
        if self._match.over:
            self._finish()

    def _finish(self) -> None:
        match, game = self._match, self._match.game
        if match.players:
            self._deaf_until = time.monotonic() + _DEAF_SECONDS
            scores = f"score {match.scores[-1]:,.6g}   best {max(match.scores):,.6g}"
            ending = "Time is up" if match.timed_out else "Episode over"
            self.banner = f"{ending}\n{scores}\npress a key to go on"
        elif (game.num_agents == 1 or game.takes_turns) and match.fps <= game.fps:
            self._due += _LINGER_SECONDS

    def handle(self, event: Event) -> None:
        match, name, now = self._match, event.name, time.monotonic()
        if not event.down:
            for player in match.players:
                player.release(name)
        elif name == "r":
            match.restart()
            self.resume()
        elif name == "n":
            if not match.players:
                match.seat = (match.seat + 1) % match.game.num_seats
        elif name in ("p", "h") and not self.banner:
            self.banner = self._with_help("Paused", "press a key to go on")
        elif name == "point":
            self._point(event)
        elif now >= self._deaf_until:
            if self.banner and match.over:
                match.step()
            elif name not in ("p", "h"):
                self._point(event)
                for player in match.acting_players:
                    player.press(name, now)
            if self.banner:
                self.resume()

    def _point(self, event: Event) -> None:
        if self._cursor and not self.banner and self._cursor.take(event):
            self._match.pick(*self._cursor.cell)

    def resume(self) -> None:
        self.banner, self._deaf_until = "", -math.inf
        self._due = time.monotonic() + 1 / self._match.fps

    def _controls(self) -> list[str]:
        players = self._match.players
        if len(players) == 1 or (players and self._match.game.takes_turns):
            return [cursor.HELP] * bool(self._cursor) + describe(players[0].controls)
        return [
            f"player {number} {phrase}"
            for number, player in enumerate(players, 1)
            for phrase in describe(player.controls)
        ]

    def _with_help(self, heading: str, prompt: str) -> str:
        controls = self._controls()
        width = max(map(len, controls), default=0)
        cells = [phrase.ljust(width) for phrase in controls]
        if len(cells) > 6:
            cells += [" " * width] * (len(cells) % 2)
            cells = ["  ".join(pair) for pair in zip(cells[::2], cells[1::2], strict=True)]
        return "\n".join([heading, *cells, *[""] * bool(cells), prompt])

    def scene(self) -> Scene:
        scene = self._match.scene()
        return self._cursor.drawn_on(scene) if self._cursor and not self.banner else scene

    def _draw(self, screen: Screen) -> None:
        match, scene = self._match, self.scene()
        controls = self._controls()
        phrases = [*(controls if len(controls) <= 4 else ["h: keys"]), "p: pause", "r: restart"]
        if not match.players and match.game.num_seats > 1:
            phrases.append("n: next")
        if scene.view is not None:
            phrases.append("+/-/z: zoom")
        footer = "   ".join(filter(None, [scene.footer, *phrases, "esc: quit"]))
        screen.show(replace(scene, banner=self.banner or scene.banner, footer=footer))

"""A terminal taken over for live play, and put back as it was."""

import os
import re
import shutil
import sys
import time
from contextlib import ExitStack

from ocean_envs.core.scene import Scene

from . import ansi
from .screen import KeyEvent, Screen

_ENTER = "\x1b[?1049h\x1b[?25l\x1b[?7l"  # the alternate screen, no cursor, no wrapping
_LEAVE = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l"
_KEY = re.compile(r"\x1b[\[O][0-9;]*(.)|(.)", re.DOTALL)
_ARROWS = {"A": "up", "B": "down", "C": "right", "D": "left"}
_NAMES = {
    "\x1b": "escape",
    " ": "space",
    "\t": "tab",
    "\n": "return",
    "\r": "return",
    "\x7f": "backspace",
    "\b": "backspace",
}
# A terminal reports no releases, so a key counts as down until it has stopped repeating.
_RELEASE_SECONDS = 0.07

if sys.platform == "win32":
    import msvcrt

    _WINDOWS_ARROWS = {"H": "\x1b[A", "P": "\x1b[B", "M": "\x1b[C", "K": "\x1b[D"}

    def _take_keyboard(undo: ExitStack) -> None:
        os.system("")  # turns escape codes on in the older Windows consoles

    def _typed() -> str:
        text = ""
        while msvcrt.kbhit():
            char = msvcrt.getwch()
            text += _WINDOWS_ARROWS.get(msvcrt.getwch(), "") if char in "\0\xe0" else char
        return text

else:
    import select
    import termios
    import tty

    def _take_keyboard(undo: ExitStack) -> None:
        settings = termios.tcgetattr(sys.stdin)
        undo.callback(termios.tcsetattr, sys.stdin, termios.TCSAFLUSH, settings)
        tty.setcbreak(sys.stdin)

    def _typed() -> str:
        if not select.select([sys.stdin], [], [], 0)[0]:
            return ""
        # Nothing to read from a readable terminal means that it has gone, which is to quit.
        return os.read(sys.stdin.fileno(), 4096).decode(errors="ignore") or "\x1b"


class Terminal(Screen):
    """Redraws in place on a terminal. Into a pipe or a file it writes one frame after another."""

    def __init__(self, title: str) -> None:
        super().__init__(title)
        self._live = sys.stdout.isatty()
        self.has_keyboard = self._live and sys.stdin.isatty()
        self._lines: list[str] = []
        self._shape = shutil.get_terminal_size()
        self._last_seen: dict[str, float] = {}
        self._undo = ExitStack()
        if self.has_keyboard:
            _take_keyboard(self._undo)
        if self._live:
            self._undo.callback(_write, _LEAVE)
            _write(_ENTER)

    def close(self) -> None:
        self.closed = True
        self._undo.close()

    def _size(self) -> tuple[int, int]:
        return self._shape.columns, 2 * self._shape.lines

    def _draw(self, scene: Scene) -> None:
        lines = ansi.draw(scene, self.title, self._shape, self.zoom).split("\n")
        if not self._live:
            _write("\n".join(lines) + "\n\n")
            return
        text = "" if len(lines) == len(self._lines) else "\x1b[2J"
        for row, line in enumerate(lines):
            if len(lines) != len(self._lines) or line != self._lines[row]:
                text += f"\x1b[{row + 1}H\x1b[2K{line}"
        self._lines = lines
        _write(text)

    def _poll(self) -> list[KeyEvent]:
        if (shape := shutil.get_terminal_size()) != self._shape:
            self._shape, self._lines, self._stale = shape, [], True
        now = time.monotonic()
        names = key_names(_typed()) if self.has_keyboard else []
        events = [KeyEvent(name, True) for name in names if name not in self._last_seen]
        self._last_seen.update(dict.fromkeys(names, now))
        for name, seen in list(self._last_seen.items()):
            if now - seen > _RELEASE_SECONDS:
                del self._last_seen[name]
                events.append(KeyEvent(name, False))
        return events


def key_names(typed: str) -> list[str]:
    """The keys in what a terminal sent, less the function keys, which have no names here."""
    keys = _KEY.findall(typed)
    names = [_ARROWS.get(code) or _NAMES.get(char, char.lower()) for code, char in keys]
    return [name for name in names if name]


def _write(text: str) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    sys.stdout.write(text.encode(encoding, "replace").decode(encoding))
    sys.stdout.flush()

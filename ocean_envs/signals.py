"""Lets a run finish its update and save before a signal ends it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import NoReturn

_NAMES = ("SIGINT", "SIGTERM", "SIGHUP")


class Stop(threading.Event):
    """Set by the first signal. A second one raises at once, unless ``saving`` is true."""

    number: int = signal.SIGINT
    saving = False

    def note(self, number: int, _: object) -> None:
        if self.is_set() and not self.saving:
            self.leave()
        self.number = number
        self.set()

    def leave(self) -> NoReturn:
        raise KeyboardInterrupt if self.number == signal.SIGINT else SystemExit(128 + self.number)


@contextmanager
def deferred_signals() -> Iterator[Stop]:
    """Ctrl-C, SIGTERM and a closed terminal only set the event, and are raised at the end."""
    stop = Stop()
    with ExitStack() as stack:
        for name in _NAMES if threading.current_thread() is threading.main_thread() else ():
            number = getattr(signal, name, None)
            under_nohup = name == "SIGHUP" and number and signal.getsignal(number) == signal.SIG_IGN
            if number and not under_nohup:
                earlier = signal.signal(number, stop.note)
                stack.callback(signal.signal, number, earlier or signal.SIG_DFL)
        yield stop
    if stop.is_set():
        stop.leave()

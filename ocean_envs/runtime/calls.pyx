"""Keeps the calls to one environment in order, and to one thread at a time.

It is compiled because Python can raise Ctrl-C between taking a lock and entering the `try` that
gives it back. Compiled code is not interrupted.
"""

cimport cython

import functools
import os
import threading
import weakref

from gymnasium.error import AlreadyPendingCallError, ClosedEnvironmentError, ResetNeeded

# Where an environment is in its life.
NEW, READY, IN_FLIGHT, CLOSED = range(4)


@cython.final
cdef class Calls:
    def __init__(self):
        self.phase, self.lock = NEW, threading.RLock()
        everyone.add(self)

    def expect(self, call, *phases):
        """Refuses `call` in any other phase."""
        if self.phase in phases:
            return
        if self.phase == CLOSED:
            raise ClosedEnvironmentError(
                f"cannot use {call}: the environment is closed. reset opens it again"
            )
        if self.phase == NEW:
            raise ResetNeeded(f"call reset before {call}")
        raise AlreadyPendingCallError(f"call step_wait before {call}: a step is running", "step")

    def alone(self, call, *phases, lending=None):
        """For `with`: like `expect`, and refuses other threads. `as` receives `lending`.

        Between steps, the state is then in its structs.
        """
        return Turn(self, call, phases, lending)

    cdef take_lock(self, call):
        if not self.lock.acquire(False):
            raise RuntimeError(f"cannot use {call}: another thread is using this environment")


@cython.final
cdef class Turn:
    cdef Calls calls
    cdef object call, phases, lending

    def __init__(self, Calls calls not None, call, phases, lending):
        self.calls, self.call, self.phases, self.lending = calls, call, phases, lending

    def __enter__(self):
        self.calls.take_lock(self.call)
        try:
            self.calls.expect(self.call, *self.phases)
            if self.calls.use_structs is not None and self.calls.phase != IN_FLIGHT:
                self.calls.use_structs()
        except BaseException:
            self.calls.lock.release()
            raise
        return self.lending

    def __exit__(self, *error):
        self.calls.lock.release()


def exclusive(method):
    """For an adapter's method: refuses other threads until its results have been gathered."""
    name = method.__name__

    @functools.wraps(method)
    def guarded(*args, **kwargs):
        cdef Calls calls = <Calls?> args[0]._simulation.calls
        calls.take_lock(name)
        try:
            return method(*args, **kwargs)
        finally:
            calls.lock.release()

    return guarded


everyone = weakref.WeakSet()


def abandon_calls():
    """A child has none of its parent's other threads, so their calls stay half done."""
    cdef Calls calls
    for calls in everyone:
        if calls.lock.acquire(False):
            calls.lock.release()
            continue
        calls.lock = threading.RLock()
        if calls.phase != CLOSED:
            calls.phase = NEW


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=abandon_calls)

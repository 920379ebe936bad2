"""Reaches the wrappers that ``gym.make`` puts around an environment, for its snapshots.

They hold the time limit, their own count of steps, and whether there has been a reset. Gymnasium
gives an environment no link to them, and ``make_vec`` refuses an id that is registered with a
wrapper of ours. So the garbage collector is asked for them, once.
"""

from __future__ import annotations

import gc
import inspect
import weakref
from typing import Any

import gymnasium
from gymnasium.wrappers import OrderEnforcing, PassiveEnvChecker, TimeLimit

_KINDS = (PassiveEnvChecker, OrderEnforcing, TimeLimit)
_found: weakref.WeakKeyDictionary[Any, weakref.WeakSet[Any]] = weakref.WeakKeyDictionary()


def asked_limit() -> int:
    """While ``gym.make`` builds an environment: the limit that its caller gave, or else -1.

    It hands that to its wrapper alone, and rules with a limit of their own would end sooner.
    """
    frame = inspect.currentframe()
    while frame and frame.f_code is not gymnasium.make.__code__:
        frame = frame.f_back
    given = frame.f_locals if frame else {}
    steps = given.get("max_episode_steps") or getattr(given.get("id"), "max_episode_steps", None)
    return steps if type(steps) is int else -1


def set_time_limit(env: Any, steps: int) -> None:
    for wrapper in _around(env):
        if type(wrapper) is TimeLimit:
            wrapper._max_episode_steps = steps


def time_limit(env: Any) -> int | None:
    """The wrappers' limit, -1 if they have none, and ``None`` if there are no wrappers."""
    wrappers = _around(env)
    limits = [each._max_episode_steps for each in wrappers if type(each) is TimeLimit]
    return min(limits, default=-1) if wrappers else None


def resume(env: Any, steps: int) -> None:
    """Leaves the wrappers as a reset and ``steps`` steps would have."""
    for wrapper in _around(env):
        if type(wrapper) is TimeLimit:
            vars(wrapper).update(_elapsed_steps=steps)
        elif type(wrapper) is OrderEnforcing:
            wrapper._has_reset = True
        elif not wrapper.checked_reset:  # it would compare the first step with the reset
            wrapper.checked_step = wrapper.checked_data_reuse = True


def skip_step_check(env: Any) -> None:
    for wrapper in _around(env):
        if type(wrapper) is PassiveEnvChecker:
            wrapper.checked_step = wrapper.checked_data_reuse = True


def _around(env: Any) -> list[Any]:
    if env not in _found:
        _found[env] = weakref.WeakSet()
        _search(type(env))
        if not _found[env] and env.spec is not None and gc.get_freeze_count():
            # gym.make made it, and gc.freeze hides its wrappers. Garbage must not freeze with them.
            gc.collect()
            gc.unfreeze()
            try:
                _search(type(env))
            finally:
                gc.freeze()
    return list(_found[env])


def _search(kind: type) -> None:
    # An instance refers to its class. One search serves all the environments that exist.
    for wrapper in gc.get_referrers(*_KINDS):
        inner = wrapper
        while type(inner) in _KINDS:
            inner = getattr(inner, "env", None)
        if inner is not wrapper and type(inner) is kind:
            _found.setdefault(inner, weakref.WeakSet()).add(wrapper)

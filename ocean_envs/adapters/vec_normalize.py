"""Has Stable-Baselines3's ``VecNormalize`` declare floats when it wraps one of Ocean's games.

It turns a ``Box`` of integers into floats but keeps the space, so PPO stores them as integers and
learns little. Under ``make_vec_env`` or SuperSuit no code of ours runs between the two, and with
``SubprocVecEnv`` none runs in that process. So its constructor is extended, once it is imported.
"""

from __future__ import annotations

import functools
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from typing import Any

import gymnasium

_MODULE = "stable_baselines3.common.vec_env.vec_normalize"


def extend_when_imported() -> None:
    if _MODULE in sys.modules:
        _extend(sys.modules[_MODULE])
    else:
        sys.meta_path.insert(0, _Watcher())


class _Watcher:
    _searching = False

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name != _MODULE or self._searching:
            return None
        self._searching = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._searching = False
        if spec is not None:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                execute(module)
                if module.__name__ == _MODULE:  # one loader may serve many modules
                    _extend(module)

            spec.loader.exec_module = exec_module
        return spec


def _extend(module: Any) -> None:
    construct = module.VecNormalize.__init__

    @functools.wraps(construct)
    def __init__(self: Any, *args: Any, **kwargs: Any) -> None:
        construct(self, *args, **kwargs)
        if self.norm_obs and _plays_ocean(self.unwrapped):
            from ocean_envs.adapters.sb3 import in_floats

            self.observation_space = in_floats(self.observation_space)

    module.VecNormalize.__init__ = __init__


def _plays_ocean(envs: Any) -> bool:
    """SuperSuit's batches are no ``VecEnv`` and hide their environments, but for the metadata."""
    name = getattr(envs, "metadata", {}).get("name", "")
    if spec := gymnasium.registry.get(name):
        return str(spec.entry_point).startswith("ocean_envs.")
    return hasattr(envs, "has_attr") and envs.has_attr("copy_worlds")

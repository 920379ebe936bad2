"""Keeps the module paths of earlier releases importable, for users' programs and pickles."""

from __future__ import annotations

import importlib
import sys
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

#: Each old module of ``core``, and the modules of ``runtime`` that hold its names now.
MOVED = {
    "actions": ["actions"],
    "by_name": ["engine"],
    "crew": ["threads"],
    "faults": ["faults"],
    "freshness": ["freshness"],
    "simulation": ["simulation", "registration", "seeds"],
    "snapshot": ["snapshot"],
}
_RENAMED = {"crew": {"Crew": "ThreadPool"}}


class _Forwarder(MetaPathFinder, Loader):
    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, old = name.rpartition(".")
        return ModuleSpec(name, self) if package == "ocean_envs.core" and old in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        old, names = module.__name__.rpartition(".")[2], vars(module)
        for new in MOVED[old]:
            found = vars(importlib.import_module(f"ocean_envs.runtime.{new}"))
            names |= {name: value for name, value in found.items() if not name.startswith("__")}
        names |= {before: names[now] for before, now in _RENAMED.get(old, {}).items()}


def forward_old_paths() -> None:
    sys.meta_path.insert(0, _Forwarder())  # first, to pass over a binary from an earlier build

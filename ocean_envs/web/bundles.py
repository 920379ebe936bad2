"""Finds the code that a page runs: the part of Ocean that all share, and each game's own."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .pages import Page
from .wasm import SHARED, Module

#: What a page runs of Ocean, besides the modules at its top. It trains nothing.
_PARTS = "adapters core evaluation play policies renderers runtime"
_GAMES = "ocean_envs.games"


class Bundle(NamedTuple):
    """The content of one archive. Files are by their paths in site-packages."""

    name: str
    python: dict[str, Path]
    modules: frozenset[Module]
    verbatim: dict[str, Path]


def shared() -> Bundle:
    parts = [f"ocean_envs.{part}" for part in _PARTS.split()]
    python = _files("ocean_envs", "*.py") | _files("ocean_envs.web", "__init__.py")
    python |= _files("ocean_envs.web", "driver/*.py")
    python |= _files(_GAMES, "**/__init__.py") | _files(_GAMES, "*/ids.py")  # to register them
    for part in parts:
        python |= _files(part, "**/*.py")
    return Bundle("ocean", python, frozenset({SHARED}.union(*map(_modules, parts))), {})


def of_game(page: Page) -> list[Bundle]:
    """One for each of Ocean's games and each other package that its classes come from."""
    game = page.entry.load()
    modules = {each.__module__ for each in (*game.__mro__, *game.rules.__mro__)}
    homes = {_home(module) for module in (*modules, *imports(page))} - {""}
    return [
        Bundle(home.rpartition(".")[2], _files(home, "**/*.py"), frozenset(_modules(home)), {})
        for home in sorted(homes)
    ]


def included(paths: Sequence[str], pages: Sequence[Page]) -> Bundle:
    """Further files of users' games, in the same place beside the code as they have here."""
    homes = {_home(module) for page in pages for module in imports(page)}
    roots = sorted({_folder(home).parent for home in homes if home and "." not in home})
    files = {}
    for given in paths:
        path = Path(given).expanduser().resolve()
        if not path.exists():
            raise FileNotFoundError(f"there is no file {given!r} to include")
        if not (root := next(filter(path.is_relative_to, reversed(roots)), None)):
            raise ValueError(f"{given!r} is not in or beside the code of a game of your own")
        for each in filter(Path.is_file, (path, *path.rglob("*"))):
            if not any(
                part.startswith((".", "__pycache__")) for part in each.relative_to(path).parts
            ):
                files[each.relative_to(root).as_posix()] = each
    return Bundle("included", {}, frozenset(), files)


def imports(page: Page) -> list[str]:
    """The modules, other than Ocean's, that define the game and register it."""
    modules = dict.fromkeys([page.module, page.entry.source.partition(":")[0]])
    return [name for name in modules if name and name.partition(".")[0] != "ocean_envs"]


def _home(module: str) -> str:
    top = module.partition(".")[0]
    if module.startswith(f"{_GAMES}."):
        return ".".join(module.split(".")[:3])
    return "" if top == "ocean_envs" or top in sys.stdlib_module_names else top


def _folder(package: str) -> Path:
    """Or the file of a module that is no package."""
    module = importlib.import_module(package)
    return Path(next(iter(getattr(module, "__path__", [module.__file__])))).resolve()


def _files(package: str, pattern: str) -> dict[str, Path]:
    folder, prefix = _folder(package), Path(*package.split("."))
    if folder.is_file():
        return {folder.name: folder} if folder.match(pattern.removeprefix("**/")) else {}
    return {(prefix / path.relative_to(folder)).as_posix(): path for path in folder.glob(pattern)}


def _modules(package: str) -> set[Module]:
    top = _folder(package.partition(".")[0])
    sources = _files(package, "**/*.pyx").items()
    return {
        Module(name.removesuffix(".pyx").replace("/", "."), path, top) for name, path in sources
    }

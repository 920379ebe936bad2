"""Finds the code that a page runs: the part of Ocean that all share, and each game's own."""

import importlib
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from ocean_envs.onefile.batch_source import translated
from ocean_envs.onefile.cache import module_name

from .archives import Files
from .pages import Page, match_of
from .wasm import SHARED, Module, from_text

#: What a page runs of Ocean, besides the modules at its top. It trains nothing.
_PARTS = "adapters core evaluation onefile play policies renderers runtime"
_GAMES = "ocean_envs.games"
_REGISTERS = "_ocean_file"
_REGISTER = """
import pathlib, ocean_envs
ocean_envs.register_file(pathlib.Path(__file__).with_name({!r}), id={!r}, text={!r})
"""


class Bundle(NamedTuple):
    """The content of one archive. Files are by their paths in site-packages."""

    name: str
    python: Files
    modules: frozenset[Module]
    verbatim: Files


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
    classes = () if game.game_file else (*game.__mro__, *game.rules.__mro__)
    modules = {page.module, _defining_module(page), *(each.__module__ for each in classes)}
    found = [
        Bundle(home.rpartition(".")[2], _files(home, "**/*.py"), frozenset(_modules(home)), {})
        for home in sorted(set(map(_home, modules)) - {""})
    ]
    return [*found, _of_one_file(page, game)] if game.game_file else found


def _of_one_file(page: Page, game: Any) -> Bundle:
    """Its text, which the page edits, and rules compiled for the spaces that it starts with."""
    file, ours = game.game_file, _defining_module(page).startswith("ocean_envs.")
    with closing(match_of(page)) as match:
        shapes = {game.example().shape, match.game.shape}  # type: ignore[attr-defined]
    sources = [translated(file, shape, checks=not ours) for shape in shapes]
    names = [f"{game.package}.{module_name(source)}".lstrip(".") for source in sources]
    modules = frozenset(map(from_text, names, (source.text for source in sources)))
    if page.entry.file:
        code = _REGISTER.format(file.path.name, page.entry.id, file.text)
        return Bundle("rules", {f"{_REGISTERS}.py": code.encode()}, modules, {})
    place = Path(*game.package.split("."), file.path.name).as_posix()
    return Bundle("rules", {}, modules, {place: file.path})  # a source is imported before bytecode


def included(paths: Sequence[str], pages: Sequence[Page]) -> Bundle:
    """Further files of users' games, in the same place beside the code as they have here."""
    homes = {_home(module) for page in pages for module in (page.module, _defining_module(page))}
    code = [_folder(home) for home in homes if home and "." not in home]
    roots = sorted(
        {path.resolve().parent for path in (*code, *(p.entry.file for p in pages)) if path}
    )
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
    modules = dict.fromkeys([page.module, _defining_module(page) or _REGISTERS])
    return [name for name in modules if name and name.partition(".")[0] != "ocean_envs"]


def _defining_module(page: Page) -> str:
    return "" if page.entry.file else page.entry.source.partition(":")[0]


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

"""From a file's path to its entry in the registry, and from an entry to its ``Game``."""

from __future__ import annotations

import dataclasses
import importlib.util
import os
import re
import types
from pathlib import Path
from typing import Any

from ocean_envs.build import _switch
from ocean_envs.onefile import cache
from ocean_envs.onefile.batch_source import translated
from ocean_envs.onefile.file import GameFile, digest_of
from ocean_envs.onefile.game import game_of
from ocean_envs.onefile.mistakes import RulesError

_files: dict[tuple[str, Path], GameFile] = {}
_games: dict[Any, Any] = {}


def source_of(
    path: str | os.PathLike[str], text: str | None, compiled: bool, checks: bool | None
) -> str:
    """Runs a file that the user names, and gives what a ``Registration`` keeps of it."""
    path = Path(os.path.abspath(os.path.expanduser(path)))
    text = _read(path) if text is None else re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
    checks = _switch("OCEAN_BOUNDS_CHECK", default=True) if checks is None else checks
    compiled = compiled and _switch("OCEAN_COMPILE", default=True)
    form = "python" if not compiled else "checked" if checks else "unchecked"
    source = f"file:{digest_of(text)}:{form}:{path}"
    with cache.LOCK:
        # It runs again even if its text is the same, since what it imports or reads may not be.
        file = GameFile(path, text)
        game = _game(file, form)
        example = game.example()
        if compiled:
            translated(file, example.shape, checks)
        _files[file.digest, path], _games[source] = file, game
    cache.keep(text)
    return source


def load(id: str, source: str) -> Any:
    """The ``Game`` for a result of :func:`source_of`. The file at its path is never opened."""
    _, digest, form, name = source.split(":", 3)
    with cache.LOCK:
        if source not in _games:
            if (key := (digest, Path(name))) not in _files:
                if (text := cache.recall(digest)) is None:
                    raise RulesError(
                        f"{id} is the game of a file that you have not registered here, in the "
                        f"version that it had. If you trust {name}, pass it to "
                        "ocean_envs.register_file first"
                    )
                _files[key] = GameFile(Path(name), text)
            _games[source] = _game(_files[key], form)
        return _games[source]


def in_package(module: types.ModuleType, name: str) -> Any:
    """The ``Game`` of an imported module, whose package's build has mostly compiled it."""
    with cache.LOCK:
        if module not in _games:
            path = Path(str(module.__file__))
            file = GameFile(path, _read(path), module)
            checks = _switch("OCEAN_BOUNDS_CHECK", default=True)
            compiled = _switch("OCEAN_COMPILE", default=True)
            _games[module] = game_of(file, name, compiled, checks, module.__package__ or "")
        return _games[module]


def python_twin(game: Any) -> str:
    """The source for the same file as Python."""
    file = game.game_file
    _files[file.digest, file.path] = file
    _games[source := f"file:{file.digest}:python:{file.path}"] = _game(file, "python")
    return source


def sources_of(game: Any, checks: bool, argument_sets: Any = ({},)) -> dict[str, str]:
    """For a build: the Cython of a game with each of these arguments, by its module's name."""
    shapes = (game.example(**arguments).shape for arguments in argument_sets)
    sources = [translated(game.game_file, shape, checks) for shape in shapes]
    return {cache.module_name(source): source.text for source in sources}


def sources_of_module(module: types.ModuleType, checks: bool) -> dict[str, str]:
    """The same for a module in a package, with the arguments of each id in an ``ids.py``."""
    game, family = in_package(module, "Game"), f"{module.__package__}.ids"
    ids = importlib.import_module(family).IDS if importlib.util.find_spec(family) else {}
    own = {field.name for field in dataclasses.fields(game.config_class)}
    given = [{name: each[name] for name in each.keys() & own} for each in ids.values()]
    return sources_of(game, checks, [{}, *given])


def default_id(game: Any, variant: str = "") -> str:
    """``road/Road-v0`` for ``road.py``, or its ``ID``. A ``variant`` goes into the namespace."""
    file = game.game_file
    stem = re.sub(r"[^\w-]+", "_", file.path.stem)
    id = file.names.get("ID", f"{stem}/{_title(file.path)}-v0")
    if not isinstance(id, str):
        raise RulesError(f"{file.path.name}: ID must be text, such as 'mine/Road-v0'")
    space, _, name = id.rpartition("/")
    return f"{space or stem}-{variant}/{name}" if variant else id


def _game(file: GameFile, form: str) -> Any:
    return game_of(file, _title(file.path), form != "python", form != "unchecked")


def _title(path: Path) -> str:
    return "".join(x[0].upper() + x[1:] for x in re.findall(r"[^\W_]+", path.stem)) or "Game"


def _read(path: Path) -> str:
    """As Python reads a source, whatever its encoding and its line ends."""
    if not path.is_file():
        raise FileNotFoundError(f"there is no file {str(path)!r}")
    data = path.read_bytes()
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        data = data.decode("utf-16").encode()
    try:
        return importlib.util.decode_source(data)
    except (UnicodeError, SyntaxError):
        raise RulesError(f"{path.name} is not text in UTF-8: save it so") from None

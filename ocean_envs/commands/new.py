"""``ocean new``"""

import argparse
import importlib.metadata
import importlib.util
import json
import keyword
import os
import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from string import Template

from ocean_envs.commands.forking import forked_file, forked_files
from ocean_envs.files import as_typed, write_whole
from ocean_envs.registry import Registration, find, is_game_file, short_names

_TEMPLATES = Path(__file__).parent / "new-game"
_PACKAGE = {
    "README.md.in": "README.md",
    "gitignore.in": ".gitignore",
    "pyproject.toml.in": "pyproject.toml",
    "setup.py.in": "setup.py",
    "__init__.py.in": "src/$name/__init__.py",
}
_COIN_RACE = {
    "env.py.in": "src/$name/env.py",
    "rules.pyx.in": "src/$name/rules.pyx",
    "test_game.py.in": "tests/test_game.py",
}
_FORK = {"test_fork.py.in": "tests/test_game.py"}
_SHIPPED = (".json", ".pxd", ".pxi", ".pyx")
_TOOLS = '"setuptools>=77" "Cython>=3.1" pytest'
_LONGEST_NAME = 30
# What the build, the tests or Cython's own declarations would take for theirs.
_RESERVED = {
    *("build", "conftest", "dist", "ocean", "setup", "src", "test_game", "tests"),
    *("cpython", "cython", "libc", "libcpp", "pip", "pytest", "setuptools"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", help="of the game, and of its new folder or file: mygame")
    parser.add_argument("--file", action="store_true", help="write NAME.py, and no package")
    parser.add_argument(
        "--from",
        dest="original",
        metavar="GAME",
        help="start from a copy of this game: its rules, bot, art and training settings",
    )


def run(args: argparse.Namespace) -> int:
    if args.file or is_game_file(args.name):
        return _new_file(Path(args.name.removesuffix(".py") + ".py"), args.original)
    _refuse_existing(folder := Path(args.name))
    words = _words(folder.name)
    files = _coin_race(words) if args.original is None else _fork(find(args.original), words)
    folder.mkdir(parents=True)
    try:
        for name, data in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)
    except BaseException:
        shutil.rmtree(folder)
        raise
    print(f"Made {words['id']} in {folder}. To build, test and play it:\n")
    print("\n".join(f"    {line}" for line in _next_steps(folder, words["short"])))
    print("\nWithout --no-build-isolation, the build could not see Ocean. README.md says more.")
    return 0


def _refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise FileExistsError(f"{path} already exists. Choose another name, or remove it first.")


def _new_file(path: Path, original: str | None) -> int:
    _refuse_existing(path)
    _words(path.stem)  # in the working folder, a file could hide a module of the same name
    entry = None if original is None else find(original)
    text = forked_file(entry) if entry else (_TEMPLATES / "game.py.in").read_text("utf-8")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, text)
    tuned = f" --settings {entry.listed_name}" if entry and entry.id.startswith("Ocean/") else ""
    print(f"Wrote {path}. Edit it, and run it with no build:\n")
    for command, flags in (("play", ""), ("check", ""), ("train", tuned)):
        print(f"    ocean {command} {as_typed(path)}{flags}")
    return 0


def _coin_race(words: dict[str, str]) -> dict[str, bytes]:
    return _filled(
        _PACKAGE | _COIN_RACE,
        **words,
        origin="a race for a coin",
        source=f"env:{words['title']}",
        options="max_episode_steps=200",
        shipped=_patterns(_SHIPPED),
    )


def _fork(original: Registration, words: dict[str, str]) -> dict[str, bytes]:
    copied = forked_files(original, words)
    kinds = {Path(name).suffix or Path(name).name for name in copied} - {".py"}
    module, _, game = original.source.partition(":")
    return {f"src/{words['name']}/{name}": data for name, data in copied.items()} | _filled(
        _PACKAGE | _FORK,
        **words,
        origin=f"a copy of `{original.id}`",
        source=f"{module.rpartition('.')[2]}:{game}",
        options=_options(original),
        shipped=_patterns({*_SHIPPED, *kinds}),
    )


def _options(original: Registration) -> str:
    limit = f"max_episode_steps={original.max_episode_steps}"
    return f"{limit}, defaults={dict(original.defaults)}" if original.defaults else limit


def _filled(templates: dict[str, str], **words: object) -> dict[str, bytes]:
    def fill(text: str) -> str:
        return Template(text).substitute(words)

    return {
        fill(target): fill((_TEMPLATES / template).read_text("utf-8")).encode()
        for template, target in templates.items()
    }


def _patterns(endings: Iterable[str]) -> str:
    return json.dumps([f"*{ending}" for ending in sorted(endings)])


def _words(name: str) -> dict[str, str]:
    """What the templates call the game, or an exception that says why ``name`` will not do."""
    if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or len(name) > _LONGEST_NAME:
        raise ValueError(
            f"{name!r} cannot name a package. Use up to {_LONGEST_NAME} small letters and digits, "
            "starting with a letter, and with one underscore between words: my_game"
        )
    title = "".join(word.capitalize() for word in name.split("_"))
    if owner := _owner(name, title):
        raise ValueError(f"the name {name!r} is taken by {owner}. Choose another.")
    id = f"{name}/{title}-v0"
    return {"name": name, "title": title, "id": id, "short": title.lower(), "tools": _TOOLS}


def _owner(name: str, title: str) -> str | None:
    if entry := short_names().get(title.lower()):
        return f"the game {entry.id}"
    if keyword.iskeyword(name) or keyword.iskeyword(title) or name in sys.stdlib_module_names:
        return "Python"
    if name in _RESERVED or title in ("Arguments", "Rules"):
        return "the build"
    spec = importlib.util.find_spec(name)
    if spec is not None and spec.origin is not None:  # a bare folder has none, and gives way
        return f"the module {spec.origin}"
    if any(importlib.metadata.distributions(name=name)):
        return "an installed package, which this one would replace"
    return None


def _next_steps(folder: Path, short_name: str) -> list[str]:
    """Commands that act on the environment that is running, whether or not it is activated."""
    found = shutil.which("python")
    active = found is not None and Path(found).parent == Path(sys.executable).parent
    python = "python" if active else as_typed(sys.executable)
    install = f"{python} -m pip install"
    if importlib.util.find_spec("pip") is None and shutil.which("uv"):
        install = f"uv pip install --python {as_typed(sys.executable)}"
    return [
        f"cd {as_typed(folder)}",
        f"{install} {_TOOLS}",
        f"{install} --no-build-isolation --editable .",
        f"{python} -m pytest",
        f"{'ocean' if active else f'{python} -m ocean_envs'} play {short_name}",
    ]

"""The files of a registered game, as they must read in a package of their own."""

import importlib
import re
from pathlib import Path, PurePosixPath

from ocean_envs.registry import Registration, family_of

_CODE = (".py", ".pyi", ".pyx", ".pxd", ".pxi")
_BINARIES = (".so", ".pyd")


def forked_file(original: Registration) -> str:
    """A game in one file, with its id's time limit. It takes its id and title from its new name."""
    if (file := original.load().game_file) is None:
        raise ValueError(f"{original.id} is not a game in one file: leave --file out")
    if original.defaults:
        given = ", ".join(f"{name}={value!r}" for name, value in original.defaults)
        raise ValueError(f"{original.id} sets {given}, which takes a package: leave --file out")
    text = re.sub(r"""(?m)^(ID|title) = (["']).*\2\n""", "", file.text)
    if file.names.get("max_episode_steps", -1) not in (None, original.max_episode_steps):
        text += f"\n\nmax_episode_steps = {original.max_episode_steps}\n"
    return text


def forked_files(original: Registration, words: dict[str, str]) -> dict[str, bytes]:
    """The game's folder by path within it, less the ``__init__.py`` that would register it."""
    if original.file:
        raise ValueError(f"{original.file.name} is a game in one file: add --file")
    game = original.load()
    module = original.source.partition(":")[0]
    package = module.rpartition(".")[0]
    titles = (f'title = "{game.title}"', f'title = "{words["title"]}"')
    try:
        folder = _folder(package, module, module if game.game_file else game.rules.__module__)
        if not (game.game_file or any(folder.rglob("*.pyx"))) and _has_binaries(folder):
            raise ValueError(f"{folder} holds compiled rules, but not their .pyx source")
        files = {}
        for path in _sources(folder):
            name, data = path.as_posix(), (folder / path).read_bytes()
            if original.family and _for_other_ids(path, original):
                continue
            if path.suffix in _CODE:
                _check_imports(data.decode(), path, package, folder)
                code = _renamed(data.decode(), package, words["name"])
                data = code.replace(*titles).encode()
            elif path.match("settings/*.json"):
                name, data = _settings(path, data, original, words, folder)
            files[name] = data
    except ValueError as error:
        raise ValueError(f"{original.id} cannot be forked: {error}") from None
    return files


def _for_other_ids(path: PurePosixPath, original: Registration) -> bool:
    """A fork has one id, so of a family's settings it leaves those of the others."""
    if path.match("settings/*.json"):
        others = {each.name for each in family_of(original)} - {original.name, original.family}
        return path.stem in others
    return str(path) == "ids.py"


def _folder(package: str, module: str, rules_module: str) -> Path:
    init = importlib.import_module(package).__file__ if package else None
    if init is None:
        raise ValueError(f"{module} is not in a package, so it has no folder of its own")
    if not rules_module.startswith(f"{package}."):
        raise ValueError(f"its rules are in {rules_module}, outside its package {package}")
    return Path(init).parent


def _has_binaries(folder: Path) -> bool:
    return any(path.suffix in _BINARIES for path in folder.rglob("*"))


def _sources(folder: Path) -> list[PurePosixPath]:
    sources = []
    for path in sorted(folder.rglob("*")):
        inner = PurePosixPath(*path.relative_to(folder).parts)
        hidden = any(part.startswith(".") or part == "__pycache__" for part in inner.parts)
        if path.is_file() and not hidden and str(inner) != "__init__.py":
            sources.append(inner)
    return [path for path in sources if path.suffix not in _BINARIES]


def _check_imports(code: str, path: PurePosixPath, package: str, folder: Path) -> None:
    """Refuses the imports that would find nothing in the fork."""
    ours, depth = re.escape(package), len(path.parts)
    if found := re.search(rf"^ *from \.{{{depth + 1}}}.*", code, re.MULTILINE):
        raise ValueError(f"{path} imports from outside its folder: {found[0].strip()}")
    if "." not in package and (found := re.search(rf"^ *c?import {ours}\b.*", code, re.MULTILINE)):
        raise ValueError(f"{path} must use `from {package} import`, not `{found[0].strip()}`")
    from_the_top = rf"^ *from (?:{ours}|\.{{{depth}}}) c?import (\([^)]*|.*)"
    for names in re.findall(from_the_top, re.sub("#.*", "", code), re.MULTILINE):
        for name in re.findall(r"(?:^\(?|,)\s*(\w+)", names):
            if name != "ID" and not (folder / name).is_dir() and not any(folder.glob(f"{name}.p*")):
                raise ValueError(f"{path} takes {name} from __init__.py, which a fork writes anew")


def _renamed(code: str, package: str, name: str) -> str:
    code = code.replace(f'include "{package.replace(".", "/")}/', f'include "{name}/')
    if "." in package:
        return re.sub(rf"\b{re.escape(package)}\b", name, code)
    # A single word, such as catcher, may also be a variable or plain English.
    return re.sub(rf"^( *from ){package}\b(?=\S* c?import)", rf"\g<1>{name}", code, flags=re.M)


def _settings(
    path: PurePosixPath, data: bytes, original: Registration, words: dict[str, str], folder: Path
) -> tuple[str, bytes]:
    """Settings are found by the game's short name, as ``pong.json`` or ``pong-pixels.json``."""
    old, new = re.escape(original.listed_name), words["short"]
    text = data.decode()
    for each in family_of(original):
        text = text.replace(each.id, words["id"])
    if original.family not in ("", original.name) and any(
        folder.glob(f"settings/{original.name}.json")
    ):
        if path.stem == original.name:
            path = path.with_stem(new)
        new += "-common"
    text = re.sub(rf"""(extends["']?\s*:\s*["']){old}(?=["'-])""", rf"\g<1>{new}", text)
    return path.with_name(re.sub(rf"^{old}(?=[.-])", new, path.name)).as_posix(), text.encode()

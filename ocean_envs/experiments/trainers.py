"""A trainer and the user's code in it as a value, which a worker on any machine can run."""

import hashlib
import inspect
import os
import sys
import tempfile
import traceback
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from modulefinder import ModuleFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from ocean_envs.core.config import suggest
from ocean_envs.training.settings.classes import BASES

from . import hosting

MODULE = "ocean_trainer"  # not __main__, so that a script's own command line does not run


@dataclass(frozen=True)
class Trainer:
    """With no ``path``, it is ``ocean train``."""

    path: str | None = None
    #: Its file or its classes' files, and the user's modules that they import, by relative path.
    files: dict[str, bytes] = field(default_factory=dict, repr=False)
    home: str = ""  # the folder from which they were read

    @classmethod
    def read(cls, given: str | Path | None, settings: Iterable[dict[str, Any]] = ()) -> "Trainer":
        """Any of the ``settings`` may name an encoder or an algorithm, or a list to choose from."""
        path = None if given is None else Path(given).expanduser().resolve()
        if path and not path.is_file():
            raise FileNotFoundError(f"there is no trainer file {str(given)!r}")
        roots = [path.parent] if path else [Path.cwd(), *map(Path, _python_path())]
        finder, source = ModuleFinder([*map(str, roots)]), given
        try:
            if path:
                with path.open("rb") as file:
                    # The stubs ask for text, but bytes keep a declared encoding.
                    finder.load_module(MODULE, file, str(path), ("", "rb", 1))  # type: ignore[arg-type]
            for source in () if path else _modules_named(settings):
                with suppress(ImportError):  # it is installed, or the settings will say it is not
                    finder.import_hook(source)
        except (SyntaxError, ValueError) as error:
            raise ValueError(f"{source} cannot be read as Python: {error}") from None
        found = {Path(name) for each in finder.modules.values() if (name := each.__file__)}  # type: ignore[attr-defined]
        # In a checkout, Ocean itself lies beside the file. Every worker has its own.
        found = {x for x in found if x == path or not x.is_relative_to(Path(__file__).parents[1])}
        files = {
            each.relative_to(root).as_posix(): each.read_bytes()
            for each in found
            for root in [max(filter(each.is_relative_to, roots), key=lambda x: len(x.parts))]
        }
        return cls(str(path) if path else None, dict(sorted(files.items())), str(roots[0]))

    @property
    def name(self) -> str:
        return Path(self.path).name if self.path else "ocean train"

    @property
    def digest(self) -> str:
        """Changes with any of its files."""
        return hashlib.sha256(repr(list(self.files.items())).encode()).hexdigest()[:16]

    @contextmanager
    def loaded(self) -> Iterator[Any]:
        """Its module, run afresh, so that nothing carries over from an earlier run."""
        with ExitStack() as stack:
            folder = Path(self.home)
            if not self._lies_in(folder):  # another machine, or the files have been edited since
                folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                for name, content in self.files.items():
                    (draft := folder / name).parent.mkdir(parents=True, exist_ok=True)
                    draft.write_bytes(content)
            sys.path.insert(0, str(folder))
            stack.callback(self._forget, folder)
            yield self._module(folder) if self.path else hosting

    def _module(self, folder: Path) -> ModuleType:
        module = sys.modules[MODULE] = ModuleType(MODULE)
        module.__file__ = str(folder / self.name)
        try:
            exec(compile(self.files[self.name], module.__file__, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            line = next((f.lineno for f in frames if f.filename == module.__file__), "?")
            raise ValueError(f"{self.name} fails as it loads, in line {line}: {error!r}") from error
        if not callable(getattr(module, "train", None)):
            raise ValueError(f"{self.name} has no function train(make_envs, budget, seed)")
        return module

    def _lies_in(self, folder: Path) -> bool:
        paths = {folder / name: content for name, content in self.files.items()}
        return all(path.is_file() and path.read_bytes() == paths[path] for path in paths)

    def _forget(self, folder: Path) -> None:
        sys.path.remove(str(folder))
        for name in self.files:
            dotted = name.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
            if getattr(sys.modules.get(dotted), "__file__", None) == str(folder / name):
                del sys.modules[dotted]

    def check_keywords(self, settings: dict[str, Any]) -> None:
        with self.loaded() as module:
            signature = inspect.signature(module.train)
        try:
            signature.bind("make_envs", "budget", "seed", **settings)
        except TypeError as error:
            known = list(signature.parameters)[3:]
            unknown = [name for name in settings if name not in known]
            hint = f". {suggest(unknown[0], known)}" if unknown and known else ""
            raise ValueError(
                f"{self.name} needs train(make_envs, budget, seed), with a keyword for each "
                f"setting: {error}{hint}"
            ) from None


def _python_path() -> list[str]:
    return [os.path.abspath(x) for x in os.environ.get("PYTHONPATH", "").split(os.pathsep) if x]


def _modules_named(settings: Iterable[dict[str, Any]]) -> list[str]:
    given = [each.get(name) for each in settings for name in BASES]
    names = [name for each in given for name in (each if isinstance(each, list) else [each])]
    return [name.partition(":")[0] for name in names if isinstance(name, str) and ":" in name[1:]]

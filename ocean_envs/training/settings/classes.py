"""A user's encoder or algorithm: its name in the settings, and the class behind that name."""

import ast
import hashlib
import importlib
import inspect
import os
import re
import sys
import textwrap
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any, get_type_hints

from ocean_envs.core.config import describe, suggest
from ocean_envs.files import search_working_folder

#: The settings that name a class, and the class of ours that it must extend.
BASES = {"encoder": "Encoder", "algorithm": "PPO"}
NAME = r"^\w+(\.\w+)*:[\w.<>]+$"

_given: dict[str, type] = {}  # a class in a notebook or a function cannot be imported


class Extensible:
    """A class of ours that a setting may replace with a subclass."""

    #: That setting, and how many arguments Ocean gives the class ahead of its own settings.
    _setting: str
    _given_arguments: int


def name_of(kind: type) -> str:
    """``module:Class``. A script's classes go by the name under which it can be imported."""
    module, main = kind.__module__, sys.modules["__main__"]
    if module == "__main__" and (file := getattr(main, "__file__", None)):
        module = main.__spec__.name if main.__spec__ else re.sub(r"\W", "_", Path(file).stem)
    _given[name := f"{module}:{kind.__qualname__}"] = kind
    return name


def is_given(name: str) -> bool:
    """Whether this program gave the class itself, so that nothing need be imported."""
    return name in _given


def as_name(value: Any) -> Any:
    """A class, or ``models/mine.py:Class`` in the working folder, as ``module:Class``."""
    if isinstance(value, type):
        return name_of(value)
    file, _, inner = value.rpartition(":") if isinstance(value, str) else ("", "", "")
    if not file.endswith(".py") and "/" not in file:
        return value
    parts = Path(os.path.relpath(os.path.expanduser(file.removesuffix(".py")))).parts
    return f"{'.'.join(parts)}:{inner}"


def find_class(setting: str, name: str) -> Any:
    """The class that ``encoder`` or ``algorithm`` names, from the working folder or the path."""
    kind = _given.get(name) or _imported(setting, name)
    if not (inspect.isclass(kind) and issubclass(kind, Extensible) and kind._setting == setting):
        raise ValueError(f"the {setting} {name} must be a subclass of training.{BASES[setting]}")
    return kind


def _imported(setting: str, name: str) -> Any:
    path, _, inner = name.partition(":")
    if path.rpartition(".")[2] == "__main__" or "<locals>" in inner:
        raise ValueError(
            f"the {setting} {name} was defined in a notebook or a function, so it cannot be "
            f"imported. Put it in a file, and give {setting}=FILE:{inner.rpartition('.')[2]}"
        )
    search_working_folder()
    try:
        found: Any = importlib.import_module(path)
    except ModuleNotFoundError as error:
        if not f"{path}.".startswith(f"{error.name}."):
            raise
        raise ValueError(
            f"the {setting} {name} needs the file {path.replace('.', '/')}.py, in the working "
            "folder or on PYTHONPATH. A run's own folder is never searched"
        ) from None
    except SyntaxError as error:
        raise ValueError(f"the {setting} {name} cannot be read as Python: {error}") from None
    for part in inner.split("."):
        if not hasattr(found, part):
            classes = [key for key, value in vars(found).items() if inspect.isclass(value)]
            raise ValueError(f"{path} has no class {describe(part)}. {suggest(part, classes)}")
        found = getattr(found, part)
    return found


def source_digest(kind: type) -> str:
    """Changes with the code of a user's class or of its bases, but not with their comments."""
    digest = hashlib.sha256()
    for each in kind.__mro__:
        if issubclass(each, Extensible) and not each.__module__.startswith("ocean_envs."):
            with suppress(OSError, TypeError, SyntaxError):  # a notebook's class has no source
                digest.update(
                    ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(each)))).encode()
                )
    return digest.hexdigest()[:6]


def own_settings(kind: type[Extensible]) -> dict[str, inspect.Parameter]:
    """The keywords of its ``__init__``, after the arguments that Ocean gives."""
    found: dict[str, inspect.Parameter] = {}
    for each in (each for each in kind.__mro__ if issubclass(each, Extensible)):
        if "__init__" in vars(each):
            _, *parameters = inspect.signature(each.__init__).parameters.values()
            for place, one in enumerate(parameters):
                later = one.kind is one.POSITIONAL_OR_KEYWORD and place >= kind._given_arguments
                if later or one.kind is one.KEYWORD_ONLY:
                    found.setdefault(one.name, one.replace(annotation=_type_of(one, each)))
            if all(one.kind is not one.VAR_KEYWORD for one in parameters):
                break
    return found


def _type_of(parameter: inspect.Parameter, owner: type) -> Any:
    """Its annotation, or else its default's type. Other annotations need not be readable."""
    kind, default = parameter.annotation, parameter.default
    if kind is not parameter.empty:
        with suppress(NameError):
            one: Any = SimpleNamespace(__annotations__={"kind": kind})
            kind = get_type_hints(one, getattr(vars(owner)["__init__"], "__globals__", {}))["kind"]
            return kind | None if default is None else kind
    if isinstance(default, list | tuple):
        return tuple
    return type(default) if type(default) in (bool, int, float, str) else Any

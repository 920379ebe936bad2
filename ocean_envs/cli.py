"""The ``ocean`` command.

A subcommand is a module of ``ocean_envs.commands`` with ``add_arguments(parser)`` and
``run(args) -> int``. If it also has ``add_game_arguments(parser, game)``, that is called with the
value of its ``game`` argument, to add the flags that depend on it. One with ``main(words) -> int``
in their place reads its own flags.
"""

import argparse
import importlib
import importlib.metadata
import io
import os
import re
import signal
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from types import ModuleType
from typing import NoReturn

import gymnasium

from ocean_envs.commands.file_flags import HELP, file_flags
from ocean_envs.core.columns import as_flags
from ocean_envs.core.config import suggest
from ocean_envs.files import search_working_folder

COMMANDS = {
    "list": "list the games, or the arguments of one",
    "train": "train a policy for a game or any Gymnasium id",
    "evaluate": "score a run, an export or a game's trained player beside random play and the bot",
    "match": "rate runs, the bot and random play against each other, or as partners",
    "suite": "score any trainer on a suite of tasks",
    "compare": "compare runs and the results of suites, in a report",
    "sweep": "tune a trainer's settings for score and time",
    "export": "write a run's policy as an ONNX file",
    "play": "play a game with the keys or the mouse, against the bots or a run's policy",
    "watch": "watch the bots or a run's policy, in a window or the terminal",
    "record": "record the bots or a run's policy to a GIF, an MP4 or a PNG",
    "web": "write a site where games and runs play in a browser",
    "collect": "write a bot's or a policy's play as a Minari dataset",
    "bench": "measure steps a second",
    "new": "start a game of your own or a fork of any game, as one file or a package",
    "check": "test that a game keeps Ocean's promises, and passes the libraries' checkers",
    "cython": "print the Cython that a game in one file becomes",
}
USER_ERRORS = (
    ValueError,
    TypeError,
    OSError,
    ImportError,
    MemoryError,
    FloatingPointError,
    argparse.ArgumentError,
    gymnasium.error.Error,
)
_CUT_SHORT = 141  # what a shell reports of a program that lost its reader


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise argparse.ArgumentError(None, message)


def main(argv: Sequence[str] | None = None) -> int:
    name, *words = (sys.argv[1:] if argv is None else argv) or ["--help"]
    # Leaving by an exception is what puts the terminal back.
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        with _flushed_output(), plain_warnings("ocean"):
            return _run(name, words)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:  # as under `| head`
        return 0
    except Exception as error:
        in_rules = hasattr(error, "names_its_line")  # of a game in one file
        if "--traceback" in words or not (in_rules or isinstance(error, USER_ERRORS)):
            raise
        text = error if in_rules else f"{_users_line(error)}{as_flags(str(error))}"
        print(f"ocean: {text}", file=sys.stderr)
        return 2
    finally:
        signal.signal(signal.SIGTERM, previous)


def _users_line(error: BaseException) -> str:
    """Where the user's own loss or game led to it, if a file in the working folder did."""
    ours = Path(__file__).parent, Path(sys.prefix), Path(sys.base_prefix)
    with suppress(OSError):  # that folder may be gone
        for frame in reversed(traceback.extract_tb(error.__traceback__)):
            file = Path(frame.filename)
            if file.is_relative_to(Path.cwd()) and {*ours}.isdisjoint(file.parents):
                return f"{file.relative_to(Path.cwd())}, line {frame.lineno}: "
    return ""


def _run(name: str, words: list[str]) -> int:
    if name in ("-h", "--help"):
        print(_overview())
        return 0
    if name == "--version":
        print(f"ocean {importlib.metadata.version('ocean-envs')}")
        return 0
    if name not in COMMANDS:
        raise ValueError(f"there is no command {name!r}. {suggest(name, COMMANDS)}")
    command = importlib.import_module(f"ocean_envs.commands.{name}")
    search_working_folder()
    with file_flags(words) as words:
        if hasattr(command, "main"):
            return command.main([word for word in words if word != "--traceback"])
        return command.run(_parse(name, command, words))


def run_command(command: Callable[[list[str]], None]) -> None:
    """Runs a script's main function, with a mistake of the user's as one line."""
    search_working_folder()
    try:
        with _flushed_output(), plain_warnings("warning"):
            command(sys.argv[1:])
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:
        sys.exit(_CUT_SHORT)
    except USER_ERRORS as error:
        sys.exit(f"error: {as_flags(str(error))}")


@contextmanager
def _flushed_output() -> Iterator[None]:
    """Leaves nothing for Python to write as it exits, where a failure would print a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows takes few characters
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        try:
            print(end="", flush=True)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            if not isinstance(error, BrokenPipeError):  # a reader may leave, but a disk not fill
                raise


@contextmanager
def plain_warnings(prefix: str) -> Iterator[None]:
    """While this is open, a warning is one line, without its place in the source."""
    earlier = warnings.formatwarning
    warnings.formatwarning = lambda message, *_, **__: f"{prefix}: {message}\n"
    try:
        yield
    finally:
        warnings.formatwarning = earlier


def _overview() -> str:
    lines = [f"  {name:<10}{summary}" for name, summary in COMMANDS.items()]
    ending = "`ocean COMMAND --help` lists its flags, and `ocean play GAME --help` the game's too."
    return "\n".join(["usage: ocean COMMAND ...", "", *lines, "", HELP, "", ending])


def _parse(name: str, command: ModuleType, words: list[str]) -> argparse.Namespace:
    words = tidy(words)
    parser = Parser(f"ocean {name}", description=COMMANDS[name], allow_abbrev=False)
    command.add_arguments(parser)
    parser.add_argument("--traceback", action="store_true", help="show where an error came from")
    if hasattr(command, "add_game_arguments"):
        early = argparse.Namespace(game=None)
        with suppress(argparse.ArgumentError):  # the full parse below reports it
            parser.parse_known_args([word for word in words if word not in ("-h", "--help")], early)
        if early.game is not None:
            command.add_game_arguments(parser, early.game)
    args, unknown = parser.parse_known_args(words)
    if unknown:
        flag = unknown[0].partition("=")[0]
        flags = dict.fromkeys(re.findall(r"--[\w-]+", parser.format_usage()))
        hint = f" {suggest(flag, flags)}" if flag.startswith("-") else ""
        parser.error(f"{name} does not take {flag!r}.{hint}")
    return args


def tidy(words: list[str]) -> list[str]:
    """Lets ``--num_agents`` stand for ``--num-agents``, and a value such as ``-1,1`` follow one."""
    tidied: list[str] = []
    for word in words:
        if word.startswith("--"):
            flag, equals, value = word.partition("=")
            tidied.append(flag.replace("_", "-") + equals + value)
        elif re.match(r"-[\d.]", word) and tidied and re.fullmatch(r"--[\w-]+", tidied[-1]):
            tidied[-1] += f"={word}"
        else:
            tidied.append(word)
    return tidied

"""Settings, a class's keywords and a game's arguments from the command line.

The game may stand anywhere, and decides which other flags there are. Of eight lines that people
type, such as ``--size 9 maze``, ``--hidden 32 16 maze`` and ``--log-std -5e-1``, argparse misread
four and tyro five. So the words are grouped here, and whatever takes a value checks it.
"""

import difflib
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import MISSING
from functools import partial
from inspect import Parameter
from typing import Any, Literal, get_args, get_origin

from ocean_envs.core.config import literal, suggest
from ocean_envs.evaluation.arguments import (
    OF_THE_ENVIRONMENT,
    SEAT_WORDS,
    Values,
    argument_names,
    game_arguments,
)
from ocean_envs.evaluation.envs import ocean_game
from ocean_envs.training.settings.classes import BASES
from ocean_envs.training.settings.config import SETTINGS, Switch, checked
from ocean_envs.training.settings.keywords import keywords_of

SOURCES = {
    "settings": "a file of settings, or a shipped one's name, in place of the game's",
    "resume": "a run's folder, or a checkpoint, to go on from",
}
_FILE_ONLY = ("env_args", "eval_args", "encoder_args", "algorithm_args", "tile_tables")
_LISTS = ("lineup", "anchors")  # of words
_NEVER_THE_GAMES = ("seed", "device", "num_envs")  # unless they begin with --game-
_TRUTHS = ("true", "false", "yes", "no", "1", "0")

#: The words after each flag, by its name. Those before the first flag have the name "".
Flags = dict[str, list[str]]


def _dashed(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def grouped(words: Sequence[str]) -> Flags:
    flags: Flags = {"": []}
    name = ""
    for word in words:
        if not word.startswith("--"):
            flags[name].append(word)
            continue
        name, equals, value = word[2:].partition("=")
        name = name.replace("-", "_")
        if name.removeprefix("eval_") == "rename" and flags.get(name):
            flags[name].append(",")  # more of one list
        elif name not in _LISTS and flags.keys() & {name, f"no_{name}", name.removeprefix("no_")}:
            raise ValueError(f"{_dashed(name.removeprefix('no_'))} is given twice")
        flags.setdefault(name, []).extend([value] * bool(equals))
    return flags


def take_sources(flags: Flags) -> Values:
    """Takes out the flags that decide which others there are: the game, the files, the classes."""
    games = flags.pop("") + (_one_word("env_id", flags.pop("env_id")) if "env_id" in flags else [])
    for name, words in flags.items():
        if words and not games and _is_spare(name, words):
            games.append(words.pop())
    if len(set(games)) > 1:
        raise ValueError(
            f"expected one game, or --name VALUE, not {' and '.join(map(repr, games))}"
        )
    taken = {name: _one_word(name, flags.pop(name))[0] for name in flags.keys() & SOURCES.keys()}
    taken |= {name: _setting(name, flags.pop(name)) for name in flags.keys() & BASES.keys()}
    return taken | {"env_id": games[0] if games else None}


def _is_spare(name: str, words: list[str]) -> bool:
    """Whether a flag's last word is no part of its value, and so names the game."""
    setting, last = SETTINGS.get(name), words[-1]
    if name.startswith("no_") or (setting and setting.type is Switch):
        return last.lower() not in _TRUTHS
    if name in _LISTS:
        return name == "lineup" and len(words) > 1 and "=" not in last
    single = name in SOURCES or (setting and not isinstance(setting.default, tuple))
    return len(words) > 1 and bool(single or last[:1].isalpha())


def _one_word(name: str, words: list[str]) -> list[str]:
    if len(words) != 1:
        problem = f"takes one value, not {' '.join(words)!r}" if words else "needs a value"
        raise ValueError(f"{_dashed(name)} {problem}")
    return words


def read_flags(flags: Flags, named: Values) -> Values:
    """The other flags as overrides, for the game and the classes that are ``named``."""
    env_id, keywords = named["env_id"], keywords_of(named)
    theirs = {*argument_names(env_id)}.difference(_NEVER_THE_GAMES) if flags else set()
    values: Values = {}
    others: Flags = {}
    for flag, words in flags.items():
        name = flag.removeprefix("trainer_") if flag not in theirs | {*keywords} else flag
        off = name.startswith("no_") and not words and name not in keywords
        name = name.removeprefix("no_") if off else name
        if name not in keywords and (name not in SETTINGS or name in _FILE_ONLY):
            others[flag] = words
        elif not flag.startswith("trainer_") and theirs & {name, name.removeprefix("eval_")}:
            raise ValueError(
                f"{_dashed(flag)} is both a setting and an argument of {env_id}: write "
                f"{_dashed('trainer_' + flag)} or {_dashed('game_' + flag)}"
            )
        elif name in values:
            raise ValueError(f"{_dashed(name)} is given twice")
        elif name in keywords:
            values[name] = _value(name, words, keywords[name].checked, not off)
        else:
            values[name] = _setting(name, words, not off)
    return values | _game_values(others, env_id, [*SETTINGS, *SOURCES, *keywords])


def _setting(name: str, words: list[str], alone: bool = True) -> Any:
    if name != "lineup" or not words:
        return _value(name, words, partial(checked, name), alone)
    pairs = dict(word.split("=", 1) for word in words if "=" in word)
    if len(pairs) != len(words):
        typed = " ".join(words)
        raise ValueError(f"--lineup takes ROLE=PLAYER once for each role or agent, not {typed!r}")
    return pairs


def _value(name: str, words: list[str], check: Callable[[Any], Any], alone: bool) -> Any:
    """The first reading of the words that ``check`` takes. With none, a switch is ``alone``."""
    if not words:
        with suppress(ValueError):
            return check(alone)
        raise ValueError(f"{_dashed(name)} " + ("needs a value" if alone else "is not a switch"))
    items = [literal(each) for each in re.findall(r"[^\s,()\[\]]+", " ".join(words))]
    readings = [literal(words[0]), words[0]] if len(words) == 1 else []
    readings += [words if name in _LISTS else items]
    readings += [[items[start : start + 3] for start in range(0, len(items), 3)]] * (name == "conv")
    for reading in readings:
        with suppress(ValueError):
            return check(reading)
    return check(readings[0])


def game_flags(words: Sequence[str], env_id: str, others: Iterable[str]) -> dict[str, Values]:
    """Reads --name VALUE and --eval-name VALUE. ``others`` are the command's own flags."""
    flags = grouped(words)
    if stray := flags.pop(""):
        raise ValueError(f"expected --name VALUE for a game's argument, not {' '.join(stray)!r}")
    return _game_values(flags, env_id, list(others))


def _game_values(flags: Flags, env_id: str, others: list[str]) -> dict[str, Values]:
    result: dict[str, Values] = {"env_args": {}, "eval_args": {}}
    entry = ocean_game(env_id) if flags else None
    declared, known = (
        game_arguments(entry) if entry else {},
        argument_names(env_id) if flags else [],
    )
    for flag, words in flags.items():
        if flag in _FILE_ONLY:
            raise ValueError(f"{flag} has no flag: put it in a file for --settings")
        if flag in SETTINGS and flag not in known:
            raise ValueError(f"{_dashed(flag)} is a flag of training only")
        name, group = flag, result["env_args"]
        if name not in known and name.removeprefix("game_").removeprefix("no_") in SETTINGS:
            name = name.removeprefix("game_")
        if name not in known and name.startswith("eval_"):
            name, group = name[5:], result["eval_args"]
        switch = declared.get(name) or declared.get(name.removeprefix("no_"))
        if not words and switch and switch.kind is bool:
            name, words = switch.name, [str(switch.name == name)]
        if name not in (*known, *OF_THE_ENVIRONMENT):
            # Other environments may take arguments that they do not name.
            problem = "there is no flag" if words else "expected --name VALUE, not"
            if entry or difflib.get_close_matches(flag, others, 1, 0.9):
                hint = suggest(_dashed(flag), map(_dashed, [*others, *known]))
                raise ValueError(f"{problem} {_dashed(flag)}. {hint}")
        if name == "rename" and name in declared and {*words[1::2]} == {","}:
            words = ["".join(words)]
        if len(words) != 1:
            typed = " ".join([_dashed(flag), *words])
            raise ValueError(f"expected --name VALUE for a game's argument, not {typed!r}")
        if name in group:
            raise ValueError(f"{_dashed(name)} is given twice")
        if name == "num_agents" and words[0] in SEAT_WORDS:
            group[name] = words[0]
        else:
            group[name] = declared[name].parse(words[0]) if name in declared else literal(words[0])
    return result


def manual(named: Values) -> str:
    """A line for each flag, with those of the classes that are ``named``."""
    lines = [f"  --{name + ' PATH':24}{meaning}" for name, meaning in SOURCES.items()]
    for name, setting in SETTINGS.items():
        flag, meaning, default = _dashed(name), setting.metadata["help"], setting.default
        if setting.type is Switch:
            flag = f"--[no-]{flag[2:]}"
        elif get_origin(setting.type) is Literal:
            meaning = f"{' or '.join(get_args(setting.type))}: {meaning}"
        shown = default not in (None, (), MISSING)
        lines += [f"  {flag:26}{meaning}" + f" ({default})" * shown] * (name not in _FILE_ONLY)
    for name, each in keywords_of(named).items():
        default = "required" if each.default is Parameter.empty else each.default
        lines.append(f"  {_dashed(name):25} of {named[each.setting]}: {each.accepts} ({default})")
    return "\n".join(
        [
            "Flags override the game's shipped settings, which override the defaults in brackets.",
            "Any other flag goes to the game: --name VALUE, or in evaluation --eval-name VALUE.",
            "",
            *lines,
        ]
    )

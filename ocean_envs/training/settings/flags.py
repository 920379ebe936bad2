"""Settings and a game's arguments from the command line.

Their names depend on the game, and for other Gymnasium ids are not known at all, so the words are
only grouped here. :mod:`config` and the game check the values.
"""

import ast
import difflib
import re
from collections.abc import Iterable, Sequence
from dataclasses import MISSING
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from ocean_envs.core.config import Argument, suggest
from ocean_envs.evaluation.envs import find_spec, full_id, ocean_game, parameters_of
from ocean_envs.evaluation.tasks import SEAT_WORDS, game_arguments
from ocean_envs.training.resuming import starting_config

from .config import SETTINGS, Config, Switch

SOURCES = {
    "settings": "a file of settings, or a shipped one's name, in place of the game's",
    "resume": "a run's folder, or a checkpoint, to go on from",
}
_FILE_ONLY = ("env_args", "eval_args", "encoder_args", "algorithm_args", "tile_tables")
_VECTOR_ARGUMENTS = ("render_mode", "autoreset_mode", "copy", "num_threads")
_TRUTHS = ("true", "false", "yes", "no", "1", "0")
# A game that was written before these settings may have an argument of the same name.
_NEWER = list(SETTINGS)[list(SETTINGS).index("optimizer") :]

Flag = tuple[str, list[str]]


def literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def _grouped(words: Sequence[str]) -> list[Flag]:
    """Each flag's name with the words after it. Any words before the first flag have no name."""
    flags: list[Flag] = [("", [])]
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            flags.append((name.replace("-", "_"), [value] * bool(equals)))
        else:
            flags[-1][1].append(word)
    return flags if flags[0][1] else flags[1:]


def _dashed(names: Iterable[str]) -> list[str]:
    return [f"--{name.replace('_', '-')}" for name in names]


def game_flags(
    flags: Sequence[str], env_id: str, others: Iterable[str] = SETTINGS
) -> dict[str, dict[str, Any]]:
    """Reads --name VALUE and --eval-name VALUE. ``others`` are the command's own flags."""
    return _game_values(_grouped(flags), env_id, list(others))


def _game_values(flags: list[Flag], env_id: str, others: list[str]) -> dict[str, dict[str, Any]]:
    result: dict[str, dict[str, Any]] = {"env_args": {}, "eval_args": {}}
    entry = ocean_game(env_id) if flags else None
    declared = game_arguments(entry) if entry else {}
    switches = {name for name, argument in declared.items() if argument.kind is bool}
    for flag, words in flags:
        if flag in _FILE_ONLY:
            raise ValueError(f"{flag} has no flag: put it in a file for --settings")
        if flag in SETTINGS and flag not in declared:
            raise ValueError(f"{_dashed([flag])[0]} is a flag of training only")
        name = flag if flag in declared else flag.removeprefix("eval_")
        group = "env_args" if name == flag else "eval_args"
        if not words and name.removeprefix("no_") in switches:
            name, words = name.removeprefix("no_"), [str(name in switches)]
        if name not in declared and (hint := _slip(flag, name, env_id, others)):
            problem = "there is no flag" if words else "expected --name VALUE, not"
            raise ValueError(f"{problem} {_dashed([flag])[0]}. {hint}")
        if len(words) != 1 or not flag:
            typed = " ".join([*_dashed([flag] * bool(flag)), *words])
            raise ValueError(f"expected --name VALUE for a game's argument, not {typed!r}")
        result[group][name] = _game_value(declared.get(name), words[0])
    return result


def _game_value(argument: Argument | None, text: str) -> Any:
    if argument is None:
        return literal(text)
    return text if argument.name == "num_agents" and text in SEAT_WORDS else argument.parse(text)


def _slip(flag: str, name: str, env_id: str, others: list[str]) -> str:
    """What may have been meant, unless the name is one that the game could take."""
    if not flag:
        return ""
    if entry := ocean_game(env_id):
        known = [*others, *game_arguments(entry)]
        return "" if name in _VECTOR_ARGUMENTS else suggest(_dashed([flag])[0], _dashed(known))
    spec = find_spec(env_id)
    named = [*parameters_of(spec.entry_point), *parameters_of(spec.vector_entry_point)]
    near = difflib.get_close_matches(flag, others, 1, 0.9)
    return f"Did you mean {_dashed(near)[0]!r}?" if near and name not in named else ""


def _setting_value(name: str, words: list[str]) -> Any:
    """Takes the words that belong to the setting off the list."""
    kind = SETTINGS[name].type
    if kind is Switch:
        return words.pop(0) if words and words[0].lower() in _TRUTHS else True
    if name in ("lineup", "anchors"):
        taken, words[:] = [_one_word(name, words), *words], []
        return taken if name == "anchors" else _pairs(taken)
    if isinstance(SETTINGS[name].default, tuple):
        numbers = []
        while words and not words[0][:1].isalpha():
            numbers += re.findall(r"[^\s,()\[\]]+", words.pop(0))
        triples = [numbers[start : start + 3] for start in range(0, len(numbers), 3)]
        return triples if name == "conv" else numbers
    word = _one_word(name, words)
    if word.lower() == "none" and SETTINGS[name].default is None:
        return None
    is_number = isinstance(literal(word), float) and name not in ("run_dir", "measure")
    return literal(word) if is_number else word


def _pairs(words: list[str]) -> dict[str, str]:
    pairs = {}
    for word in words:
        seat, equals, player = word.partition("=")
        if not equals or seat in pairs:
            raise ValueError(
                f"--lineup takes ROLE=PLAYER once for each role or agent, not {word!r}"
            )
        pairs[seat] = player
    return pairs


def _one_word(name: str, words: list[str]) -> str:
    if not words:
        raise ValueError(f"{_dashed([name])[0]} needs a value")
    return words.pop(0)


def parse_flags(words: Sequence[str], folder: Path | None = None) -> tuple[Config, Path | None]:
    """The config, and the run to resume. ``folder`` has settings ahead of the shipped ones."""
    values: dict[str, Any] = {}
    sources: dict[str, Any] = dict.fromkeys(SOURCES)
    games: list[str] = []
    later: list[Flag] = []  # what these are depends on the game
    for name, rest in _grouped(words):
        if name in SOURCES:
            sources[name] = _one_word(name, rest)
        elif name == "env_id":
            games.append(_one_word(name, rest))
        elif name in SETTINGS and name not in (*_FILE_ONLY, *_NEWER):
            values[name] = _setting_value(name, rest)
        elif name.startswith("no_") and getattr(SETTINGS.get(name[3:]), "type", None) is Switch:
            values[name[3:]] = False
        elif name:
            later.append((name, rest))
            continue
        games += rest
    if not games and later and len(later[-1][1]) == 2 and later[-1][1][1][:1].isalpha():
        games.append(later[-1][1].pop())
    if len(set(games)) > 1:
        raise ValueError(
            f"expected one game, or --name VALUE, not {' and '.join(map(repr, games))}"
        )

    env_id = full_id(games[0]) if games else None
    resume = Path(sources["resume"]) if sources["resume"] else None
    named = env_id or starting_config(None, sources["settings"], resume, {}, folder).env_id
    for name, rest in list(later):
        if name in _NEWER and not ((entry := ocean_game(named)) and name in game_arguments(entry)):
            later.remove((name, rest))
            values[name] = _setting_value(name, rest)
            for word in rest:
                raise ValueError(f"{_dashed([name])[0]} does not take {word!r}")
    values |= _game_values(later, named, [*SETTINGS, *SOURCES])
    return starting_config(env_id, sources["settings"], resume, values, folder), resume


def manual() -> str:
    """A line for each flag."""
    lines = [f"  --{name + ' PATH':24}{meaning}" for name, meaning in SOURCES.items()]
    for name, setting in SETTINGS.items():
        if name in _FILE_ONLY:
            continue
        (flag,) = _dashed([name])
        meaning, default = setting.metadata["help"], setting.default
        if setting.type is Switch:
            flag = f"--[no-]{flag[2:]}"
        elif get_origin(setting.type) is Literal:
            meaning = f"{' or '.join(get_args(setting.type))}: {meaning}"
        shown = default not in (None, (), MISSING)
        lines.append(f"  {flag:26}{meaning}" + f" ({default})" * shown)
    return "\n".join(
        [
            "Flags override the game's shipped settings, which override the defaults in brackets.",
            "Any other flag goes to the game: --name VALUE, or in evaluation --eval-name VALUE.",
            "",
            *lines,
        ]
    )

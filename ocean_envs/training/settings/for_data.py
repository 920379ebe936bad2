"""A user's data in a run's settings: where it is kept, how it is read, and what it implies."""

import warnings
from itertools import pairwise
from pathlib import Path
from typing import Any

from ocean_envs.core.config import reading
from ocean_envs.core.series import Data, digest_in, series_file, stored_series
from ocean_envs.evaluation.arguments import GROUPS, Values, data_names, game_for
from ocean_envs.evaluation.envs import known_game, whole_worlds
from ocean_envs.evaluation.tasks import Task, checked_field


def stored_data(folders: list[Path], known: Values, value: Any) -> Any:
    """For a label, its data from these folders or from what is ``known``. Other values stay."""
    if type(value) is not str or not (digest := digest_in(value)):
        return value
    for file in dict.fromkeys(series_file(folder.absolute(), digest) for folder in folders):
        if series := stored_series(file, digest):
            return Data(series)
        if file.exists():
            warnings.warn(f"{file} is damaged, so the data {value} is missing", stacklevel=1)
    return known.get(value, value)


def reading_beside_data(env_id: str, layers: list[Values]) -> list[Values]:
    """Layers of settings with how to read data moved to where the data is, which reads it at once.

    So a flag can say how to read a file's data, and a file how to read a flag's.
    """
    if not (entry := known_game(env_id)) or not (data := data_names(entry)):
        return layers
    options = {each.name for each in reading(entry.load().config_class)}
    result, given = [dict(layer) for layer in layers], []
    for group in GROUPS:  # how to read training's data holds for evaluation's too
        given.append([checked_field(group, layer.get(group)) for layer in layers])
        places = [n for n, own in enumerate(given[-1]) if any(own.get(k) is not None for k in data)]
        for place, own in enumerate(given[-1] if places else ()):
            result[place][group] = {k: value for k, value in own.items() if k not in options}
        for place, end in pairwise([*places, len(layers)]):
            for own in (own for each in given for own in each[:end]):
                result[place][group] |= {name: own[name] for name in options & own.keys()}
    return result


def for_data(task: Task, overrides: Values, files: list[Values], tuned: bool) -> Values:
    """``overrides``, and what follows from the data wherever they and the user's files are silent.

    ``task`` is the run's without them. It is ``tuned`` if it began with the game's own settings.
    """
    entry = known_game(task.env_id)
    if entry is None or not data_names(entry):
        return overrides
    task = task.with_arguments(overrides.get("env_args"), overrides.get("eval_args"))
    data = {name: each for name, each in task.env_args.items() if isinstance(each, Data)}
    if not data:
        return overrides
    layers = [*files, overrides]
    training, evaluation = (
        {name: value for layer in layers for name, value in (layer.get(group) or {}).items()}
        for group in GROUPS
    )
    game = game_for(entry, task.env_args)
    found = game.settings_for_data() if tuned else {}
    added = {
        group: {name: value for name, value in found.get(group, {}).items() if name not in given}
        for group, given in zip(GROUPS, (training, training | evaluation), strict=True)
    }
    if game.period and all(task.eval_args.get(name, each) == each for name, each in data.items()):
        for group, bounds in zip(GROUPS, game.period.hold_out(training, evaluation), strict=True):
            added[group] |= bounds
    # A new argument holds in evaluation too, which would undo what a file says of that.
    added["eval_args"] |= {
        name: task.eval_args[name] for name in added["env_args"].keys() & evaluation
    }
    silent = {name: value for name, value in found.items() if not any(name in x for x in layers)}
    batches = {"num_envs": task.env_args, "eval_envs": task.env_args | task.eval_args}
    silent |= {name: whole_worlds(silent[name], batches[name]) for name in silent.keys() & batches}
    return silent | overrides | {k: (overrides.get(k) or {}) | added[k] for k in GROUPS}

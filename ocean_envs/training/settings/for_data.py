"""What a user's data adds to a new run's settings: a held-out period, and what the game asks."""

from ocean_envs import registry
from ocean_envs.core.series import Data
from ocean_envs.evaluation.envs import whole_worlds
from ocean_envs.evaluation.tasks import Task, Values, for_the_game, known_game

_GROUPS = ("env_args", "eval_args")


def for_data(task: Task, overrides: Values, files: list[Values], tuned: bool) -> Values:
    """``overrides``, and what follows from the data wherever they and the user's files are silent.

    ``task`` is the run's without them. It is ``tuned`` if it began with the game's own settings.
    """
    entry = known_game(task.env_id)
    if entry is None or not any(argument.is_data for argument in entry.arguments()):
        return overrides
    task = task.with_arguments(overrides.get("env_args"), overrides.get("eval_args"))
    data = {name: each for name, each in task.env_args.items() if isinstance(each, Data)}
    if not data:
        return overrides
    hands = [*files, overrides]
    training, judged = (
        {name: value for hand in hands for name, value in (hand.get(group) or {}).items()}
        for group in _GROUPS
    )
    game = registry.make_game(entry, for_the_game(task.env_args), natural=False)
    found = game.settings_for_data() if tuned else {}
    added = {
        group: {name: value for name, value in found.get(group, {}).items() if name not in given}
        for group, given in zip(_GROUPS, (training, training | judged), strict=True)
    }
    if game.period and all(task.eval_args.get(name, each) == each for name, each in data.items()):
        for group, bounds in zip(_GROUPS, game.period.hold_out(training, judged), strict=True):
            added[group] |= bounds
    # A new argument holds in evaluation too, which would undo what a file says of that.
    added["eval_args"] |= {name: task.eval_args[name] for name in added["env_args"].keys() & judged}
    silent = {name: value for name, value in found.items() if not any(name in x for x in hands)}
    for name, arguments in (
        ("num_envs", task.env_args),
        ("eval_envs", task.env_args | task.eval_args),
    ):
        if name in silent:
            silent[name] = whole_worlds(silent[name], arguments)
    return silent | overrides | {k: (overrides.get(k) or {}) | added[k] for k in _GROUPS}

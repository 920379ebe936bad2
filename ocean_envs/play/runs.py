"""Puts a trained run on screen, in the game that it was trained for."""

import warnings
from typing import Any

from ocean_envs import policies, registry
from ocean_envs.evaluation.contestants import keeping_spaces
from ocean_envs.evaluation.envs import find_spec, full_id, ocean_game
from ocean_envs.evaluation.players import config_of, is_run, open_player
from ocean_envs.evaluation.tasks import task_of

MOST_AGENTS_SHOWN = 64  # stands for num_agents "all" on screen
_SEATS = {"num_agents", "num_bots"}
_BATCH_ONLY = ("autoreset_mode", "copy", "num_threads", "render_mode")


def open_run(target: Any, policy: Any, greedy: bool | None) -> tuple[str, Any]:
    """The game and the player for what a user named. The player is None if they named none."""
    if not is_run(target):
        target = registry.registered(target)  # before a run opens, which is to get a file's rules
        player = open_player("bot" if policy is None else policy, greedy, target)
        return target, None if policy is None else player
    if policy is not None:
        raise ValueError("a run brings its own policy: give a game's id to use another")
    policy = (policies.load if policies.is_file(target) else registry.load_run)(target, greedy)
    return policy.config.env_id, policy


def trained_arguments(policy: Any, game_id: str, given: dict[str, Any]) -> dict[str, Any] | None:
    """If this is a run's policy for this game: what it is evaluated with, under ``given``."""
    if not (config := config_of(policy)):
        return None
    if not is_shipped(policy) and _bare_id(config.env_id) != _bare_id(full_id(game_id)):
        return None
    warn_of_withheld(policy, given)
    task = task_of(config).with_arguments(eval_args=given)
    arguments = task.env_args | task.eval_args
    if arguments.get("num_agents") == "all":
        arguments["num_agents"] = min(config.num_envs, MOST_AGENTS_SHOWN)
    if is_shipped(policy):
        arguments = _giving_way(registry.find(game_id), arguments, given)
    return {k: value for k, value in arguments.items() if k not in _BATCH_ONLY or k in given}


def _giving_way(
    entry: registry.Registration, arguments: dict[str, Any], given: dict[str, Any]
) -> dict[str, Any]:
    """Without the player's own that the user's rule out, as a maze's layout does its size."""
    own = {each.name for each in entry.arguments()}

    def accepted(values: dict[str, Any]) -> bool:
        values = dict(entry.defaults) | {name: values[name] for name in own & values.keys()}
        try:
            entry.load().config_class(**values)
        except (ValueError, TypeError):
            return False
        return True

    if accepted(arguments) or not accepted(given):
        return arguments
    return {k: value for k, value in arguments.items() if accepted({k: value} | given)}


def warn_of_withheld(policy: Any, given: dict[str, Any]) -> None:
    withheld = getattr(policy.config, "withheld", ())
    if withheld and given.keys().isdisjoint(withheld):
        words = f"{policy.name} does not hold its run's {', '.join(withheld)}"
        warnings.warn(f"{words}, so the game plays without", stacklevel=1)


def _bare_id(env_id: str) -> str:
    """An export may name a game that is not registered here, and still play a fork of it."""
    return find_spec(env_id).id if ":" in env_id else registry.with_version(env_id)


def is_shipped(policy: Any) -> bool:
    return isinstance(policy, policies.Policy) and policy.shipped


def play_defaults(
    entry: registry.Registration, policy: Any, given: dict[str, Any]
) -> dict[str, Any]:
    """Those of the game's that hold for this player. Whoever gives one count of seats gets none."""
    defaults = dict(entry.load().play_defaults)
    if given.keys() & _SEATS:
        defaults = {name: value for name, value in defaults.items() if name not in _SEATS}
    return keeping_spaces(entry, policy, defaults) if is_shipped(policy) else defaults


def is_foreign(game_id: str, policy: Any) -> bool:
    """Whether this is a run's policy for a Gymnasium environment that is not built on Ocean."""
    return getattr(config_of(policy), "env_id", None) == game_id and ocean_game(game_id) is None


def seated(
    entry: registry.Registration, trained: dict[str, Any], given: dict[str, Any], rows: int
) -> dict[str, Any]:
    """The run's arguments with at least ``rows`` rows, where the policy sees what it saw."""
    game_class, arguments = entry.load(), dict(trained)
    if rows > game_class.max_seats:
        raise ValueError(
            f"a world of {game_class.title} has no seat for both you and the policy: "
            "watch the run, or play the game alone"
        )
    if "max_episode_steps" in game_class.play_defaults:
        arguments.setdefault("max_episode_steps", game_class.play_defaults["max_episode_steps"])
    if "num_agents" in given or (arguments.get("num_agents") or 1) >= rows:
        return arguments
    if "num_bots" not in given:
        arguments.pop("num_bots", None)
    return arguments | {"num_agents": rows}

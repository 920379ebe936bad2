"""Puts a trained run on screen, in the game that it was trained for."""

from typing import Any

from ocean_envs import registry
from ocean_envs.evaluation.envs import find_spec, full_id, ocean_game
from ocean_envs.evaluation.players import config_of, is_run, open_player

MOST_AGENTS_SHOWN = 64  # stands for num_agents "all" on screen
_BATCH_ONLY = ("autoreset_mode", "copy", "num_threads", "render_mode")


def open_run(target: Any, policy: Any, greedy: bool | None) -> tuple[str, Any]:
    """The game and the player for what a user named. The player is None if they named none."""
    if not is_run(target):
        player = open_player("bot" if policy is None else policy, greedy)
        return target, None if policy is None else player
    if policy is not None:
        raise ValueError("a run brings its own policy: give a game's id to use another")
    policy = registry.load_run(target, greedy)
    return policy.config.env_id, policy


def trained_arguments(policy: Any, game_id: str, given: dict[str, Any]) -> dict[str, Any] | None:
    """If this is a run's policy for this game: what it is evaluated with, under ``given``."""
    config = config_of(policy)
    if not config or find_spec(config.env_id).id != find_spec(full_id(game_id)).id:
        return None
    task = config.task.with_arguments(eval_args=given)
    arguments = task.env_args | task.eval_args
    if arguments.get("num_agents") == "all":
        arguments["num_agents"] = min(config.num_envs, MOST_AGENTS_SHOWN)
    return {k: value for k, value in arguments.items() if k not in _BATCH_ONLY or k in given}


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

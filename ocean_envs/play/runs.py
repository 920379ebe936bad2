"""Puts a trained run on screen, in the game that it was trained for."""

import os
from pathlib import Path
from typing import Any

from ocean_envs import registry
from ocean_envs.runtime.registration import make_game

MOST_AGENTS_SHOWN = 64  # stands for num_agents "all" on screen
_BATCH_ONLY = ("autoreset_mode", "copy", "num_threads", "render_mode")


def game_for(entry: registry.Registration, arguments: dict[str, Any]) -> Any:
    """The game for an environment's arguments, some of which are not the game's own."""
    own = {k: value for k, value in arguments.items() if k not in ("flatten", "final_state")}
    return make_game(entry, own, natural=False)


def is_run(target: Any) -> bool:
    """Whether this names a run's folder or a checkpoint. A game's name comes first."""
    if isinstance(target, os.PathLike):
        return True
    if not isinstance(target, str) or not target:
        return False
    if target.lower() in registry.short_names() or any(
        target == game.id for game in registry.all_ids()
    ):
        return False
    return Path(target).expanduser().exists() or (os.sep in target and "-v" not in target)


def open_run(target: Any, policy: Any, greedy: bool | None) -> tuple[str, Any]:
    """The game and the policy for what a user named."""
    if not is_run(target):
        if greedy is not None:
            raise ValueError("greedy is for a trained run, not for a game's name")
        return target, policy
    if policy is not None:
        raise ValueError("a run brings its own policy: give a game's id to use another")
    from ocean_envs.training import load_policy

    policy = load_policy(target, greedy)
    return policy.config.env_id, policy


def trained_arguments(policy: Any, game_id: str, given: dict[str, Any]) -> dict[str, Any] | None:
    """If this is a run's policy for this game: what it is evaluated with, under ``given``."""
    config = getattr(policy, "config", None)
    if not hasattr(config, "eval_args"):
        return None
    from ocean_envs.evaluation.envs import find_spec, full_id
    from ocean_envs.training import override

    if find_spec(config.env_id).id != find_spec(full_id(game_id)).id:  # type: ignore[union-attr]
        return None
    config = override(config, eval_args=given)  # type: ignore[arg-type]
    arguments = config.env_args | config.eval_args
    if arguments.get("num_agents") == "all":
        arguments["num_agents"] = min(config.num_envs, MOST_AGENTS_SHOWN)
    return {k: value for k, value in arguments.items() if k not in _BATCH_ONLY or k in given}


def is_foreign(game_id: str, policy: Any) -> bool:
    """Whether this is a run's policy for a Gymnasium environment that is not built on Ocean."""
    if getattr(getattr(policy, "config", None), "env_id", None) != game_id:
        return False
    from ocean_envs.evaluation.envs import ocean_game

    return ocean_game(game_id) is None


def attach(policy: Any, envs: Any) -> None:
    """Lets a run's policy take its seats, or refuse these worlds."""
    if hasattr(policy, "attach"):
        policy.attach(envs)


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


def with_same_view(
    entry: registry.Registration, policy: Any, arguments: dict[str, Any]
) -> dict[str, Any]:
    """Pins a default that follows the number of seats, if it would change the observations."""

    def game(values: dict[str, Any]) -> Any:
        own = {k: v for k, v in values.items() if k not in (*_BATCH_ONLY, "max_episode_steps")}
        if own.get("num_agents") == "all":
            own["num_agents"] = policy.config.num_envs
        return game_for(entry, own)

    from ocean_envs.training.runs.data import stood_in

    shown, trained = game(arguments), game(stood_in(policy.config).env_args)
    if shown.observation_space.shape != trained.observation_space.shape:
        for name, value in vars(shown.config).items():
            if value is None and hasattr(trained, name):
                pinned = arguments | {name: getattr(trained, name)}
                if game(pinned).observation_space.shape == trained.observation_space.shape:
                    return pinned
    return arguments

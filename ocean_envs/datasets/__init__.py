"""Writes a bot's or a policy's play as a Minari dataset, straight from a batch."""

from __future__ import annotations

import os
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from ocean_envs import registry
from ocean_envs.core.config import whole_number
from ocean_envs.core.extras import require
from ocean_envs.core.limits import MAX_SEATS
from ocean_envs.evaluation import players
from ocean_envs.evaluation.contestants import with_same_view
from ocean_envs.evaluation.envs import seats, whole_worlds
from ocean_envs.evaluation.episodes import DATASET_WORLDS, scattered
from ocean_envs.play import runs
from ocean_envs.policies import Policy
from ocean_envs.signals import deferred_signals

from . import storage
from .episodes import Recorder

__all__ = ["collect"]

STEPS_A_ROW = 16_384  # by default, so that few of a row's episodes are cut short
FEWEST_ROWS, MOST_ROWS = 8, 256

Arguments = dict[str, Any]


def collect(
    game: str | os.PathLike[str],
    dataset_id: str,
    policy: str | os.PathLike[str] | players.PolicyFunction | None = None,
    *,
    steps: int = 100_000,
    num_envs: int | None = None,
    seed: int = 0,
    greedy: bool | None = None,
    **arguments: Any,
) -> Any:
    """Plays ``steps`` steps, and returns the ``MinariDataset`` that now holds them.

    ``policy`` is ``"bot"``, which is the default, ``"random"``, ``"trained"``, a run's folder, an
    exported file, or a function ``(obs, info, first) -> actions``. The folder or the file may also
    stand in place of the game. Other keywords go to the game. The episode that each row is in at
    the end is marked as truncated.
    """
    minari = require("minari", "datasets")
    steps, seed = whole_number("steps", steps, 1, 2**53), whole_number("seed", seed, 0, 2**63 - 1)
    with storage.drafting(dataset_id) as draft:
        entry, player, arguments = _open(game, policy, greedy, num_envs, arguments)
        rows = _count_rows(num_envs, steps, arguments)
        batch: Arguments = {"autoreset_mode": "SameStep", "final_state": False}
        envs: Any = gym.make_vec(entry.id, rows, **batch, **arguments)
        with closing(envs), players.seeded(seed), deferred_signals() as stop:
            name = player if isinstance(player, str) else "policy"  # a run's would be its path
            name = players.TRAINED if runs.is_shipped(player) else name
            words = f"{steps:,} steps of {entry.id}, played by {name!r} with seed {seed}."
            metadata = {"dataset_id": dataset_id, "algorithm_name": name, "description": words}
            metadata |= _lone_spec(entry, envs, arguments)
            recorder = Recorder(
                envs,
                players.attached(player, envs, seed),
                _own_seats(player, envs.game),
                scattered((seed, DATASET_WORLDS)),
            )
            storage.write(draft, envs, recorder.play(steps, stop), metadata, stop)
    return minari.load_dataset(dataset_id)


def _open(
    game: Any, policy: Any, greedy: bool | None, num_envs: int | None, given: Arguments
) -> tuple[registry.Registration, Any, Arguments]:
    """The game, the player and the game's arguments. A run plays as it is evaluated."""
    game, player = runs.open_run(game, policy, greedy)
    if runs.is_foreign(game, player):
        raise ValueError(f"{game} is not built on Ocean: record it with minari.DataCollector")
    entry = registry.find(game)
    for argument in filter(lambda each: each.name in given, entry.arguments()):
        given = given | {argument.name: argument.clean(given[argument.name])}
    if (trained := runs.trained_arguments(player, entry.id, given)) is None:
        if given.get("num_agents") not in (None, 1):
            raise ValueError(
                "a Minari episode is one agent's, so num_agents must be 1, but for a run's team. "
                "For company, set num_bots"
            )
        return entry, "bot" if player is None else player, given
    evaluated = player.config.env_args | player.config.eval_args | given
    if evaluated.get("num_agents") == "all" and num_envs is not None:
        trained["num_agents"] = whole_number("num_envs", num_envs, 1, MAX_SEATS)
    if "num_agents" in given and "num_bots" not in given:
        trained.pop("num_bots", None)
        team = seats(runs.trained_arguments(player, entry.id, {}) or {})
        if entry.load().rows_end_together and team > seats(trained):
            trained["num_bots"] = team - seats(trained)  # the same game, with bots in those seats
    return entry, player, with_same_view(entry, player, trained)


def _count_rows(num_envs: int | None, steps: int, arguments: Arguments) -> int:
    if num_envs is None:
        usual = min(max(steps // STEPS_A_ROW, FEWEST_ROWS), MOST_ROWS, steps)
        return whole_worlds(usual, arguments)
    rows, agents = whole_number("num_envs", num_envs, 1, MAX_SEATS), seats(arguments)
    return rows if rows % agents else min(rows, steps * agents)  # the batch refuses the former


def _own_seats(player: Any, game: Any) -> np.ndarray:
    """Not those where a run's lineup has the bot, random play or another run."""
    if isinstance(player, Policy):
        return player.owners(game) >= 0
    config = players.config_of(player)
    if not (config and config.lineup):
        return np.ones(game.num_agents, bool)
    from ocean_envs.training.selfplay.seating import learns
    from ocean_envs.training.selfplay.seating import players as seating

    own = [seat for name, each in seating(config, game).items() if learns(name) for seat in each]
    if not own:
        raise ValueError("the run's own policies play none of these seats: raise num_agents")
    return np.isin(range(game.num_agents), own)


def _lone_spec(entry: registry.Registration, envs: Any, arguments: Arguments) -> dict[str, str]:
    """For ``recover_environment``: one learner's game, with bots in place of any team-mates.

    Of a user's data it has only a label, which names no file.
    """
    game = envs.game
    if game.num_agents > 1:
        if not envs.has_bot:
            return {}
        arguments = arguments | {"num_agents": 1, "num_bots": game.num_seats - 1}
    with closing(gym.make(entry.id, **arguments)) as env:
        spec = env.spec
    assert spec is not None
    for argument in entry.arguments():
        if argument.is_data and (data := arguments.get(argument.name)) is not None:
            series = argument.clean(data).series
            spec.kwargs[argument.name] = f"<data: {len(series)} rows, digest {series.digest}>"
    if entry.file:  # it opens by its digest, so its folder need not be told
        source = entry.source.removesuffix(str(entry.file)) + entry.file.name
        spec.kwargs["game"] = entry._replace(source=source)
    spec.kwargs = {k: v.item() if isinstance(v, np.generic) else v for k, v in spec.kwargs.items()}
    return {"env_spec": spec.to_json()}

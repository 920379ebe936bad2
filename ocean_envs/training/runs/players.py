"""A run as a function that plays: one policy for every row, or a player for each seat."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from ocean_envs.core.spaces import random_actions
from ocean_envs.evaluation.envs import find_spec, game_of, one_world
from ocean_envs.evaluation.players import open_player
from ocean_envs.training.networks.observations import take
from ocean_envs.training.networks.padding import Padding
from ocean_envs.training.networks.player import Player
from ocean_envs.training.networks.policy import Policy
from ocean_envs.training.ppo.controllers import bot_actions
from ocean_envs.training.selfplay.seating import SHARED, is_path, needs_no_torch, players, rows_of

from .checkpoints import PathLike, as_config, frozen_state
from .run import Run, from_checkpoint, load_to_play


class Part(NamedTuple):
    name: str
    seats: list[int]
    #: A network, an exported policy, "bot" or "random".
    player: Any
    #: The run that it belongs to.
    run: Run


def frozen_run(run: Run, path: str) -> Run:
    """Another run that this one names. It is read once, and kept in this one's checkpoints."""
    if path not in run.frozen:
        run.frozen[path] = frozen_state(path)
    saved = as_config(run.frozen[path])
    theirs, ours = (find_spec(each.env_id).id for each in (saved["config"], run.config))
    if theirs != ours:
        raise ValueError(f"{path} was trained on {theirs}, not {ours}")
    return from_checkpoint(saved, device=run.config.device)


def cast(run: Run, envs: Any) -> list[Part]:
    """Who plays the seats of these worlds. Every network is checked against its seats."""
    if (game := game_of(envs)) is None:
        return [Part(SHARED, [0], run.policy, run)]
    parts = _parts(run, game, range(game.num_agents))
    for name, own, player, _ in parts:
        try:
            if isinstance(player, Policy):
                Padding(player, envs, own)
            elif not isinstance(player, str):
                player.attach(envs, run.config.seed)
        except ValueError as error:
            raise ValueError(f"{name} does not fit its seats: {error}") from None
    return parts


def _parts(run: Run, game: Any, wanted: Collection[int]) -> list[Part]:
    """A frozen run brings its own players for its seats."""
    parts = []
    for name, all_seats in players(run.config, game).items():
        if not (own := [seat for seat in all_seats if seat in wanted]):
            continue
        if needs_no_torch(name):
            parts.append(Part(name, own, open_player(name, game=run.config.env_id), run))
        elif is_path(name):
            parts += [each._replace(name=name) for each in _parts(frozen_run(run, name), game, own)]
        elif name in run.learners:
            parts.append(Part(name, own, run.learners[name].policy, run))
        else:
            agent, known = game.agent_names()[own[0]], ", ".join(run.learners)
            raise ValueError(f"the run has no policy for {agent}: it has {known}")
    return parts


class TrainedPolicy(Player):
    """A run's policy as a function ``(obs, info, first) -> actions``, with its ``config``."""

    def __init__(self, run: Run, greedy: bool | None = None) -> None:
        if greedy not in (None, True, False):
            raise TypeError(f"greedy must be True, False or None, not {greedy!r}")
        greedy = run.config.eval_greedy if greedy is None else greedy
        super().__init__(run.policy, greedy, run.skips_waiting)
        self.config = run.config


class Lineup(TrainedPolicy):
    """A run with a player for each seat. Its rows are whole worlds, seated as in training.

    After :meth:`attach` they are seated as in that environment, whose bot it can then ask.
    """

    def __init__(self, run: Run, greedy: bool | None = None) -> None:
        super().__init__(run, greedy)
        self.run, self._rng = run, np.random.default_rng(run.config.seed)
        self._envs: Any = None
        self._parts: list[tuple[list[int], Any, Any]] = []

    def attach(self, envs: Any) -> None:
        if not game_of(envs):
            raise ValueError("a run with a player for each seat needs a game built on Ocean")
        self._seat(envs)
        self._envs = envs

    def _seat(self, envs: Any) -> None:
        parts: list[Any] = []
        for _, own, player, run in cast(self.run, envs):
            if not isinstance(player, Policy):
                parts.append((own, player, None))
                continue
            plays = Player(player, self.greedy and run is self.run, run.skips_waiting)
            parts.append((own, plays, Padding(player, envs, own)))
        self._parts, self._game = parts, envs.unwrapped.game

    def __call__(self, obs: Any, info: dict[str, Any], first: np.ndarray) -> np.ndarray:
        if not self._parts:
            with one_world(self.config) as envs:
                self._seat(envs)
        first, agents = np.asarray(first, bool), self._game.num_agents
        if first.ndim != 1 or len(first) % agents:
            raise ValueError(
                f"this run plays whole worlds of {agents} rows, not {first.size}. For another "
                "seating, call its attach(envs) first"
            )
        obs = obs if isinstance(obs, dict) else np.asarray(obs)
        mask = info.get("action_mask")
        actions = random_actions(self._game.action_space, len(first), self._rng, mask)
        for own, player, padding in self._parts:
            rows = rows_of(own, agents, len(first))
            if padding is not None:
                seen = {key: info[key][rows] for key in info.keys() & {"acting"}}
                seen |= {} if mask is None else {"action_mask": padding.cut_mask(mask[rows])}
                chosen = player(padding.cut_observations(take(obs, rows)), seen, first[rows])
                padding.put(chosen, actions, rows)
            elif player == "bot":
                if self._envs is None:
                    raise ValueError("a bot plays some seats of this run: call attach(envs) first")
                actions[rows] = bot_actions(self._envs, rows)
            elif player != "random":
                actions[rows] = player(obs, info, first)[rows]
        return actions


def load_policy(
    run: PathLike | Run, greedy: bool | None = None, device: str = "cpu"
) -> TrainedPolicy:
    """A run's policy, which takes and gives NumPy arrays of any number of rows.

    ``greedy`` takes the likeliest action, and by default follows the run's ``eval_greedy``. A
    :class:`Run` in place of a path stays on its own device.
    """
    run = run if isinstance(run, Run) else load_to_play(run, device=device)
    return (Lineup if run.config.by_seat else TrainedPolicy)(run, greedy)

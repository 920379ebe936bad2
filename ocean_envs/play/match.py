"""One world with people, a policy or bots in its rows."""

import warnings
from typing import Any

import numpy as np

from ocean_envs.adapters.gymnasium import OceanVectorEnv
from ocean_envs.core.config import Argument, whole_number
from ocean_envs.core.game import Game
from ocean_envs.core.limits import MAX_SEATS
from ocean_envs.core.scene import Scene
from ocean_envs.core.spaces import as_actions
from ocean_envs.evaluation.contestants import seated_game, with_same_view
from ocean_envs.evaluation.players import attached
from ocean_envs.registry import find

from . import runs
from .keyboard import Player


class Match:
    """``seat`` is the one that the camera follows, and the first that a person sits in.

    ``policy`` is an opened player, or None for the bot, or for random moves if there is none.
    """

    def __init__(
        self,
        game_id: str,
        policy: Any,
        arguments: dict[str, Any],
        seed: int | None,
        fps: float | None,
        seat: int,
        people: int = 0,
    ) -> None:
        self.seat = whole_number("seat", seat, 0, MAX_SEATS)
        entry = find(game_id)
        game_class = entry.load()
        self.fps = Argument("fps", float, low=0.1, high=10_000).clean(
            game_class.fps if fps is None else fps
        )
        rows_needed = max(self.seat + people, people + (policy is not None)) if people else 1
        defaults = runs.play_defaults(entry, policy, arguments)
        shown = defaults | arguments if runs.is_shipped(policy) else arguments
        if (trained := runs.trained_arguments(policy, entry.id, shown)) is None:
            arguments = _with_rows(defaults, rows_needed) | arguments
        else:
            arguments = with_same_view(
                entry, policy, runs.seated(entry, trained, arguments, rows_needed)
            )
        time_limit = arguments.pop("max_episode_steps", None)
        self.time_limit = entry.max_episode_steps if time_limit is None else time_limit
        self.game = seated_game(entry, arguments, natural=False)
        if people and self.game.num_agents < rows_needed:
            raise ValueError(f"num_agents must be at least {rows_needed} to seat everybody")
        whole_number("seat", self.seat, 0, self.game.num_seats - 1)
        self.seat_people(people)
        self.env = OceanVectorEnv(
            entry, self.game.num_agents, max_episode_steps=time_limit, **arguments
        )
        if policy is None:
            policy = self._usual
            if not self.env.has_bot and self.game.num_agents > people:
                warnings.warn(f"{self.game.title} has no bot, so moves are random", stacklevel=3)
        self.policy = attached(policy, self.env, seed)
        #: Plays for a person who has pressed no key, where the game has no move for that.
        self._stand_in = attached(self._usual, self.env, seed)
        self.scores: list[float] = []
        self.restart(seed)

    def seat_people(self, people: int) -> None:
        """From now on that many people play, and the policy has the other rows."""
        self.players = _players(self.game, people)

    def restart(self, seed: int | None = None) -> None:
        self._observations, self._info = self.env.reset(seed=seed)
        self._starts = np.ones(self.game.num_agents, bool)
        self._ended = ~self._starts
        #: Those of the last step.
        self.actions: np.ndarray | None = None
        for player in self.players:
            player.forget()

    def step(self) -> None:
        """A row whose episode has just ended spends this step on starting the next."""
        env, seen = self.env, self.seen
        actions = as_actions(self.policy(*seen), env.single_action_space, (env.num_envs,)).copy()
        for seat, player in enumerate(self.players, self.seat):
            if self._ended[seat] or player not in self.acting_players:
                continue
            if player.uses_hook:
                actions[seat] = self.game.key_action(env.arrays, 0, seat, player.held_labels())
            else:
                action = player.action()
                actions[seat] = self._stand_in(*seen)[seat] if action is None else action
        self.actions = actions
        self._observations, _, terminated, truncated, self._info = env.step(actions)
        self._starts, self._ended = self._ended, terminated | truncated
        self.timed_out = self.over and not terminated[self.seat]
        if self.over:
            self.scores.append(float(self._info["score"][self.seat]))
        for seat, player in enumerate(self.players, self.seat):
            if self._ended[seat]:
                player.forget()

    @property
    def seen(self) -> tuple[Any, dict[str, Any], np.ndarray]:
        """What the policy is given in the next step."""
        return self._observations, self._info, self._starts

    @property
    def _usual(self) -> str:
        return "bot" if self.env.has_bot else "random"

    @property
    def acting_players(self) -> list[Player]:
        """The people whose actions count in the next step."""
        acting = self._info.get("acting")
        seated = enumerate(self.players, self.seat)
        return [player for seat, player in seated if acting is None or acting[seat]]

    def pick(self, x: int, y: int) -> None:
        """Each person who is to act picks this cell of the scene."""
        for seat, player in enumerate(self.players, self.seat):
            if player in self.acting_players:
                action = self.game.cell_action(self.env.arrays, 0, seat, x, y)
                if action is not None:
                    player.choose(action)

    def drop_illegal_moves(self) -> None:
        if self.game.takes_turns and self.game.has_action_mask:
            for seat, player in enumerate(self.players, self.seat):
                player.drop_illegal(self._info["action_mask"][seat])

    @property
    def over(self) -> bool:
        """Whether the last step ended the followed row's episode."""
        return self.seat < len(self._ended) and bool(self._ended[self.seat])

    def scene(self) -> Scene:
        return self.game.scene(self.env.arrays, 0, self.seat)

    def close(self) -> None:
        self.env.close()


def _with_rows(defaults: dict[str, Any], rows: int) -> dict[str, Any]:
    if (missing := rows - defaults.get("num_agents", 1)) > 0:
        defaults["num_agents"] = rows
        if "num_bots" in defaults:
            defaults["num_bots"] = max(0, defaults["num_bots"] - missing)
    return defaults


def _players(game: Game[Any], people: int) -> list[Player]:
    if not people:
        return []
    if game.keys is None:
        raise ValueError(f"{game.title} has no keys, so it can be watched but not played")
    layouts = (
        [game.keys.controls] * people
        if people == 1 or game.takes_turns
        else game.keys.shared[:people]
    )
    if len(layouts) < people:
        raise ValueError(f"{game.title} has no keys for {people} players")
    return [Player(game.keys, controls) for controls in layouts]

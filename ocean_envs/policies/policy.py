"""All of playing but running the networks: seats, inputs, draws and memory. It needs only NumPy."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ocean_envs import registry
from ocean_envs.core.config import describe
from ocean_envs.core.game import Game, role_of
from ocean_envs.core.spaces import choices_of, random_actions

from .network import KEY, Network, by_input

Arrays = dict[str, Any]


class Policy:
    """The networks of one run. A step is :meth:`feeds`, a runtime's work, and :meth:`act`.

    Memory belongs to rows. So a batch of another size may come only when all its rows begin.

    Attributes:
        config: The :class:`Metadata` of its first network, with the run's task.
        greedy: Whether it takes the likeliest action. It may be set at any time.
        shipped: Whether it is a game's ``trained``.
        values: For each row, the discounted return that it expected at its last move, or NaN.
    """

    def __init__(
        self,
        models: Sequence[Network | bytes],
        greedy: bool | None = None,
        seed: int | None = None,
        shipped: bool = False,
    ) -> None:
        self.networks = [each if isinstance(each, Network) else Network(each) for each in models]
        self.config, self.shipped = self.networks[0].metadata, shipped
        self.name = "trained" if shipped else self.networks[0].name
        if len(ids := sorted({each.metadata.env_id for each in self.networks})) > 1:
            raise ValueError(f"the files of one policy are for different games: {', '.join(ids)}")
        self.greedy = self.config.greedy if greedy is None else greedy
        self._rng = np.random.default_rng(seed)
        self._envs: Any = None
        self._wanted: Any = None
        #: For each seat the place of its network, or -1 for the bot. Empty until it is known.
        self._owners = np.zeros(int(self.config.plays is None), int)
        self._space: Any = None  # of the batch's actions
        self._padded = [False] * len(self.networks)
        self.forget()

    @property
    def greedy(self) -> bool:
        return self._greedy

    @greedy.setter
    def greedy(self, greedy: bool) -> None:
        if greedy not in (True, False):
            raise TypeError(f"greedy must be True, False or None, not {describe(greedy)}")
        if not greedy and self.config.actions is None:
            raise ValueError(
                f"{self.name} is in the oldest format, whose files hold only the likeliest "
                "action. To sample, export the run again"
            )
        self._greedy = greedy

    def forget(self, rows: int = 0) -> None:
        self.values = np.full(rows, np.nan, np.float32)
        self._memory = [np.zeros((rows, each.memory_size), np.float32) for each in self.networks]

    def attach(self, envs: Any, seed: int | None = None, rows: Any = None) -> None:
        """Gets ready to play this vector environment, or says why it cannot.

        The game's bot takes the seats that it has no network for. Given a flag for each row, it
        thinks only in those ``rows``.
        """
        game = getattr(envs.unwrapped, "game", None)
        spaces = envs.single_observation_space, envs.single_action_space
        self._seat(game if isinstance(game, Game) else None, *spaces)
        self._envs, self._wanted = envs.unwrapped, rows
        self._rng = self._rng if seed is None else np.random.default_rng(seed)
        self.forget()

    def owners(self, game: Game[Any] | None) -> np.ndarray:
        """For each seat, the place in ``networks`` of the one that plays it, or -1."""
        if self.config.plays is None:
            return np.zeros(game.num_agents if game else 1, int)
        if game is None:
            raise ValueError("a policy for some of the seats needs a game built on Ocean")
        places = {k: n for n, each in enumerate(self.networks) for k in each.metadata.plays or ()}
        names = game.agent_names()
        owners = np.array([places.get(name, places.get(role_of(name), -1)) for name in names])
        if (owners < 0).all():
            raise ValueError(f"{self._title} plays {', '.join(places)}, and not {', '.join(names)}")
        return owners

    def sides(self, game: Game[Any] | None) -> dict[str, list[int] | None]:
        """The seats that are scored together: each network's if teams are opposed, or else all."""
        if game is None or self.config.plays is None or len(set(game.seat_teams())) == 1:
            return {"": None}
        owners, names = self.owners(game), [str(each.metadata.policy) for each in self.networks]
        return {names[n]: np.flatnonzero(owners == n).tolist() for n in {*owners.tolist()} - {-1}}

    def _seat(self, game: Game[Any] | None, observations: Any, actions: Any) -> None:
        owners, padded = self.owners(game), []
        roles = game and game.seat_spaces and observations == game.observation_space
        for place, network in enumerate(self.networks):
            seats = np.flatnonzero(owners == place)
            reason = network.misfit(observations, actions) if len(seats) else None
            padded.append(bool(reason))
            if reason and game and roles:
                reason = next(
                    filter(None, (network.misfit(*game.spaces_of(int(n))) for n in seats)), None
                )
            if reason:
                raise ValueError(f"{self._title} {reason}. {self._trained_with()}")
        self._owners, self._padded, self._space = owners, padded, actions

    @property
    def _title(self) -> str:
        return "the trained player" if self.shipped else self.name

    def _trained_with(self) -> str:
        given = self.config.env_args.items()
        words = [f"{name}={value!r:.30}" for name, value in given if not isinstance(value, tuple)]
        words += [f"its run's own {name}" for name in self.config.withheld]
        return f"It is for {self.config.env_id}" + f" with {', '.join(words)}" * bool(words)

    def _seat_as_trained(self) -> None:
        entry = registry.find(self.config.env_id)
        known = {"num_agents", "num_bots", *(each.name for each in entry.arguments())}
        arguments = {name: value for name, value in self.config.env_args.items() if name in known}
        game = registry.make_game(entry, arguments, natural=True)
        self._seat(game, game.observation_space, game.action_space)

    def feeds(self, obs: Any, info: dict[str, Any], first: Any) -> list[Arrays | None]:
        """Each network's inputs by name, or None if none of its rows is to move."""
        first, parts = np.asarray(first, bool), by_input(obs)
        if not len(self._owners):
            self._seat_as_trained()
        seats = 1 if self.config.plays is None else len(self._owners)
        if first.ndim != 1 or not len(first) or len(first) % seats:
            worlds = f", in whole worlds of {seats}" * (seats > 1)
            raise ValueError(f"first must have a flag for each row{worlds}, not {first.shape}")
        if len(self.values) != len(first):
            if any(each.size for each in self._memory) and not first.all():
                raise ValueError(
                    f"this policy remembers {len(self.values)} rows. To go on with {len(first)}, "
                    "mark them all as first"
                )
            self.forget(len(first))
        self._owner = np.resize(self._owners[:seats], len(first))
        if self._wanted is not None:
            self._owner = np.where(self._wanted, self._owner, len(self.networks))
        self._mask = info.get("action_mask")
        self._moves: list[Any] = []
        self.values[first] = np.nan
        return [self._feeds_of(place, parts, info, first) for place in range(len(self.networks))]

    def _feeds_of(self, place: int, parts: Arrays, info: Arrays, first: Any) -> Arrays | None:
        network, memory, own = self.networks[place], self._memory[place], self._owner == place
        memory[first] = 0
        acting = np.asarray(info.get("acting", np.ones(len(first))), bool)
        if network.metadata.skips_waiting or not network.memory_size:
            own &= acting
        rows = slice(None) if own.all() else np.flatnonzero(own)
        mask = self._own_mask(place, len(first))[rows] if self._mask is not None else None
        self._moves.append((rows, mask))
        if not own.any():
            return None
        feeds = {"acting": acting[rows], "memory": memory[rows], "action_mask": mask}
        if mask is None and "action_mask" in network.inputs:
            feeds["action_mask"] = np.ones((own.sum(), *network.inputs["action_mask"].shape))
        for name, (_, shape) in network.observations.items():
            part = np.asarray(parts.get(name, ()))
            if self._padded[place] and part.ndim > len(shape):
                part = part[(slice(None), *map(slice, shape))]
            if part.shape != (wanted := (len(first), *shape)):
                raise ValueError(f"{name} must have the shape {wanted}, not {part.shape}")
            feeds[name] = part[rows]
        return {k: np.ascontiguousarray(feeds[k], each.dtype) for k, each in network.inputs.items()}

    def _own_mask(self, place: int, count: int) -> np.ndarray:
        mask = np.asarray(self._mask)
        choices = (self.networks[place].metadata.actions or {}).get("choices")
        if choices and self._padded[place]:
            starts = zip(np.cumsum([0, *choices_of(self._space)]), choices, strict=False)
            mask = np.hstack([mask[:, at : at + size] for at, size in starts])
        if choices and mask.shape != (count, sum(choices)) and (self._owner == place).any():
            wanted = count, sum(choices)
            raise ValueError(f"action_mask must have the shape {wanted}, not {mask.shape}")
        return mask

    def act(self, outputs: Sequence[Arrays | None]) -> np.ndarray:
        """The batch's actions, from what each network made of its :meth:`feeds`, by name."""
        space = self.networks[0].action if self._space is None else self._space
        dtype = (self.config.actions or {}).get("dtype", space.dtype)
        actions = np.zeros((len(self.values), *space.shape), dtype)
        for place, (given, (rows, mask)) in enumerate(zip(outputs, self._moves, strict=True)):
            if not given:
                continue
            network, memory = self.networks[place], self._memory[place]
            given = {name.removeprefix(f"{KEY}."): each for name, each in given.items()}
            chosen = self._chosen(network, given, mask).reshape(-1, *network.action.shape)
            actions[(rows, *map(slice, network.action.shape))] = chosen
            if network.memory_size:
                memory[rows] = np.reshape(given["new_memory"], (-1, network.memory_size))
            self.values[rows] = np.ravel(given.get("value", np.nan))
        if (others := self._owner < 0).any():
            actions[others] = self._stand_in(others)[others]
        return actions

    def _chosen(self, network: Network, given: Arrays, mask: Any) -> np.ndarray:
        space = network.metadata.actions or {}
        if "logits" in given:
            logits = np.reshape(given["logits"], (-1, sum(space["choices"])))
            if not self.greedy:
                logits = logits + self._rng.gumbel(size=logits.shape)
            if mask is not None:  # the game may give one that training's did not
                logits = np.where(mask, logits, -np.inf)
            parts = np.split(logits, np.cumsum(space["choices"])[:-1], axis=1)
            return np.stack([part.argmax(1) for part in parts], 1) + space["start"]
        if self.greedy or "mean" not in given:
            return np.asarray(given["action"])
        shape = -1, len(space["low"])
        drawn = self._rng.normal(
            np.reshape(given["mean"], shape), np.reshape(given["spread"], shape)
        )
        return drawn.clip(space["low"], space["high"])

    def _stand_in(self, rows: np.ndarray) -> np.ndarray:
        if self._envs is None:
            raise ValueError("the bot plays some seats beside this policy: call attach(envs) first")
        if self._envs.has_bot:
            return self._envs.bot_actions(rows)
        return random_actions(self._space, len(rows), self._rng, self._mask)

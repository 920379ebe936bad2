"""The Python half of a game: its arguments, spaces, seats and looks."""

from __future__ import annotations

import copy
import functools
import re
from collections.abc import Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core.config import Config
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.plain_scene import plain_scene
from ocean_envs.core.spaces import check_action_space, check_observation_space, choices_of, padded

if TYPE_CHECKING:
    from ocean_envs.core.batch import Batch
    from ocean_envs.core.periods import Period
    from ocean_envs.core.scene import Scene

Arrays = Mapping[str, NDArray[Any]]
ConfigT = TypeVar("ConfigT", bound=Config)
_CHECKS = {"observation_space": check_observation_space, "action_space": check_action_space}


class Game(Generic[ConfigT]):
    """One game at one size. It holds no state: that is in the arrays of its rules.

    A subclass tells the rules in its docstring, and sets ``observation_space`` and
    ``action_space``: in :meth:`setup`, if they depend on the arguments.
    """

    #: The default is the name of the class.
    title: ClassVar[str]
    config_class: ClassVar[type[Config]] = Config
    rules: ClassVar[type[Batch]]
    #: For a game in one file: that file, with its ``path``, ``text`` and ``digest``.
    game_file: ClassVar[Any] = None
    agent_name: ClassVar[str] = "agent"
    max_seats: ClassVar[int] = 1
    #: Whether the rules have ``legal_actions``. Turns and roles give a game masks in any case.
    has_action_mask: bool = False
    #: Whether the rules say with ``is_acting`` who is to move.
    takes_turns: bool = False
    #: Whether a world has one episode for all its seats, as a board game has.
    rows_end_together: bool = False
    #: Whether new episodes begin in the running world, unless ``reset`` gets a seed or a state.
    world_goes_on: bool = False
    #: The steps after which the rules themselves truncate, whatever ``max_episode_steps`` allows.
    time_limit: int | None = None
    #: Whether one team has the easier task, so that a match compares two players in the same seats.
    uneven_teams: bool = False
    #: Whether its spaces have the bounds of another package's, which ``check_game`` then accepts.
    ported_bounds: ClassVar[bool] = False
    #: Arguments that ``reset`` also takes as options, for the episodes that it starts.
    start_options: ClassVar[tuple[str, ...]] = ()
    fps: ClassVar[int] = 10
    #: The rows that ``ocean bench`` times by default. Fewer suit a game whose worlds are costly.
    bench_rows: ClassVar[int] = 4096
    #: Raise it when stored values change their meaning, and convert them in :meth:`migrate`.
    state_version: ClassVar[int] = 1
    #: Arguments for ``ocean play``, ``watch`` and ``record``, under those that the user gives.
    play_defaults: ClassVar[Mapping[str, Any]] = {}
    #: Arguments that shape training and not the task: evaluation keeps any value of its own.
    training_aids: ClassVar[Sequence[str]] = ()
    #: Fields of ``params`` that cannot change once the environment is made.
    fixed: ClassVar[Sequence[str]] = ()
    #: Arguments that slow training down: it keeps its settings' value if the task's is higher.
    cheaper_when_less: ClassVar[Sequence[str]] = ()
    #: How a person plays. Set it in :meth:`setup` if it depends on the arguments. By default,
    #: up to ten discrete actions are on the digits.
    keys: Keys | None = None
    #: What the arguments ``start`` and ``end`` choose of a user's data. With it, training holds
    #: the latest rows out for evaluation.
    period: Period | None = None

    #: A ``Box``, ``Discrete``, ``MultiDiscrete``, ``MultiBinary``, or a ``Dict`` of them.
    observation_space: Any
    #: For a ``Dict`` in Cython: the dtype of the struct that ``observe`` writes.
    observation_struct: Any = None
    #: ``Discrete``, or a float32 ``Box``, ``MultiDiscrete`` or ``MultiBinary`` of one dimension.
    action_space: Any
    #: For roles: an observation space and an action space for each seat. The two above are then
    #: made from these, by padding.
    seat_spaces: Sequence[tuple[Any, Any]] | None = None

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if not hasattr(cls, "title"):
            cls.title = cls.__name__

    def __init__(self, config: ConfigT, num_agents: int, num_bots: int) -> None:
        self.config = config
        self.num_agents = num_agents
        self.num_bots = num_bots
        self.num_seats = num_agents + num_bots
        if self.num_seats > self.max_seats:
            raise ValueError(
                f"a world of {self.title} seats at most {self.max_seats:,}, but num_agents is "
                f"{num_agents:,} and num_bots is {num_bots:,}"
            )
        self.setup()
        if self.seat_spaces is not None:
            self._pad_roles(self.seat_spaces)
        for name, check in _CHECKS.items():
            check(space := getattr(self, name, None), f"{self.title}.{name}")
            if space is getattr(type(self), name, None):  # environments must not share its seed
                setattr(self, name, copy.deepcopy(space))
        self.rules_give_masks = self.has_action_mask
        if self.has_action_mask and not choices_of(self.action_space):
            raise TypeError(f"{self.title} has continuous actions, which can have no mask")
        if (self.takes_turns or self.seat_spaces is not None) and choices_of(self.action_space):
            self.has_action_mask = True
        actions = self.action_space
        if self.keys is None and isinstance(actions, spaces.Discrete) and actions.n <= 10:
            self.keys = Keys([Key(str(n), f"action {n}", n) for n in range(actions.n)], "turns")

    def _pad_roles(self, roles: Sequence[tuple[Any, Any]]) -> None:
        if len(roles) != self.num_seats or any(
            not isinstance(role, tuple | list) or len(role) != 2 for role in roles
        ):
            raise TypeError(
                f"{self.title}.seat_spaces must have an (observation space, action space) for "
                f"each of its {self.num_seats} seats"
            )
        for (name, check), own in zip(_CHECKS.items(), zip(*roles, strict=True), strict=True):
            for seat, space in enumerate(own):
                check(space, f"the {name} of {self.title}'s seat {seat}")
            setattr(self, name, padded(own, f"the {name} of {self.title}"))

    def spaces_of(self, seat: int) -> tuple[Any, Any]:
        """A seat's own observation space and action space."""
        if self.seat_spaces is None:
            return self.observation_space, self.action_space
        return self.seat_spaces[seat]

    def setup(self) -> None:
        """Optional: sets the spaces and any sizes. Raises ``ValueError`` if seats do not fit."""

    @classmethod
    def natural_agents(cls, config: ConfigT) -> int:
        """``num_agents`` under PettingZoo, when none is given."""
        return 1

    @classmethod
    def bots_needed(cls, config: ConfigT, num_agents: int) -> int:
        """``num_bots``, when none is given."""
        return 0

    @classmethod
    def further_measures(cls, means: Mapping[str, Any]) -> dict[str, float]:
        """What an evaluation adds to the ``means`` of its episodes' reports."""
        return {}

    def settings_for_data(self) -> dict[str, Any]:
        """Training's settings that follow from a user's data, between the game's own and theirs."""
        return {}

    def bound(self, arrays: Arrays, world: int, steps: int, seconds: float) -> float | None:
        """Optional: a mean score for the learners of a new world that no policy can exceed.

        The episode is cut off after ``steps``. It raises ``TimeoutError`` if it needs more
        than ``seconds``.
        """
        return None

    def agent_names(self) -> list[str]:
        """The PettingZoo name of each learner in a world."""
        return [f"{self.agent_name}_{seat}" for seat in range(self.num_agents)]

    def seat_teams(self) -> list[int]:
        """A number for each learner in a world, the same for those who win or lose together."""
        return list(range(self.num_agents))

    def merit(self, totals: Arrays) -> NDArray[Any]:
        """What winning is: from ended episodes' reports, a number for each of which more is better.

        In a match, the player whose rows have the higher mean wins.
        """
        return totals["score"]

    def make_state_space(self) -> spaces.Box | None:
        """Optional: the space of what the rules' ``observe_state`` writes, for a central critic."""
        return None

    @functools.cached_property
    def state_space(self) -> spaces.Box | None:
        """It is made at first use, since it can be larger than the world. A game may assign it."""
        return self.make_state_space()

    def state(self, arrays: Arrays) -> NDArray[Any]:
        """Optional, in place of ``observe_state``: each world's state, from NumPy. It is slower
        and gives no ``final_state``."""
        raise NotImplementedError(f"{self.title} has no global state")

    def complete_start(self, fields: dict[str, NDArray[Any]], given: Set[str]) -> None:
        """Optional: fits the rest of some new worlds to the fields that a user has ``given``.

        It changes ``fields`` in place, and may refuse with :func:`expect`.
        """

    def scene(self, arrays: Arrays, world: int, seat: int) -> Scene:
        """What the renderers draw of one world, following the agent in ``seat``.

        The default lists the numbers in the game's arrays, and draws a grid of bytes as a board.
        """
        return plain_scene(arrays, world, seat)

    def key_action(self, arrays: Arrays, world: int, seat: int, held: frozenset[str]) -> Any:
        """A person's action from the labels of the keys down, if ``keys`` have no actions."""
        raise NotImplementedError(f"{type(self).__name__} has no key_action method")

    def cell_action(self, arrays: Arrays, world: int, seat: int, x: int, y: int) -> int | None:
        """With ``Keys(pointing=True)``: the action of a person who picks a cell of the scene."""
        raise NotImplementedError(f"{type(self).__name__} has no cell_action method")

    def check_state(self, arrays: Arrays) -> None:
        """Optional: refuses a snapshot if a step from it could go out of bounds or never end.

        It is for what the ``bounds`` of single arrays cannot say, such as that two of them agree:
        use :func:`expect` and :func:`expect_within`. The core has already checked those bounds,
        shapes, ``agents`` and ``params``, and that every float is finite.
        """

    def array_lengths(self, arrays: Arrays) -> dict[str, int]:
        """Optional: by name, the lengths that these arguments and the worlds in ``arrays`` need.

        It is for arrays of the shape (world, length) that ``configure`` can outgrow. The core adds
        zeros at their ends, and sets the rules' public attribute of the same name to the longer
        array. Snapshots leave out what lies past the length. :meth:`check_state` must refuse less.
        """
        return {}

    def migrate(self, fields: dict[str, NDArray[Any]], version: int) -> None:
        """Optional: changes ``fields`` of an older snapshot into what the rules keep today.

        It is called if the layout differs, or the snapshot's ``version`` is below
        ``state_version``. The names are such as ``tiles`` and ``snakes.head``. A field that was
        added, moved or widened needs nothing here. One that was renamed, reshaped or dropped does.
        """


def role_of(agent: str) -> str:
    """``predator`` for ``predator_2``."""
    return re.sub(r"_\d+$", "", agent)


class StateError(ValueError):
    """A state that the rules could not step."""

    def __init__(self, wanted: str) -> None:
        super().__init__(wanted)
        self.wanted = wanted

    def __str__(self) -> str:
        return f"the snapshot is damaged: expected {self.wanted}"


def expect(condition: Any, what: str) -> None:
    """For ``check_state``: raises ``ValueError`` unless all of ``condition`` is true."""
    if not np.all(condition):
        raise StateError(what)


def expect_within(values: NDArray[Any], low: Any, high: Any, name: str) -> None:
    """For ``check_state``: raises ``ValueError`` unless ``low <= values <= high``."""
    expect((values >= low) & (values <= high), f"{name} within its limits")


def live_items(arrays: Arrays, pool: str) -> NDArray[np.bool_]:
    """For ``check_state``: checks the count of a pool, and says which of its items are in use."""
    capacity, counts = arrays[pool].shape[1], arrays[f"{pool}_count"]
    expect_within(counts, 0, capacity, f"{pool}_count")
    return np.arange(capacity) < counts[:, None]

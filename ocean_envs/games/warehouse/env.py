"""Warehouse: its arguments, spaces and looks. The rules are in rules.pyx."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from ocean_envs.core import scene as s
from ocean_envs.core.config import Config, IntRange, arg, check_choices, suggest
from ocean_envs.core.game import Arrays, Game, expect
from ocean_envs.core.keys import Key, Keys
from ocean_envs.core.spaces import state_box
from ocean_envs.games.warehouse import art
from ocean_envs.games.warehouse.layout import build_layout, read_layout
from ocean_envs.games.warehouse.rules import (
    OWN_SIZE,
    SIGHT_SIZE,
    Action,
    Ground,
    Limit,
    RewardType,
    Shelf,
    WarehouseRules,
    is_drivable,
)

MAX_ROBOTS, MAX_CELLS = int(Limit.MAX_ROBOTS), int(Limit.MAX_CELLS)
UNSEEN_LIGHT = 0.78
DRIVABLE = [ground for ground in Ground if is_drivable(ground)]
LISTED_ROBOTS = 12
LAYERS = ("shelves", "requests", "agents", "goals", "accessible")
VIEW = 32  # the most cells that show along a side


@dataclass(frozen=True)
class WarehouseConfig(Config):
    shelf_columns: int = arg(3, "blocks of shelves across, an odd number", low=1, high=41)
    column_height: int = arg(8, "shelves down a block, which is two wide", low=1, high=64)
    shelf_rows: int = arg(1, "blocks of shelves down", low=1, high=32)
    n_agents: int = arg(4, "robots: learners and bots together", low=1, high=MAX_ROBOTS)
    sensor_range: int = arg(1, "how many cells a robot sees in each direction", low=0, high=16)
    request_queue_size: IntRange = arg(
        4, "how many shelves are requested at a time", low=0, high=MAX_CELLS, shared=True
    )
    max_inactivity_steps: int | None = arg(
        None, "steps without a delivery that end an episode; 0 is no limit", low=0
    )
    max_steps: int | None = arg(500, "steps that end an episode; 0 is no limit", low=0)
    reward_type: Literal["global", "individual", "two_stage"] = arg(
        "individual", "who is paid for a delivery, and when", shared=True
    )
    layout: str | None = arg(None, "a warehouse drawn as text, in place of the three sizes")
    normalised_coordinates: bool = arg(False, "whether a robot sees its x and y from 0 to 1")
    observation_type: Literal["flattened", "dict", "image", "image_dict"] = arg(
        "flattened", "rware's forms of the observation; all but the first are made in NumPy"
    )
    image_observation_layers: str = arg(",".join(LAYERS), "of an image, with commas between")
    image_observation_directional: bool = arg(True, "whether an image turns with its robot")

    @property
    def image_layers(self) -> list[str]:
        return [name.strip() for name in self.image_observation_layers.split(",")]

    def check(self) -> None:
        for name in set(self.image_layers) - set(LAYERS):
            raise ValueError(f"image_observation_layers has no {name!r}. {suggest(name, LAYERS)}")
        usual = tuple(self.image_layers) == LAYERS and self.image_observation_directional
        if not usual and not self.observation_type.startswith("image"):
            raise ValueError(
                "image_observation_layers and image_observation_directional need an "
                "observation_type with an image"
            )
        if not self.layout and self.shelf_columns % 2 == 0:
            raise ValueError(f"shelf_columns must be odd, not {self.shelf_columns}")


check_choices(WarehouseConfig, reward_type=RewardType)


class Warehouse(Game[WarehouseConfig]):
    """Robots carry requested shelves to the goals, and put them back. A port of rware.

    A robot can 0 wait, 1 drive forward, 2 turn left, 3 turn right, or 4 lift or put down a shelf.
    Without a load it drives under shelves, and with one it cannot. It may put a shelf down in any
    empty bay, but not on a highway. Bringing a requested shelf to a goal earns 1, and another
    shelf is then requested. Every robot's score is the number of deliveries by all.

    Robots move at once, and no two share a cell. A line of robots moves up together, and a closed
    ring turns, but two cannot swap places. Of several that want one cell, the one that leads the
    longest line gets it. The episode terminates after ``max_steps``.
    """

    title = "Warehouse"
    config_class = WarehouseConfig
    rules = WarehouseRules
    ported_bounds = True
    agent_name = "robot"
    max_seats = MAX_ROBOTS
    rows_end_together = True
    fps = 8
    keys = Keys(
        [
            Key("up w", "forward", Action.FORWARD),
            Key("left a", "turn left", Action.TURN_LEFT),
            Key("right d", "turn right", Action.TURN_RIGHT),
            Key("space", "lift or put down", Action.TOGGLE_LOAD),
            Key("down s", "wait", Action.WAIT),
        ],
        mode="turns",
    )

    @classmethod
    def natural_agents(cls, config: WarehouseConfig) -> int:
        return config.n_agents

    @classmethod
    def bots_needed(cls, config: WarehouseConfig, num_agents: int) -> int:
        return max(config.n_agents - num_agents, 0)

    def setup(self) -> None:
        config = self.config
        sizes = config.shelf_rows, config.shelf_columns, config.column_height
        #: The `Ground` by [y, x].
        self.layout = read_layout(config.layout) if config.layout else build_layout(*sizes)
        self.border = max(config.sensor_range, 1)
        #: The same inside its border, as ``arrays["shelves"]`` is.
        self.ground = np.pad(self.layout, self.border, constant_values=Ground.OUTSIDE)
        self.num_shelves = int(np.sum(self.layout == Ground.BAY))
        self._check_fit()

        length = OWN_SIZE + SIGHT_SIZE * (2 * config.sensor_range + 1) ** 2
        self.observation_space = spaces.Box(-np.inf, np.inf, (length,), np.float32)
        self.action_space = spaces.Discrete(len(Action))

    def _check_fit(self) -> None:
        height, width = self.layout.shape
        source = "layout" if self.config.layout else "shelf_rows, shelf_columns and column_height"
        place = f"the warehouse of {width}x{height} from {source}"
        requests = np.max(self.config.request_queue_size)
        if self.num_seats != self.config.n_agents:
            raise ValueError(
                f"num_agents ({self.num_agents:,}) and num_bots ({self.num_bots:,}) must add up "
                f"to n_agents, the number of robots, which is {self.config.n_agents:,}"
            )
        if self.ground.size > MAX_CELLS:
            raise ValueError(
                f"{place} has {self.ground.size:,} cells, with a border as wide as sensor_range, "
                f"and the most is {MAX_CELLS:,}"
            )
        if self.num_seats > np.isin(self.layout, DRIVABLE).sum():
            raise ValueError(
                f"n_agents is {self.num_seats:,}: so many robots do not fit in {place}"
            )
        if requests >= self.num_shelves:
            raise ValueError(
                f"request_queue_size is {requests:,}, but it must be less than the "
                f"{self.num_shelves:,} shelves of {place}, so that a new one can be requested"
            )

    def seat_teams(self) -> list[int]:
        return [0] * self.num_agents

    def shelves(self, arrays: Arrays, world: int) -> NDArray[np.uint8]:
        """One world's `Shelf` codes, as a ``(height, width)`` view."""
        inside = slice(self.border, -self.border)
        return arrays["shelves"][world, inside, inside]

    def cell_at(self, x: Any, y: Any) -> Any:
        """What ``arrays["robots"]["cell"]`` holds for a place, or for arrays of them."""
        return (y + self.border) * self.ground.shape[1] + x + self.border

    def place_of(self, cell: Any) -> tuple[Any, Any]:
        """The x and y of a cell, or of an array of them."""
        y, x = divmod(cell, self.ground.shape[1])
        return x - self.border, y - self.border

    def coordinates(self) -> NDArray[np.float32]:
        """The x and y of each cell, as observations give them."""
        places = np.stack(self.place_of(np.arange(self.ground.size)), axis=1)
        if self.config.normalised_coordinates:
            places = places / np.maximum(np.subtract(self.layout.shape[::-1], 1), 1)
        return places.astype(np.float32)

    def make_state_space(self) -> spaces.Box:
        height, width = (2, 2) if self.config.normalised_coordinates else self.layout.shape
        robot = [(0, width - 1), (0, height - 1), *[(0, 1)] * (OWN_SIZE - 1)]
        return state_box(np.float32, (self.num_seats, robot), (2 * self.layout.size + 2, [(0, 1)]))

    def scene(self, arrays: Arrays, world: int, seat: int) -> s.Scene:
        standing, robots = self.shelves(arrays, world).copy(), []
        for index, robot in enumerate(arrays["robots"][world]):
            x, y = self.place_of(int(robot["cell"]))
            cargo = Shelf(standing[y, x]) if robot["loaded"] else Shelf.NO_SHELF
            if robot["loaded"]:
                standing[y, x] = Shelf.NO_SHELF
            look = art.robot(art.paint_of(index), int(robot["facing"]), cargo)
            robots.append(s.Pieces((x, y), look))
        shapes: list[s.Shape] = [
            s.Pieces(np.argwhere(standing == shelf)[:, ::-1], look)
            for shelf, look in art.SHELVES.items()
        ]

        x, y = self.place_of(int(arrays["robots"]["cell"][world, seat]))
        reach, (height, width) = self.config.sensor_range, self.layout.shape
        light = np.full(self.layout.shape, UNSEEN_LIGHT)
        light[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1] = 1
        return s.Scene(
            tiles=self.layout,
            palette=art.GROUNDS,
            shapes=[*shapes, *robots],
            light=light,
            focus=(x + 0.5, y + 0.5),
            view=(min(width, VIEW), min(height, VIEW)),
            status=f"robot {seat}   step {arrays['clocks']['steps'][world]}",
            panel=self._panel(arrays, world, robots),
        )

    def _panel(self, arrays: Arrays, world: int, robots: list[s.Pieces]) -> list[s.PanelItem]:
        agents, limit = arrays["agents"][world], self.config.max_steps
        requests = int(np.sum(arrays["shelves"][world] == Shelf.REQUESTED))
        panel: list[s.PanelItem] = [
            s.Heading("Shelves"),
            s.Entry("requested", requests, icon=art.SHELVES[Shelf.REQUESTED]),
            s.Entry("delivered", f"{agents['score'][0]:g}", icon=art.GROUNDS[Ground.GOAL]),
        ]
        if limit:
            panel.append(s.Meter("time", max(limit - arrays["clocks"]["steps"][world], 0), limit))
        panel.append(s.Heading("Rewards"))
        for index, piece in enumerate(robots[:LISTED_ROBOTS]):
            earned = f"{agents['episode_return'][index]:g}"
            panel.append(s.Entry(f"robot {index}", earned, art.paint_of(index), piece.tile))
        return panel

    def check_state(self, arrays: Arrays) -> None:
        robots, ground = arrays["robots"], self.ground.ravel()
        shelves = arrays["shelves"].reshape(len(robots), -1)
        expect(np.isin(ground[robots["cell"]], DRIVABLE), "robots inside the warehouse")
        expect(np.diff(np.sort(robots["cell"])) > 0, "robots in different cells")
        carried = np.zeros(shelves.shape, bool)
        np.put_along_axis(carried, robots["cell"], robots["loaded"] != 0, axis=1)
        present = shelves != Shelf.NO_SHELF
        expect(present | ~carried, "a shelf on each loaded robot")
        expect(~present | carried | (ground == Ground.BAY), "standing shelves in bays only")
        expect(np.any(shelves == Shelf.PLAIN, axis=1), "a shelf that is not requested")

"""What a game shows: plain data that the terminal, the array and the window can all draw.

A game's ``scene`` method returns a `Scene`. A grid game needs little more than its tiles::

    PALETTE = {0: FLOOR, 1: WALL, 2: Tile(GREEN, "()", look="dot", ground=FLOOR)}
    Scene(tiles=arrays["tiles"][world], palette=PALETTE, status="score 3")

and a physics game gives its bounds and some shapes::

    Scene(bounds=(-3, 2, 3, -1), shapes=[Rect((x, 0), (0.5, 0.3), BLUE), Circles(tip, 0.1, RED)])

Points are always ``(x, y)``. The cell ``tiles[y, x]`` covers the square from ``(x, y)`` to
``(x + 1, y + 1)``. Arrays are read during the draw and never copied whole or changed.
"""

import colorsys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

Color = tuple[int, int, int]
Point = tuple[float, float]
Look = Literal["flat", "grid", "block", "dot", "disc"]

RENDER_MODES = ("ansi", "rgb_array", "human")

NIGHT: Color = (17, 22, 33)
SLATE: Color = (52, 63, 86)
GREY: Color = (134, 147, 170)
WHITE: Color = (229, 235, 245)
RED: Color = (247, 108, 116)
ORANGE: Color = (250, 160, 90)
YELLOW: Color = (246, 211, 101)
GREEN: Color = (126, 217, 130)
TEAL: Color = (64, 222, 200)
BLUE: Color = (98, 164, 250)
PURPLE: Color = (184, 142, 248)

_GOLDEN_RATIO = 0.6180339887


def agent_color(index: int) -> Color:
    """A bright colour for agent ``index``, far in hue from those of nearby indices."""
    # Hues come round again after 8 and 13 indices, by when the saturation differs.
    saturation = (0.62, 0.4, 0.52)[index // 5 % 3]
    red, green, blue = colorsys.hsv_to_rgb((0.47 + index * _GOLDEN_RATIO) % 1, saturation, 0.96)
    return round(255 * red), round(255 * green), round(255 * blue)


@dataclass(frozen=True, eq=False)
class Sprite:
    """Pixel art as text: ``Sprite(".g. ggg .b.", {"g": GREEN, "b": ORANGE})``.

    Whitespace separates the rows and ``.`` is transparent. A `Tile` stretches the art over one
    cell, and a `Picture` gives it any place, size and angle. Make each sprite once, not in every
    frame: its drawings are cached.
    """

    art: str
    colors: Mapping[str, Color]

    def __post_init__(self) -> None:
        rows = self.art.split()
        if len({len(row) for row in rows}) != 1:
            raise ValueError(f"a sprite needs rows of one length, got {[len(r) for r in rows]}")
        if unknown := set("".join(rows)) - {".", *self.colors}:
            raise ValueError(f"the sprite has no colour for {sorted(unknown)}")


@dataclass(frozen=True)
class Tile:
    """How one kind of cell, piece or icon looks.

    Attributes:
        color: Its colour. This alone stands for it on the minimap and from far away.
        glyph: One or two narrow characters for the terminal. Without colour nothing else shows.
        look: ``"flat"`` fills the cell, ``"grid"`` adds faint grid lines, ``"block"`` is a
            rounded square, ``"dot"`` a small glowing disc and ``"disc"`` a large solid one.
        label: Text across the tile, such as ``"2048"``, in an ink that contrasts with it.
        sprite: Pixel art, drawn in place of ``look``.
        ground: What shows around a block, dot or sprite. The default is what lies beneath.
    """

    color: Color
    glyph: str = ""
    look: Look = "flat"
    label: str = ""
    sprite: Sprite | None = None
    ground: "Tile | None" = None

    def __post_init__(self) -> None:
        if self.look not in get_args(Look):
            raise ValueError(f"look must be one of {get_args(Look)}, got {self.look!r}")
        if len(self.glyph) > 2:
            raise ValueError(f"a glyph has at most two characters, got {self.glyph!r}")


FLOOR = Tile(NIGHT, look="grid")
WALL = Tile(SLATE, "##", look="block")


@dataclass(frozen=True)
class Chains:
    """Snake-like bodies on the grid, drawn joined up with a head, each in its `agent_color`.

    Only chains that can reach the screen are asked for their cells, so there may be any number.
    From very far away the tiles beneath them show instead.

    Attributes:
        heads: ``(n, 2)`` cells.
        lengths: ``(n,)`` lengths in cells. A chain of length 0 is absent.
        cells: Takes a chain's index and returns its ``(length, 2)`` cells, head first.
    """

    heads: ArrayLike
    lengths: ArrayLike
    cells: Callable[[int], ArrayLike]


@dataclass(frozen=True)
class Pieces:
    """One tile drawn over the grid at one ``(x, y)`` cell or at ``(n, 2)`` of them."""

    cells: ArrayLike
    tile: Tile


@dataclass(frozen=True)
class Circles:
    """One circle or thousands: ``(n, 2)`` centres, with one radius and colour or ``n`` of each.

    A ``width`` above zero draws rings. Sizes are in world units, here and in every shape.
    """

    centers: ArrayLike
    radius: ArrayLike
    color: ArrayLike
    width: float = 0.0
    opacity: float = 1.0


@dataclass(frozen=True)
class Rect:
    """An upright rectangle, with corners rounded by ``radius``. A ``width`` draws its outline."""

    center: Point
    size: Point
    color: Color
    radius: float = 0.0
    width: float = 0.0
    opacity: float = 1.0


@dataclass(frozen=True)
class Lines:
    """A line through ``(k, 2)`` points, or ``(n, k, 2)`` of them. Never thinner than a pixel."""

    points: ArrayLike
    color: Color
    width: float = 0.0
    opacity: float = 1.0


@dataclass(frozen=True)
class Polygon:
    """A filled polygon with ``(k, 2)`` corners."""

    points: ArrayLike
    color: Color
    opacity: float = 1.0


@dataclass(frozen=True)
class Picture:
    """A sprite stretched to ``(width, height)``. A negative width or height mirrors it.

    With no ``angle`` its first row is at the top of the screen. The angle is in radians, and turns
    it about its centre from the x axis towards the y axis: anticlockwise where y points up.
    """

    center: Point
    size: Point
    sprite: Sprite
    angle: float = 0.0
    opacity: float = 1.0


@dataclass(frozen=True)
class Text:
    """One line of ASCII text whose capitals are ``height`` world units tall."""

    center: Point
    text: str
    height: float
    color: Color = WHITE


Shape = Pieces | Circles | Rect | Lines | Polygon | Picture | Text


@dataclass(frozen=True)
class Heading:
    """The title of a part of the side panel."""

    text: str


@dataclass(frozen=True)
class Entry:
    """A line of the side panel: an optional icon, a label and, on the right, a value."""

    label: str
    value: object = ""
    color: Color = WHITE
    icon: Tile | None = None


@dataclass(frozen=True)
class Meter:
    """A bar in the side panel that is full at ``maximum``."""

    label: str
    value: float
    maximum: float
    color: Color = TEAL


@dataclass(frozen=True)
class Icons:
    """An inventory in the side panel: ``(name, icon, count)`` for each slot. Zeros are dimmed."""

    slots: Sequence[tuple[str, Tile, int]]


PanelItem = Heading | Entry | Meter | Icons


@dataclass(frozen=True)
class Scene:
    """One frame of one world. It needs ``tiles`` or ``bounds``.

    Attributes:
        tiles: A 2-D uint8 array of codes. A draw reads only the part that is on screen.
        palette: The `Tile` of each code.
        chains: Bodies drawn over the tiles.
        shapes: Drawn in order over both.
        bounds: ``(left, top, right, bottom)`` of a world without tiles. Give ``top > bottom``
            for a y axis that points up.
        background: The colour of the world where nothing is drawn.
        light: From 0 (dark) to 1, for night and fog: a number, or an array shaped as ``tiles``.
        focus: The point that the camera follows. The middle of a cell is ``(x + 0.5, y + 0.5)``.
        view: The ``(width, height)`` that must show around the focus. The default is everything.
        minimap: Whether a map of the world appears while part of it is off screen.
        status: One line above the world.
        panel: The side panel, from the top. About 28 lines fit, and 22 in a small terminal.
        banner: A message over the world. Lines after the first are smaller.
        footer: Help below the world. ``ocean play`` lists the keys here.
        pixels: The even ``(width, height)`` of ``rgb_array`` frames. Keep it constant.
    """

    tiles: np.ndarray | None = None
    palette: Mapping[int, Tile] = field(default_factory=dict)
    chains: Chains | None = None
    shapes: Sequence[Shape] = ()
    bounds: tuple[float, float, float, float] | None = None
    background: Color = NIGHT
    light: float | np.ndarray = 1.0
    focus: Point | None = None
    view: Point | None = None
    minimap: bool = True
    status: str = ""
    panel: Sequence[PanelItem] = ()
    banner: str = ""
    footer: str = ""
    pixels: tuple[int, int] = (768, 576)

    def __post_init__(self) -> None:
        tiles = self.tiles
        if (tiles is None) == (self.bounds is None):
            raise ValueError("a scene needs either tiles or bounds")
        if tiles is not None and (tiles.ndim != 2 or tiles.dtype != np.uint8):
            raise ValueError(f"tiles must be 2-D uint8, got {tiles.ndim}-D {tiles.dtype}")
        if not all(0 <= code <= 255 for code in self.palette):
            raise ValueError(f"a palette's codes run from 0 to 255, got {list(self.palette)}")
        left, top, right, bottom = self.extent
        if not (np.isfinite(self.extent).all() and left < right and top != bottom):
            raise ValueError(f"the world has no area: (left, top, right, bottom) = {self.extent}")
        if np.ndim(self.light) and (tiles is None or np.shape(self.light) != tiles.shape):
            raise ValueError("light must be a number or an array with the shape of tiles")
        if self.view is not None and not all(side > 0 for side in self.view):
            raise ValueError(f"view must be a positive (width, height), got {self.view}")
        if any(side < 2 or side % 2 for side in self.pixels):
            raise ValueError(f"pixels must be even, as video encoders need, got {self.pixels}")

    @property
    def extent(self) -> tuple[float, float, float, float]:
        """``(left, top, right, bottom)`` of the world, with or without tiles."""
        if self.tiles is not None:
            return 0, 0, self.tiles.shape[1], self.tiles.shape[0]
        assert self.bounds is not None
        return self.bounds

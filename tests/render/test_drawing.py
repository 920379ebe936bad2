"""Scenes as images and as text."""

import math
import re
import string
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ocean_envs.renderers import Viewer, ansi, font, paint, rgb
from ocean_envs.renderers.camera import WHOLE_WORLD, aim, fitting_scale
from ocean_envs.renderers.world import draw_world

from ocean_envs.core import scene as s
from ocean_envs.core.scene import Scene, Tile

BLACK, PURE_RED, PURE_BLUE = (0, 0, 0), (255, 0, 0), (0, 0, 255)
PALETTE = {0: Tile(BLACK), 1: Tile(PURE_BLUE, "##"), 2: Tile(PURE_RED, "()", "dot")}
ESCAPE = re.compile(r"\x1b\[[0-9;]*m")


@pytest.fixture
def no_color(monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")


@pytest.fixture(autouse=True)
def true_color(monkeypatch):
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLORTERM", "truecolor")


def board(text):
    return np.array([[".#o".index(char) for char in row] for row in text.split()], np.uint8)


def picture(scene, width=100, height=100, zoom=1.0):
    return draw_world(scene, aim(scene, width, height, fitting_scale(scene, width, height, zoom)))


def shapes(*items, bounds=(0, 0, 100, 100)):
    return Scene(bounds=bounds, background=BLACK, shapes=items)


def chains(*bodies):
    return s.Chains([b[0] for b in bodies], [len(b) for b in bodies], bodies.__getitem__)


def busy_scenes():
    rng = np.random.default_rng(0)
    sprite = Tile(s.GREEN, sprite=s.Sprite(".g ga", {"g": s.GREEN, "a": s.RED}), ground=s.FLOOR)
    figures = [
        s.Pieces([(1, 1), (30, 20), (-5, 90)], sprite),
        s.Circles(rng.uniform(-5, 60, (30, 2)), rng.uniform(0, 2, 30), s.RED),
        s.Rect((9, 9), (4, 3), s.BLUE, radius=1, width=0.2),
        s.Lines([[(0, 0), (70, 9)], [(3, 3), (3, 3)]], s.WHITE, 0.3),
        s.Polygon([(-9, 0), (20, 4), (5, 80)], s.TEAL, opacity=0.5),
        s.Picture((8, 6), (-9, 400), sprite.sprite, angle=2),
        s.Text((20, 10), "3 : 5", 2),
    ]
    panel = [
        s.Heading("a heading that is far too long to fit"),
        s.Meter("health", 3, 9),
        s.Meter("empty", 0, 0),
        s.Icons([("wood", sprite, count) for count in range(5)]),
        *[s.Entry("a label that is far too long to fit", 10**30, icon=s.WALL)] * 40,
    ]
    common = {"shapes": figures, "panel": panel, "status": "long " * 40, "view": (15, 11)}
    common |= {"banner": "Paused\npress p", "footer": "p: pause   " * 12}
    tiles = rng.integers(0, 6, (37, 53), np.uint8)
    return [
        Scene(
            tiles=tiles,
            palette={**PALETTE, 3: sprite, 4: Tile(s.ORANGE, look="block", label="131072")},
            chains=chains([(3, 3), (3, 4), (4, 4)], [(52, 36)]),
            light=rng.random(tiles.shape),
            **common,
        ),
        Scene(bounds=(0, 37, 53, 0), light=0.5, **common),
    ]


def test_each_cell_has_its_own_square():
    tiles = board("#... .#.# ....")
    image = picture(Scene(tiles=tiles, palette=PALETTE), 40, 30)
    assert np.array_equal(image[..., 2], 255 * tiles.repeat(10, 0).repeat(10, 1))


def test_a_code_that_the_palette_lacks_is_magenta():
    assert picture(Scene(tiles=board("#")))[50, 50].tolist() == [255, 0, 255]


@pytest.mark.parametrize(
    ("cell", "pixel"), [((40, 60), (55, 55)), ((0, 0), (5, 5)), ((99, 98), (105, 95))]
)
def test_the_camera_centres_on_the_focus_but_stays_inside_the_world(cell, pixel):
    tiles = np.zeros((100, 100), np.uint8)
    tiles[cell[::-1]] = 1
    scene = Scene(tiles=tiles, palette=PALETTE, view=(11, 11), focus=np.add(cell, 0.5))
    y, x = np.nonzero(picture(scene, 110, 110)[..., 2])
    assert (len(x), x.mean() + 0.5, y.mean() + 0.5) == (100, *pixel)


@pytest.mark.parametrize("zoom", [1.0, 0.03, WHOLE_WORLD])
def test_a_huge_world_is_never_copied(zoom):
    tiles = np.broadcast_to(np.uint8(1), (7680, 7680))
    scene = Scene(tiles=tiles, palette=PALETTE, light=tiles, view=(40, 30), focus=(4000, 4000))
    tracemalloc.start()
    rgb.draw(scene, size=(320, 240), zoom=zoom), ansi.draw(scene, size=(80, 24), zoom=zoom)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < tiles.size / 8


def test_zoomed_out_all_four_borders_show():
    tiles = np.pad(np.zeros((998, 1998), np.uint8), 1, constant_values=1)
    blue = picture(Scene(tiles=tiles, palette=PALETTE, view=(9, 9)), zoom=WHOLE_WORLD)[..., 2]
    assert np.array_equal(blue, np.pad(np.zeros((48, 98)), 1, constant_values=255))


def test_only_chains_that_can_reach_the_screen_are_asked_for():
    heads, lengths, asked = np.full((65_536, 2), 900), np.full(65_536, 3), []
    heads[[7, 8, 9]] = (5, 5), (12, 5), (12, 7)
    lengths[[8, 9]] = 4, 3
    chain = s.Chains(heads, lengths, lambda i: asked.append(i) or [heads[i]])
    tiles = np.zeros((1000, 1000), np.uint8)
    picture(Scene(tiles=tiles, palette=PALETTE, chains=chain, view=(10, 10), focus=(0, 0)))
    assert sorted(asked) == [7, 8]


def test_a_chain_joins_its_own_cells_and_no_others():
    bodies = chains([(0, 0), (1, 0), (1, 1), (0, 1)], [(2, 1), (2, 0)])
    image = picture(
        Scene(tiles=board("... ..."), background=BLACK, chains=bodies, palette=PALETTE), 120, 80
    )
    assert image[20, 40].any() and image[40, 60].any() and image[60, 40].any()
    assert not image[40, 20].any() and not image[20, 80].any() and not image[60, 79].any()
    assert image[20, 32].tolist() == list(s.agent_color(0))
    assert image[48, 100].tolist() == list(s.agent_color(1))
    eyes = (image == 255).all(axis=2).reshape(2, 40, 3, 40).any(axis=(1, 3))
    assert eyes.tolist() == [[True, False, False], [False, False, True]]


def test_a_sprite_shows_its_ground_or_the_tile_beneath():
    art = Tile(PURE_RED, sprite=s.Sprite("r. .r", {"r": PURE_RED}))
    on_ground = Scene(tiles=board("."), palette={0: replace(art, ground=PALETTE[1])})
    as_piece = Scene(tiles=board("#"), palette=PALETTE, shapes=[s.Pieces((0, 0), art)])
    expected = np.array([[PURE_RED, PURE_BLUE], [PURE_BLUE, PURE_RED]]).repeat(50, 0).repeat(50, 1)
    assert np.array_equal(picture(on_ground), expected)
    assert np.array_equal(picture(as_piece), expected)


@pytest.mark.parametrize(
    ("bounds", "size", "angle", "top_left"),
    [
        ((0, 0, 100, 100), (40, 20), 0, (40, 45)),
        ((0, 100, 100, 0), (40, 20), 0, (40, 45)),
        ((0, 0, 100, 100), (-40, 20), 0, (60, 45)),
        ((0, 0, 100, 100), (40, 20), math.pi / 2, (55, 40)),
        ((0, 100, 100, 0), (40, 20), math.pi / 2, (45, 60)),
    ],
)
def test_a_picture_turns_from_x_towards_y(bounds, size, angle, top_left):
    corner = s.Picture((50, 50), size, s.Sprite("r. ..", {"r": PURE_RED}), angle)
    y, x = np.nonzero(picture(shapes(corner, bounds=bounds))[..., 0])
    assert (len(x), x.mean() + 0.5, y.mean() + 0.5) == (200, *top_left)


def test_light_darkens_cell_by_cell():
    scene = Scene(tiles=board("###"), palette=PALETTE, light=np.array([[1, 0.5, 0]]))
    assert picture(scene, 30, 10)[5, 5::10, 2].tolist() == pytest.approx([255, 128, 0], abs=20)


@pytest.mark.parametrize(
    ("shape", "area", "center"),
    [
        (s.Circles((30.3, 60.6), 20, PURE_RED), math.pi * 400, (30.3, 60.6)),
        (s.Circles([(10.2, 20), (30.2, 40)], [4, 4], PURE_RED), math.pi * 32, (20.2, 30)),
        (s.Circles((50, 50), 20, PURE_RED, width=2), math.pi * 80, (50, 50)),
        (s.Rect((40.5, 20.25), (30, 11), PURE_RED, opacity=0.5), 165, (40.5, 20.25)),
        (s.Lines([(10, 10), (40, 50)], PURE_RED, 4), 200 + 4 * math.pi, (25, 30)),
        (s.Lines([(10, 20), (30, 20), (50, 20)], PURE_RED, 6, 0.5), 120 + 4.5 * math.pi, (30, 20)),
        (s.Lines([(-1e9, 30), (1e9, 30)], PURE_RED, 2), 200, (50, 30)),
        (s.Picture((40.5, 30), (30, 12), s.Sprite("r", {"r": PURE_RED}), 1, 0.5), 180, (40.5, 30)),
        (s.Polygon([(10, 10), (70, 10), (10, 40)], PURE_RED), 900, (30, 20)),
        (s.Polygon([(-50, -50), (-50, 20), (150, 20), (150, -50)], PURE_RED), 2000, (50, 10)),
    ],
)
def test_shapes_cover_their_true_area_at_their_true_place(shape, area, center):
    ink = picture(shapes(shape))[..., 0] / 255
    y, x = np.indices(ink.shape) + 0.5
    assert ink.sum() == pytest.approx(area, rel=0.02)
    assert [np.average(x, weights=ink), np.average(y, weights=ink)] == pytest.approx(
        center, abs=0.1
    )
    upwards = picture(shapes(shape, bounds=(0, 100, 100, 0)))[::-1, :, 0] / 255
    assert np.allclose(upwards, ink, atol=0.02)


@pytest.mark.parametrize("far", [math.nan, math.inf, -1e30])
def test_shapes_that_are_nowhere_draw_nothing(far):
    point, nothing = (far, far), np.zeros((0, 2))
    scene = shapes(
        *(s.Circles(at, 5, PURE_RED) for at in (point, nothing)),
        *(s.Pieces(at, s.WALL) for at in (point, nothing)),
        s.Picture(point, (9, 9), dot := s.Sprite("r", {"r": PURE_RED})),
        s.Picture((50, 50), (9, 9), dot, angle=math.inf),
        s.Picture((50, 50), (0, 9), dot),
        *(kind(at, PURE_RED) for kind in (s.Lines, s.Polygon) for at in ([point] * 3, nothing)),
        s.Rect(point, (5, 5), PURE_RED),
        s.Text(point, "lost", 9),
    )
    assert not picture(replace(scene, focus=point)).any()
    assert "lost" not in ansi.draw(scene, size=(80, 24))


@pytest.mark.parametrize(("radius", "width"), [(0, 0), (30, 0), (99, 0), (99, 9), (5, 2)])
def test_large_boxes_drawn_in_parts_have_no_seams(radius, width, monkeypatch):
    scene = shapes(s.Rect((45.3, 60.1), (80, 90), s.TEAL, radius, width, opacity=0.7))
    in_parts = picture(scene, 300, 300)
    monkeypatch.setattr(paint, "_LARGE_AREA", math.inf)
    assert in_parts.any() and np.array_equal(in_parts, picture(scene, 300, 300))


def test_every_printable_character_has_its_own_glyph():
    characters = string.ascii_letters + string.digits + string.punctuation + " "
    assert len({font.text_mask(char, 10).tobytes() for char in characters}) == len(characters)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.sampled_from(busy_scenes()),
    st.integers(2, 130),
    st.integers(2, 50),
    st.sampled_from([WHOLE_WORLD, 0.25, 0.7, 1.0, 4.0]),
    st.tuples(st.floats(-10, 70), st.floats(-10, 50)),
)
def test_any_scene_fits_any_screen(scene, columns, rows, zoom, focus):
    scene = replace(scene, focus=focus)
    lines = ESCAPE.sub("", ansi.draw(scene, "Title", (columns, rows), zoom)).split("\n")
    assert len(lines) <= rows and max(map(len, lines)) <= columns
    image = rgb.draw(scene, "Title", (4 * columns - 7, 7 * rows - 13), zoom)
    assert image.shape == (7 * rows - 13, 4 * columns - 7, 3)


def test_text_without_colour_is_the_board(no_color):
    scene = Scene(
        tiles=board("##### #...# #.o.#"),
        palette=PALETTE,
        chains=chains([(1, 1), (2, 1)]),
        shapes=[s.Pieces((3, 2), Tile(s.RED, "P1"))],
        status="score 3",
    )
    assert ansi.draw(scene, "Toy", (40, 4)).split("\n") == [
        "Toy  score 3",
        "##########",
        "##@@oo  ##",
        "##  ()P1##",
    ]


def test_text_shows_labels_shapes_and_the_panel(no_color):
    tile = Scene(tiles=board("."), palette={0: Tile(s.RED, look="block", label="131072")})
    assert "131072" in ansi.draw(tile, size=(80, 24))
    assert ansi.draw(shapes(s.Rect((50, 25), (100, 50), s.RED)), size=(4, 3)) == "\n████\n    "
    text = ansi.draw(replace(tile, panel=[s.Meter("food", 3, 9)]), size=(80, 24))
    assert "food     ███░░░░░░     3" in text


def test_colour_is_exact_only_where_the_terminal_says_it_can_be(monkeypatch):
    scene = Scene(tiles=board("#"), palette=PALETTE)
    assert "\x1b[48;2;0;0;255m" in ansi.draw(scene)
    monkeypatch.delenv("COLORTERM")
    assert "\x1b[48;5;21m" in ansi.draw(scene)


def test_text_follows_the_size_of_the_terminal(monkeypatch, no_color):
    monkeypatch.setenv("COLUMNS", "30")
    monkeypatch.setenv("LINES", "10")
    scene = Scene(tiles=np.ones((99, 99), np.uint8), palette=PALETTE, focus=(9, 9))
    assert Viewer("ansi", "", 10).render(scene).split("\n")[1:] == ["#" * 30] * 8


def test_frames_are_fresh_and_keep_their_first_size():
    viewer, (first, second) = Viewer("rgb_array", "Toy", 10), busy_scenes()
    frames = viewer.render(first), viewer.render(replace(second, pixels=(64, 64)))
    assert [(frame.shape, frame.dtype) for frame in frames] == [((576, 768, 3), np.uint8)] * 2
    assert not np.shares_memory(*frames)


def test_text_and_arrays_need_neither_pygame_nor_pillow():
    code = """
import sys; sys.modules.update(pygame=None, PIL=None)
from ocean_envs.core.scene import Scene
from ocean_envs.renderers import Viewer
for mode in ("ansi", "rgb_array"):
    assert len(Viewer(mode, "Toy", 10).render(Scene(bounds=(0, 0, 1, 1), status="hello")))
"""
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (Scene, "either tiles or bounds"),
        (lambda: Scene(tiles=np.zeros((2, 2))), "2-D uint8"),
        (lambda: Scene(bounds=(1, 0, 1, 5)), "no area"),
        (lambda: Scene(tiles=board(".."), light=np.ones((3, 3))), "shape of tiles"),
        (lambda: Scene(tiles=board(".."), view=(0, 3)), "positive"),
        (lambda: Scene(tiles=board(".."), pixels=(641, 480)), "even"),
        (lambda: Scene(tiles=board(".."), palette={256: s.WALL}), "0 to 255"),
        (lambda: Tile(s.RED, look="star"), "look must be"),
        (lambda: Tile(s.RED, "abc"), "two characters"),
        (lambda: s.Sprite("aa a", {"a": s.RED}), "one length"),
        (lambda: s.Sprite("ab", {"a": s.RED}), r"no colour for \['b'\]"),
        (lambda: Viewer("video", "Toy", 10), "render_mode must be"),
    ],
)
def test_a_bad_description_names_its_fault(make, message):
    with pytest.raises(ValueError, match=message):
        make()

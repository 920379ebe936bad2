"""People in games with turns: keys, the cursor and the mouse."""

import numpy as np
import pytest
from ocean_envs.renderers import rgb
from ocean_envs.renderers.screen import KeyEvent, PointerEvent, Screen

from ocean_envs.core import scene as s
from ocean_envs.play import play, show


class Script(Screen):
    """Gives one event whenever the game waits for a person, and then quits."""

    def __init__(self, *events):
        super().__init__("test")
        self.events, self.scenes, self.now = list(events), [], 0.0

    def monotonic(self):
        return self.now

    def wait(self, until):
        self.now += 1
        if until < float("inf"):
            return []
        event = self.events.pop(0) if self.events else "escape"
        return (
            [event] if isinstance(event, tuple) else [KeyEvent(event, True), KeyEvent(event, False)]
        )

    def close(self):
        self.closed = True

    def _size(self):
        return 640, 480

    def _draw(self, scene):
        self.scenes.append((scene, scene.tiles.copy()))

    def _poll(self):
        return []


@pytest.fixture
def played(monkeypatch):
    def run(game, *events, **arguments):
        screen = Script(*events)
        monkeypatch.setattr(show, "time", screen)
        monkeypatch.setattr(show, "open_window", lambda title, scene: screen)
        scores = play(game, seed=0, **arguments)
        scene, tiles = screen.scenes[-1]
        return scene, tiles % 3, scores

    return run


def click(x, y):
    return PointerEvent("click", (x + 0.5, y + 0.5))


def test_digits_the_cursor_and_clicks_all_drop_discs(played):
    _, board, _ = played("connectfour", "1", "left", "space", click(6, 0), "return", players=2)
    assert board[4:].tolist() == [[0] * 6 + [2], [1, 0, 2, 0, 0, 0, 1]]


def test_an_illegal_move_is_not_made(played):
    scene, board, scores = played("go", click(2, 3), click(2, 3), click(0, 0), "x", players=2)
    assert (board[3, 2], board[0, 0], board.sum(), scores) == (1, 2, 3, [])
    assert "white to move, after a pass" in scene.status


def test_the_bot_answers_and_the_end_is_shown(played):
    scene, board, scores = played("connectfour", *"171", side="second", bot_depth=6)
    assert scores == [-1] and "red wins" in scene.status and (board == 1).sum() == 4


def test_a_policy_moves_without_being_asked(played):
    def policy(obs, info, first):
        return np.full(2, 6)

    _, board, _ = played("connectfour", "1", policy=policy, seat=1)
    assert board[4:].tolist() == [[0] * 6 + [1], [2] + [0] * 5 + [1]]


@pytest.mark.parametrize("size", [(640, 480), (333, 777), (40, 30)])
def test_a_pixel_leads_back_to_the_cell_that_is_drawn_there(size):
    tiles = np.arange(12, dtype=np.uint8).reshape(3, 4)
    palette = {code: s.Tile((200, code, 7)) for code in range(12)}
    scene = s.Scene(tiles, palette, footer="some help", panel=[s.Heading("a panel")])
    image = rgb.draw(scene, "title", size)
    for y, x in np.random.default_rng(0).integers(size[::-1], size=(400, 2)):
        at = rgb.locate(scene, size, 1, (x, y))
        on_a_tile = image[y, x, 0] == 200 and image[y, x, 2] == 7
        assert (at is not None) == on_a_tile
        assert at is None or tiles[int(at[1]), int(at[0])] == image[y, x, 1]

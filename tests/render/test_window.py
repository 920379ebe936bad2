"""The ``"human"`` mode, on SDL's invisible driver."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pygame
import pytest
from ocean_envs.renderers import Viewer, rgb
from ocean_envs.renderers.camera import WHOLE_WORLD

from ocean_envs.core.scene import WALL, Scene
from ocean_envs.play.foreign import watch_pictures

SCENE = Scene(tiles=np.zeros((90, 90), np.uint8), palette={0: WALL}, view=(9, 9), pixels=(160, 120))
OPEN_A_WINDOW = """
from ocean_envs.core.scene import Scene
from ocean_envs.renderers import Viewer
viewer, scene = Viewer("human", "Toy", 100), Scene(bounds=(0, 0, 1, 1), pixels=(64, 64))
viewer.render(scene)
"""


@pytest.fixture
def open_viewer(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    viewers = []

    def make(fps=1000):
        viewers.append(Viewer("human", "Toy", fps))
        assert viewers[-1].render(SCENE) is None
        return viewers[-1]

    yield make
    for viewer in viewers:
        viewer.close()


def send(viewer, kind, **details):
    pygame.event.post(pygame.event.Event(kind, window=viewer._window._window, **details))


def shown(viewer):
    return pygame.surfarray.array3d(viewer._window._renderer.to_surface()).swapaxes(0, 1)


def run_python(code, **environment):
    hidden = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER")
    environment |= {name: value for name, value in os.environ.items() if name not in hidden}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


def test_the_window_shows_the_scene_at_its_own_size(open_viewer):
    viewer = open_viewer()
    assert np.array_equal(shown(viewer), rgb.draw(SCENE, "Toy", (200, 150)))
    viewer._window._window.size = 301, 203
    viewer.render(SCENE)
    assert np.array_equal(shown(viewer), rgb.draw(SCENE, "Toy", (301, 203)))


def test_frames_come_no_faster_than_fps(open_viewer):
    start = time.monotonic()
    viewer = open_viewer(fps=20)
    for _ in range(4):
        viewer.render(SCENE)
    assert time.monotonic() - start >= 4 / 20


@pytest.mark.parametrize(
    "close",
    [
        Viewer.close,
        lambda viewer: send(viewer, pygame.WINDOWCLOSE),
        lambda viewer: send(viewer, pygame.KEYDOWN, key=pygame.K_ESCAPE),
    ],
)
def test_a_closed_window_stays_closed_and_leaves_the_others(open_viewer, close):
    first, second = open_viewer(), open_viewer()
    close(first)
    for viewer in (second, first, second, first):
        viewer.render(SCENE)
    assert (first.window_closed, second.window_closed) == (True, False)
    assert np.array_equal(shown(second), rgb.draw(SCENE, "Toy", (200, 150)))
    first.close()


def test_keys_zoom_only_the_window_that_they_were_pressed_in(open_viewer):
    first, second = open_viewer(), open_viewer()
    send(first, pygame.KEYDOWN, key=pygame.K_z)
    for _ in range(2):
        send(second, pygame.KEYDOWN, key=pygame.K_MINUS)
    second.render(SCENE), first.render(SCENE)
    assert np.array_equal(shown(first), rgb.draw(SCENE, "Toy", (200, 150), WHOLE_WORLD))
    assert second._window.zoom == pytest.approx(0.5, abs=1e-5)


def test_a_program_reads_its_own_events_and_the_windows_once_and_in_order(open_viewer):
    viewer = open_viewer()
    pygame.event.clear()
    send(viewer, pygame.KEYDOWN, key=pygame.K_MINUS)
    pygame.event.post(pygame.event.Event(pygame.USEREVENT, key="mine"))
    send(viewer, pygame.KEYUP, key=pygame.K_MINUS)
    for _ in range(3):
        viewer.render(SCENE)
    assert viewer._window.zoom == pytest.approx(0.5**0.5, abs=1e-5)
    types = [event.type for event in pygame.event.get() if hasattr(event, "key")]
    assert types == [pygame.KEYDOWN, pygame.USEREVENT, pygame.KEYUP]


def test_events_that_nobody_reads_do_not_fill_the_queue(open_viewer):
    viewer = open_viewer()
    pygame.event.post(pygame.event.Event(pygame.USEREVENT))
    for x in range(1000):
        send(viewer, pygame.MOUSEMOTION, pos=(x, 0))
    viewer.render(SCENE)
    assert [event.pos[0] for event in pygame.event.get(pygame.MOUSEMOTION)] == [*range(744, 1000)]
    assert len(pygame.event.get(pygame.USEREVENT)) == 1


def test_a_quit_that_is_left_for_the_program_closes_no_later_window(open_viewer):
    first = open_viewer()
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    first.render(SCENE)
    assert first.window_closed and not open_viewer().window_closed
    assert len(pygame.event.get(pygame.QUIT)) == 1


def test_watching_a_foreign_game_leaves_the_programs_window_and_events(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    pygame.display.init()
    own, steps = pygame.display.set_mode((9, 9)), []
    pygame.event.post(pygame.event.Event(pygame.USEREVENT))
    picture = np.zeros((30, 20, 3), np.uint8).swapaxes(0, 1)
    match = SimpleNamespace(fps=1000, frame=lambda: picture, step=lambda: steps.append(1))
    watch_pictures(match, "Toy", 3)
    assert len(steps) == 3 and len(pygame.event.get(pygame.USEREVENT)) == 1
    assert pygame.display.get_surface() is own and own.get_size() == (9, 9)
    pygame.display.quit()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
@pytest.mark.parametrize("logged_in", [False, True])
def test_no_display_is_an_error_and_not_an_invisible_window(logged_in, tmp_path):
    result = run_python(OPEN_A_WINDOW, XDG_RUNTIME_DIR=str(tmp_path) if logged_in else "")
    assert result.stderr.startswith("Traceback")
    assert "OSError: cannot open a window: there is no display" in result.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_open_window_does_not_swallow_sigterm():
    code = OPEN_A_WINDOW + "import signal; signal.raise_signal(signal.SIGTERM)"
    assert run_python(code, SDL_VIDEODRIVER="dummy").returncode == -signal.SIGTERM


@pytest.mark.parametrize("then", ["", "pygame.display.init(); pygame.display.set_mode((9, 9))"])
def test_other_code_may_shut_pygame_down(then):
    code = f"""{OPEN_A_WINDOW}
import pygame
pygame.display.quit(); pygame.quit()
{then}
viewer.render(scene); viewer.close()
assert viewer.window_closed
"""
    result = run_python(code, SDL_VIDEODRIVER="dummy")
    assert result.returncode == 0, result.stderr


def test_on_macos_only_the_main_thread_uses_a_window(open_viewer, monkeypatch):
    viewer = open_viewer()
    monkeypatch.setattr(sys, "platform", "darwin")
    with ThreadPoolExecutor(1) as elsewhere:
        for call in (open_viewer, lambda: viewer.render(SCENE), viewer.close):
            with pytest.raises(OSError, match="outside its main thread"):
                elsewhere.submit(call).result()
    assert viewer.render(SCENE) is None

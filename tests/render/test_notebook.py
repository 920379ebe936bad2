"""What a notebook shows of an environment."""

import base64
import io
import re

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from ocean_envs.renderers import png
from PIL import Image

import ocean_envs
from ocean_envs import play
from tests import toy
from tests.support import writable

SNAKE = "Ocean/Snake-v0"
MAKERS = {
    "single": lambda **arguments: gym.make(SNAKE, **arguments).unwrapped,
    "vector": lambda **arguments: gym.make_vec(SNAKE, 2, **arguments),
    "parallel": lambda **arguments: ocean_envs.parallel_env(SNAKE, **arguments),
    "aec": lambda **arguments: ocean_envs.aec_env(SNAKE, **arguments),
    "sb3": lambda **arguments: ocean_envs.sb3_vec_env(SNAKE, 2, **arguments),
}


def decode(data):
    Image.open(io.BytesIO(data)).verify()  # the checksums
    return np.asarray(Image.open(io.BytesIO(data), formats=["PNG"]))


@pytest.mark.parametrize("shape", [(1, 1, 3), (5, 7, 3), (300, 2, 3)])
def test_pillow_reads_the_pixels_back(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, np.uint8)[::-1]
    np.testing.assert_array_equal(decode(png.encode(image)), image)


@pytest.mark.parametrize("api", MAKERS)
def test_it_shows_the_first_frame_with_no_render_mode(api):
    env, rendered = MAKERS[api](), MAKERS[api](render_mode="rgb_array")
    rendered.reset()
    before = rendered.snapshot()
    env.restore(before)
    frame = rendered.get_images() if api == "sb3" else rendered.render()
    expected = frame[0] if api in ("vector", "sb3") else frame
    np.testing.assert_array_equal(decode(env._repr_png_()), expected)
    assert env.snapshot() == before


def test_it_follows_an_agent_that_is_still_playing():
    env = ocean_envs.parallel_env(toy.ID, num_agents=2, render_mode="rgb_array")
    env.reset(seed=0)
    writable(env)["places"][0] = 6, 1
    env.step({"agent_0": 1, "agent_1": 1})
    assert env.agents == ["agent_1"]
    np.testing.assert_array_equal(decode(env._repr_png_()), env.render())


def test_with_no_state_to_draw_it_leaves_the_notebook_to_show_text():
    envs = gym.make_vec(SNAKE, 2)
    assert envs._repr_png_() is None
    envs.reset(seed=0)
    envs.step_async([0, 0])
    assert envs._repr_png_() is None
    envs.step_wait()
    assert envs._repr_png_()
    envs.close()
    assert envs._repr_png_() is None


def test_watch_shows_a_playing_video_in_a_real_kernel(tmp_path):
    manager, client = pytest.importorskip("jupyter_client.manager").start_new_kernel(120)
    cell, messages = "watch('cartpole', 'trained', steps=8, max_episode_steps=5, seed=0)", []
    try:
        cell = f"from ocean_envs.play import watch\n{cell}"
        client.execute_interactive(cell, output_hook=messages.append, timeout=120)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    shown, result = (each["content"]["data"] for each in messages if "data" in each["content"])
    assert result["text/plain"] == "[5.0]" and "<video autoplay loop muted" in shown["text/html"]
    data = re.search(r'data:video/mp4;base64,([^"]+)', shown["text/html"])[1]
    (tmp_path / "a.mp4").write_bytes(base64.b64decode(data))
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 8


def test_a_png_is_the_game_after_the_steps(tmp_path):
    envs = gym.make_vec("Ocean/2048-v0", 1, render_mode="rgb_array")
    envs.reset(seed=3)
    for _ in range(5):
        envs.step(envs.bot_actions())
    path = play.record("2048", tmp_path / "a.PNG", steps=3, skip=2, seed=3)
    np.testing.assert_array_equal(decode(path.read_bytes()), envs.render()[0])
    with pytest.raises(ValueError, match="a PNG is one picture"):
        play.record("2048", path, fps=5)

"""What a notebook shows of an environment."""

import io

import gymnasium as gym
import numpy as np
import pytest
from ocean_envs.renderers import png
from PIL import Image

import ocean_envs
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

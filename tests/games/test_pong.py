import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocean_envs
from ocean_envs.testing import check_game
from tests.support import assert_twin_agrees, scripted_actions, trajectory_hash, writable
from tests.twins.pong import Twin

ID = "Ocean/Pong-v0"
STAY, UP, DOWN = range(3)
TURN = 0.88  # where the default ball's middle is when it touches a face
WILD = {
    "ball_speed": (0.005, 0.5),
    "speed_up": (1.0, 2.0),
    "ball_size": (0.01, 0.4),
    "paddle_speed": (0.0, 0.5),
    "paddle_height": (0.02, 2.0),
    "bot_skill": (0.0, 1.0),
}


class Court:
    """Two learners, with the ball and the paddles put in place."""

    def __init__(self, ball, paddles=(0, 0), points=(0, 0), **arguments):
        self.envs = gym.make_vec(ID, 2, num_agents=2, **arguments)
        self.envs.reset(seed=0)
        state = writable(self.envs)
        state["ball"][0] = ball
        state["paddles"]["y"], state["paddles"]["points"] = paddles, points

    def step(self, left=STAY, right=STAY):
        self.seen, rewards, self.terminated, _, self.info = self.envs.step([left, right])
        self.ball = self.envs.arrays["ball"][0].tolist()
        self.paddles = self.envs.arrays["paddles"]["y"][0].tolist()
        return rewards.tolist()


def first_scores(envs, policy):
    observations, scores = envs.reset(seed=0)[0], np.full(envs.num_envs, np.nan)
    while np.isnan(scores).any():
        observations, _, terminated, truncated, info = envs.step(policy(observations))
        if (first := (terminated | truncated) & np.isnan(scores)).any():
            scores[first] = info["score"][first]
    return scores


def follow_the_ball(observations):
    gap = observations[:, 1] - observations[:, 4]
    return UP * (gap > 0.02) + DOWN * (gap < -0.02)


def test_paddles_move_and_stop_at_the_walls():
    court = Court((0, 0, 0.04, 0), paddles=(0.8, 0.1))
    court.step(UP, DOWN)
    assert court.paddles == pytest.approx([0.82, 0.06])


def test_the_ball_bounces_off_a_wall():
    court = Court((0, 0.95, 0.04, 0.03))
    court.step()
    assert court.ball == pytest.approx((0.04, 0.94, 0.04, -0.03))


@pytest.mark.parametrize("offset", [-0.99, -0.5, 0, 0.25, 0.99])
def test_a_return_is_faster_and_steeper_towards_the_end_of_the_paddle(offset):
    y = offset * 0.22
    court = Court((TURN - 0.01, y, 0.04, 0), hit_reward=0.25, speed_up=1.5)
    assert court.step() == [0, 0.25]
    assert court.ball == pytest.approx((TURN - 0.045, y + 0.045 * offset, -0.06, 0.06 * offset))


def test_a_miss_is_a_point_and_a_serve_to_the_side_that_missed():
    court = Court((-TURN, 0.33, -0.2, 0), (0.1, 0.5), point_reward=2, miss_reward=-3, frame_skip=8)
    assert court.step() == [-3, 2]
    assert (court.ball[0], court.ball[2], court.paddles) == (0, -0.04, [0, 0])
    assert court.seen[:, 6:].tolist() == [[0, np.float32(0.2)], [np.float32(0.2), 0]]
    assert not court.terminated.any()


def test_the_last_point_ends_the_match_for_both():
    court = Court((TURN, 0.5, 0.04, 0), points=(4, 4))
    court.step()
    assert court.terminated.all()
    assert court.info["score"].tolist() == [1, -1]


@given(st.floats(0.005, 0.5), st.floats(0, 0.999), st.floats(-1, 1), st.floats(-0.99, 0.99))
def test_the_ball_never_passes_through_a_paddle(speed, time, slope, offset):
    face, reach = 0.915, 0.015  # of the smallest ball, on the smallest paddle
    ball = (face - speed * time, offset * reach - slope * speed * time, speed, slope * speed)
    court = Court(ball, ball_size=0.01, paddle_height=0.02, hit_reward=1)
    assert court.step() == [0, 1]
    assert court.ball[0] <= face + 1e-12
    assert court.ball[2] < 0


def test_a_bounce_and_a_return_in_one_frame():
    court = Court((TURN - 0.3, 0.86, 0.4, 0.4), paddles=(0, 0.76), speed_up=1)
    court.step()
    assert court.ball == pytest.approx((TURN - 0.1, 0.76, -0.4, 0))


def test_a_skipped_step_is_that_many_frames():
    one, four = (Court((0.8, 0.1, 0.04, 0.02), frame_skip=skip) for skip in (1, 4))
    for _ in range(4):
        one.step(UP, UP)
    four.step(UP, UP)
    assert one.ball[2] < 0
    assert (one.ball, one.paddles) == (four.ball, four.paddles)


@pytest.mark.parametrize("obs_type", ["state", "pixels"])
def test_each_side_sees_what_the_other_would_in_its_place(obs_type):
    arguments = {"obs_type": obs_type, "frame_stack": 1, "frame_skip": 4}
    court = Court((0.7, 0.3, 0.04, -0.01), (-0.4, 0.1), (1, 3), **arguments)
    mirror = Court((-0.7, 0.3, -0.04, -0.01), (0.1, -0.4), (3, 1), **arguments)
    for left, right in [(UP, UP), (DOWN, STAY), (STAY, DOWN)]:
        court.step(left, right)
        mirror.step(right, left)
        np.testing.assert_array_equal(court.seen, mirror.seen[::-1])
    assert court.ball[2] < 0


def test_pixels():
    court = Court((0, 0.5, 0.05, 0), (-0.8, 0), obs_type="pixels", resolution=20, ball_size=0.2)
    court.step()
    court.step()
    expected = np.zeros((2, 20, 20), np.uint8)
    expected[:, 16:20, 0], expected[:, 8:12, 19] = 192, 128
    expected[0, 4:6, 11:13] = expected[1, 4:6, 13:15] = 255
    np.testing.assert_array_equal(court.seen[0, 2:], expected)


def test_even_the_smallest_ball_shows_in_every_frame():
    envs = gym.make_vec(ID, 8, obs_type="pixels", resolution=20, ball_size=0.01)
    envs.reset(seed=0)
    for _ in range(100):
        assert ((envs.step(envs.bot_actions())[0] == 255).sum(axis=(2, 3)) == 1).all()


def test_one_side_can_start_again_while_the_other_plays_on():
    court = Court((0, 0, 0.04, 0), (0.5, 0.5), (2, 3))
    seen, _ = court.envs.reset(options={"reset_mask": np.array([True, False])})
    assert seen[0, 4:].tolist() == pytest.approx([0, 0.5, 0, 0.6])


def test_the_default_bot_beats_following_the_ball_and_skill_matters():
    weak, usual, best = (
        first_scores(gym.make_vec(ID, 64, **arguments), follow_the_ball).mean()
        for arguments in ({"bot_skill": 0.5}, {}, {"bot_skill": 1})
    )
    assert weak > 3
    assert best + 1 < usual < -0.5


def test_neither_seat_has_an_advantage():
    envs = gym.make_vec(ID, 1000, num_agents=2, points_to_win=1, frame_skip=4)
    assert abs(first_scores(envs, lambda _: envs.bot_actions())[::2].mean()) < 0.12


@pytest.mark.parametrize("obs_type", ["state", "pixels"])
def test_any_settings_stay_in_bounds(obs_type):
    arguments = {"obs_type": obs_type, "resolution": 21, "points_to_win": 1, **WILD}
    envs, stream = gym.make_vec(ID, 32, num_agents=2, **arguments), [1]
    envs.reset(seed=1)
    for _ in range(300):
        observations, rewards, *_ = envs.step(scripted_actions(envs, stream))
        assert observations in envs.observation_space
        assert (rewards[::2] == -rewards[1::2]).all()
        envs.restore(envs.snapshot())


@pytest.mark.parametrize(
    ("steps", "arguments"),
    [
        (3000, {}),
        (1000, {"num_agents": 2, "frame_skip": 3, "hit_reward": 0.1, "max_episode_steps": 90}),
        (1500, {"points_to_win": 2, **WILD}),
        (200, {"obs_type": "pixels", "points_to_win": 1}),
        (300, {"obs_type": "pixels", "num_agents": 2, "resolution": 33, "frame_stack": 2, **WILD}),
    ],
)
def test_the_twin_agrees(steps, arguments):
    assert assert_twin_agrees(ID, Twin, steps, tolerance=1e-6, **arguments) > 0


@pytest.mark.parametrize(
    "arguments",
    [{"obs_type": "pixels"}, {"num_agents": 1, "points_to_win": 1, "frame_skip": 16, **WILD}],
)
def test_conformance(arguments):
    check_game(ID, steps=30, **arguments)


def test_a_cnn_policy_of_sb3_takes_the_pixels_as_they_are():
    sb3 = pytest.importorskip("stable_baselines3")
    envs = ocean_envs.sb3_vec_env(ID, 4, obs_type="pixels")
    model = sb3.PPO("CnnPolicy", envs, n_steps=8, batch_size=32, n_epochs=1, seed=0, device="cpu")
    first_layer = model.policy.features_extractor.cnn[0]
    before = first_layer.weight.detach().clone()
    model.learn(32)
    assert model.get_env() is envs  # no wrapper had to transpose or stack
    assert first_layer.in_channels == 4
    assert (first_layer.weight != before).any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_agents": 3, "num_envs": 3}, "at most 2"),
        ({"num_bots": 0}, "num_bots must be 1"),
        ({"obs_type": "rgb"}, '"state" or "pixels"'),
        ({"ball_speed": 0}, "ball_speed"),
        ({"frame_skip": 0}, "frame_skip"),
        ({"bot_skill": (0.5, 1.5)}, "bot_skill"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(ID, **arguments)


@pytest.mark.parametrize(
    ("array", "field", "value"),
    [
        ("ball", "x", 0.9),
        ("ball", "y", -0.99),
        ("ball", "vx", 0),
        ("ball", "vy", 0.05),
        ("paddles", "y", 1e300),
        ("paddles", "points", 6),
        ("frames", "ball_x", 1e300),
    ],
)
def test_impossible_snapshots_are_refused(array, field, value):
    envs = Court((0, 0, 0.04, 0), obs_type="pixels").envs
    writable(envs)[array][field] = value
    with pytest.raises(ValueError, match="damaged"):
        envs.restore(envs.snapshot())


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"steps": 1500}, "cfb7c3b4ac61b37f"),
        ({"num_agents": 2, "points_to_win": 2, **WILD}, "f4b451b29614040d"),
        ({"obs_type": "pixels"}, "2687037e37d77e33"),
    ],
)
def test_golden_trajectories(arguments, expected):
    assert trajectory_hash(ID, **arguments) == expected

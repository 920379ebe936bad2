"""What programs for MiniGrid do: its wrappers, its attributes, and other forms of observation."""

import copy
import inspect
import pickle

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs

twin = pytest.importorskip("tests.twins.rooms")
wrappers = pytest.importorskip("minigrid.wrappers")
things = pytest.importorskip("minigrid.core.world_object")

pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")

DOOR_KEY = "Ocean/MiniGrid-DoorKey-8x8-v0"
WRAPPERS = {
    name: kind
    for name, kind in inspect.getmembers(wrappers, inspect.isclass)
    if kind.__module__ == wrappers.__name__
}
KEYWORDS = {"NoDeath": {"no_death_types": ("lava",)}, "ViewSizeWrapper": {"agent_view_size": 9}}


class FromTheOriginal(gym.Wrapper):
    """Gives the port the start that the original has."""

    def __init__(self, env, theirs):
        super().__init__(env)
        self.theirs = theirs

    def reset(self, *, seed=None, options=None):
        return self.env.reset(seed=seed, options={"state": twin.start_of(self.theirs.unwrapped)})


def pair(game_id, **arguments):
    theirs = gym.make(game_id.removeprefix("Ocean/"))
    return FromTheOriginal(gym.make(game_id, **arguments), theirs), theirs


@pytest.mark.parametrize("name", WRAPPERS)
@pytest.mark.parametrize("task", ["DoorKey-6x6", "LavaCrossingS9N2"])
def test_each_wrapper_gives_what_it_gives_on_the_original(name, task):
    ours, theirs = pair(f"Ocean/MiniGrid-{task}-v0", mission=True)
    ours, theirs = (WRAPPERS[name](env, **KEYWORDS.get(name, {})) for env in (ours, theirs))
    rng, seed, burns = np.random.default_rng(0), None if name == "ReseedWrapper" else 1, 0
    for _ in range(3):
        expected = theirs.reset(seed=seed)[0]
        np.testing.assert_equal(ours.reset(seed=seed)[0], expected)
        for _ in range(60):
            action, draws = rng.integers(ours.action_space.n), rng.integers(99)
            if name == "StochasticActionWrapper":
                ours.unwrapped._np_random = np.random.default_rng(draws)
                theirs.np_random = np.random.default_rng(draws)
            if name == "NoDeath" and rng.random() < 0.5:
                action = 2
            np.testing.assert_equal(ours.step(action)[:4], result := theirs.step(action)[:4])
            burns += result[1] < 0
            if result[2] or result[3]:
                break
    assert bool(burns) == (name == "NoDeath" and "Lava" in task)


def test_without_such_a_wrapper_a_step_after_lava_is_refused():
    env = gym.make("Ocean/MiniGrid-DistShift1-v0")
    env.reset(seed=0)
    assert [env.step(2)[2] for _ in range(2)] == [False, True]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(2)


@pytest.mark.parametrize(
    ("obs_type", "wrapper", "size"),
    [
        ("full", "FullyObsWrapper", {}),
        ("one_hot", "OneHotPartialObsWrapper", {}),
        *(("pixels", "RGBImgPartialObsWrapper", {"tile_size": size}) for size in (8, 5)),
        *(("full_pixels", "RGBImgObsWrapper", {"tile_size": size}) for size in (8, 12)),
    ],
)
@pytest.mark.parametrize(
    "task", ["ObstructedMaze-1Dlhb", "DistShift2", "DoorKey-6x6", "Playground"]
)
def test_a_batch_has_what_the_wrappers_give(obs_type, wrapper, size, task):
    game_id = f"Ocean/MiniGrid-{task}-v0"
    theirs = wrappers.ImgObsWrapper(WRAPPERS[wrapper](gym.make(game_id[6:]), **size))
    envs = gym.make_vec(game_id, 2, obs_type=obs_type, **size)
    assert envs.single_observation_space == theirs.observation_space
    expected, over, rng = theirs.reset(seed=0)[0], False, np.random.default_rng(0)
    seen = envs.reset(seed=0, options={"state": twin.start_of(theirs.unwrapped)})[0]
    while not over:
        np.testing.assert_array_equal(seen[1], expected)
        action = envs.bot_actions()[0] if rng.random() < 0.7 else rng.integers(6)
        expected, _, *endings, _ = theirs.step(action)
        seen, over = envs.step([action] * 2)[0], any(endings)


def test_flat_observations_end_with_a_mission_that_matters():
    told, flat = (
        gym.make_vec("Ocean/MiniGrid-PutNear-8x8-N3-v1", 50, **form)
        for form in ({"mission": True}, {"obs_type": "flat"})
    )
    words, codes = told.reset(seed=0)[0]["mission"], flat.reset(seed=0)[0][:, 147:]
    pairs = set(zip(words, map(bytes, codes), strict=True))
    assert len(pairs) == len(set(words)) == len(np.unique(codes, axis=0)) > 30
    assert told.step([0] * 50)[0] in told.observation_space


def test_attributes_read_as_the_originals_do():
    ours, theirs = pair("Ocean/MiniGrid-ObstructedMaze-1Dlhb-v0")
    theirs.reset(seed=0), ours.reset(seed=0)
    names = "agent_pos agent_dir front_pos dir_vec right_vec step_count steps_remaining max_steps"
    names += " width height mission actions agent_view_size see_through_walls"
    held, over = set(), False
    while not over:
        a, b = ours.unwrapped, theirs.unwrapped
        for name in names.split():
            np.testing.assert_equal(getattr(a, name), getattr(b, name), name)
        assert (a.hash(), a.pprint_grid(), a.grid) == (b.hash(), b.pprint_grid(), b.grid)
        np.testing.assert_equal(a.get_frame(tile_size=4), b.get_frame(tile_size=4))
        held.add(a.carrying and a.carrying.type)
        theirs.step(action := a.bot_actions())
        over = ours.step(action)[2]
    assert held == {None, "ball", "key"}


def test_assignments_take_effect():
    env = gym.make(DOOR_KEY).unwrapped
    env.reset(seed=0)
    env.grid.set(2, 1, things.Door("red", is_locked=True))
    env.put_obj(things.Goal(), 3, 1)
    env.agent_pos, env.agent_dir, env.carrying = (1, 1), 0, things.Key("red")
    env.max_steps, env.step_count = 100, 47
    assert [env.step(action)[1] for action in (5, 2, 2)] == [0, 0, 1 - 0.9 * 0.5]

    env.reset(seed=0)
    saved, copied = env.grid, copy.deepcopy(env.grid)
    env.reset(seed=1)
    assert env.grid != saved == copied
    copied.get(0, 0).color = "blue"
    env.grid = copied
    assert env.grid.get(0, 0).color == "blue" and env.grid.get(*env.place_agent()) is None
    assert pickle.loads(pickle.dumps(env)).hash() == env.hash()


class Trap(things.Floor):
    """An object with rules of its own."""


@pytest.mark.parametrize(
    "change",
    [
        "env.agent_pos = (8, 1)",
        "env.agent_pos = (1.5, 1)",
        "env.agent_pos = None",
        "env.agent_dir = 4",
        "env.mission = 'other'",
        "env.width = 9",
        "env.front_pos = (1, 1)",
        "env.front_pos[0] = 1",
        "env.gen_obs = lambda: None",
        "env._gen_grid = lambda width, height: None",
        "env.carrying = things.Wall()",
        "env.grid = None",
        "env.grid.grid[9] = things.Goal()",
        "env.grid.get(0, 0).color = 'red'",
        "env.grid.set(1, 1, Trap())",
        "env.grid.set(1, 1, things.Box('red', things.Ball()))",
        "env.grid.set(-1, 1, things.Goal())",
    ],
)
def test_what_cannot_take_effect_is_refused(change):
    env = gym.make(DOOR_KEY).unwrapped
    env.reset(seed=0)
    before = env.snapshot()
    with pytest.raises((AttributeError, ValueError, TypeError)):
        exec(change, globals(), {"env": env})
    assert env.snapshot() == before


def test_an_object_that_is_on_the_board_refuses_later_changes():
    env, door = gym.make(DOOR_KEY).unwrapped, things.Door("red")
    env.reset(seed=0)
    env.grid.set(1, 1, door)
    with pytest.raises(AttributeError, match=r"grid\.set"):
        door.is_open = True


def test_multi_input_policy_takes_the_dict():
    ppo = pytest.importorskip("stable_baselines3").PPO
    envs = ocean_envs.sb3_vec_env("Ocean/MiniGrid-Empty-5x5-v0", 2)
    assert ppo("MultiInputPolicy", envs, n_steps=32, n_epochs=1).learn(64).num_timesteps == 64
    assert len(envs.get_attr("agent_pos")) == 2 and len(envs.env_method("hash")[1]) == 16

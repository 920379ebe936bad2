"""Ids, arguments and attributes of the originals, in every family."""

import importlib
import inspect

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from ocean_envs import registry
from ocean_envs.core.step.fields import flatten
from ocean_envs.evaluation import evaluate
from ocean_envs.training import make_config, train
from tests.support import GAME_IDS

pytestmark = pytest.mark.filterwarnings("ignore:.*is out of date")

CLASSIC = [id for id, spec in gym.registry.items() if "classic_control" in str(spec.entry_point)]
FORAGING, RWARE = "Foraging-8x8-2p-2f-coop-v3", "rware-tiny-2ag-v2"
PARTICLES = ["simple_spread-v4", "simple_speaker_listener-v4", "simple_adversary-v3"]


def both(name, **arguments):
    importlib.import_module(registry.find(f"Ocean/{name}").imitation().package)
    theirs = gym.make(name, disable_env_checker=True, **arguments)
    tuples = isinstance(theirs.action_space, gym.spaces.Tuple)
    return gym.make(f"Ocean/{name}", tuples=tuples, **arguments), theirs


def length_of(env, action):
    env.reset(seed=0)
    return next(steps for steps in range(1, 10**4) if any(env.step(action)[2:4]))


# Ids and arguments


@pytest.mark.parametrize(("package", "count"), [("lbforaging", 1920), ("rware", 228)])
def test_every_id_is_there_with_the_originals_arguments(package, count):
    pytest.importorskip(package)
    specs = [x for x in gym.registry.values() if str(x.entry_point).startswith(f"{package}.")]
    assert len(specs) == count
    for spec in specs:
        entry, given = registry.find(f"Ocean/{spec.id}"), dict(spec.kwargs)
        given["max_steps"] = given.pop("max_episode_steps", given.get("max_steps"))
        if given.get("request_queue_size", 0) >= 32 and "tiny" in spec.id:
            with pytest.raises(ValueError, match="less than the 32 shelves"):
                gym.make(entry.id)  # the original fails too, at its reset or first delivery
            continue
        own, asked = (registry.make_game(entry, each, True) for each in ({}, given))
        assert own.observation_space == asked.observation_space
        differ = {k for k, v in vars(own.config).items() if v != getattr(asked.config, k)}
        assert differ <= {"sight"} and getattr(own, "sight", 0) == getattr(asked, "sight", 0)


@pytest.mark.parametrize("name", CLASSIC)
def test_classic_control_has_its_ids_attributes_and_options(name):
    ours, theirs = both(name)
    if name != "CartPole-v0":  # Ocean's is older than its port of that name
        assert ours.spec.max_episode_steps == theirs.spec.max_episode_steps
        assert ours.spec.reward_threshold == theirs.spec.reward_threshold
        assert ours.observation_space == theirs.observation_space
    assert ours.unwrapped.state is None
    options = {"x_init": 0, "y_init": 0} if "Pendulum" in name else {"low": 0.1, "high": 0.1}
    np.testing.assert_allclose(*(env.reset(options=options)[0] for env in (ours, theirs)), 1e-6)
    drawing = ("screen", "clock", "isopen", "action_arrow", "domain_fig", "last_u", "steps_beyond")
    own = set(dir(theirs.unwrapped)) - set(dir(gym.Env)) - {"action_space", "observation_space"}
    for attribute in (x for x in own if not x.lower().startswith(("_", *drawing))):
        found, expected = (getattr(env.unwrapped, attribute) for env in (ours, theirs))
        if callable(expected):
            found, expected = found(), expected()
        assert np.array_equal(found, expected) or np.allclose(found, expected, 1e-7), attribute


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("CartPole-v1", {"state": (1, 0.5, 0.1, 0), "gravity": 3, "force_mag": 20}),
        ("CartPole-v1", {"masspole": 0.5, "length": 2, "total_mass": 1.5, "polemass_length": 1}),
        ("Pendulum-v1", {"state": np.array([0.2, 3]), "m": 4, "l": 3, "g": 2, "dt": 0.1}),
        ("MountainCar-v0", {"state": [0.2, 0.03], "force": 0.01, "goal_position": 0.21}),
        ("MountainCarContinuous-v0", {"state": [0.2, 0.03], "power": 0.01}),
        ("Acrobot-v1", {"LINK_MASS_1": 3, "LINK_MOI": 2, "book_or_nips": "nips", "dt": 0.1}),
    ],
)
def test_an_assignment_takes_effect_in_the_next_step(name, changes):
    ours, theirs = both(name)
    ours.reset(seed=0), theirs.reset(seed=0)
    theirs.unwrapped.state = np.array(ours.unwrapped.state)
    for attribute, value in changes.items():
        setattr(ours.unwrapped, attribute, value), setattr(theirs.unwrapped, attribute, value)
        np.testing.assert_equal(getattr(ours.unwrapped, attribute), value)
    action = np.ones(1, np.float32) if ours.action_space.shape else 1
    for found, expected in zip(ours.step(action)[:4], theirs.step(action)[:4], strict=True):
        np.testing.assert_allclose(found, expected, 1e-5)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("CartPole-v1", "env.tau = 0.1"),
        ("CartPole-v1", "env.total_mass = 5"),
        ("CartPole-v1", "env.state[0] = 1"),
        ("CartPole-v1", "env.state = [1, 2]"),
        ("CartPole-v1", "env.state = [np.nan] * 4"),
        ("CartPole-v1", "env.length = 'long'"),
        ("Pendulum-v1", "env.m = -1"),
        ("Pendulum-v1", "env.max_torque = 5"),
        (FORAGING, "env.field[3, 3] = 1"),
        (FORAGING, "env.field = np.ones((8, 8))"),
        (FORAGING, "env.players[0].position = (8, 0)"),
        (FORAGING, "env.players[0].reward = 1"),
        (FORAGING, "env.sight = 2"),
        (RWARE, "env.agents[0].x = 10"),
        (RWARE, "env.agents[0].carrying_shelf = env.shelfs[0]"),
        (RWARE, "env.shelfs[0].x = 0"),
        (RWARE, "env.request_queue = []"),
        (RWARE, "env.request_queue[0] = env.shelfs[0]"),
        ("simple_spread-v4", "env.world.agents[0].state.p_pos[0] = 1"),
        ("simple_spread-v4", "env.world.agents[0].size = 1"),
        ("simple_spread-v4", "env.world.dt = 1"),
    ],
)
def test_an_assignment_that_cannot_take_effect_is_refused(name, change):
    env = gym.make(f"Ocean/{name}").unwrapped
    env.reset(seed=0)
    before = env.snapshot()
    with pytest.raises((AttributeError, ValueError, TypeError)):
        exec(change, {"env": env, "np": np})
    assert env.snapshot() == before


@pytest.mark.parametrize("game_id", GAME_IDS)
@pytest.mark.parametrize("make", [gym.make, gym.make_vec, ocean_envs.parallel_env])
def test_no_game_takes_an_assignment_to_its_state_in_silence(game_id, make):
    env = make(game_id).unwrapped
    env.reset(seed=0)
    names = {part for path in flatten(env.arrays) for part in path.split(".")}
    for name in (names | {"state", "agent_pos"}) - {"agents", "step"}:  # the APIs' own
        with pytest.raises((AttributeError, ValueError, TypeError)):
            setattr(env, name, object())
    env.my_counter = 3
    assert env.my_counter == 3


def test_a_batch_has_the_originals_attributes_by_row():
    envs = gym.make_vec("Ocean/CartPole-v1", 3)
    envs.reset(seed=0)
    envs.set_attr("state", [[i, 0, 0, 0] for i in range(3)])
    envs.set_attr("length", 2.0)
    assert envs.get_attr("length") == (2.0,) * 3 and envs.pole_length == 4
    with pytest.raises(ValueError, match="finite"):
        envs.set_attr("state", [[0] * 4, [0] * 4, [np.inf] * 4])
    assert [state[0] for state in envs.get_attr("state")] == [0, 1, 2]
    with pytest.raises(AttributeError, match="set_attr"):
        envs.masspole = 1


def originals_arguments():
    for module, kind, name in [
        ("lbforaging.foraging", "ForagingEnv", FORAGING),
        ("rware.warehouse", "Warehouse", RWARE),
        ("minigrid.minigrid_env", "MiniGridEnv", "MiniGrid-DoorKey-8x8-v0"),
        *((f"mpe2.{name.replace('-', '_')}", "raw_env", name) for name in PARTICLES),
    ]:
        yield getattr(pytest.importorskip(module), kind), name
    for spec in list(gym.registry.values()):
        if spec.id in CLASSIC or (spec.id.startswith("MiniGrid") and "WFC" not in spec.id):
            yield gym.envs.registration.load_env_creator(spec.entry_point), spec.id


def test_every_default_of_the_originals_is_accepted():
    taken = set()
    for kind, name in originals_arguments():
        parameters = inspect.signature(kind.__init__).parameters.values()
        given = {x.name: x.default for x in parameters if x.default is not x.empty}
        if kind.__name__ == "MiniGridEnv":  # its subclasses give these
            given = {k: v for k, v in given.items() if k not in ("grid_size", "width", "height")}
        given |= gym.registry[name].kwargs if name in gym.registry else {}
        gym.make(f"Ocean/{name}", **given).reset(seed=0)
        taken |= set(given)
    assert {"msg_bits", "players", "curriculum", "agent_room", "sutton_barto_reward"} <= taken


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        (RWARE, {"msg_bits": 2}),
        (RWARE, {"image_observation_layers": ["agent_load"], "observation_type": "image"}),
        (RWARE, {"image_observation_directional": False}),
        (FORAGING, {"max_player_level": [1, 3]}),
        (FORAGING, {"players": 3, "num_players": 3}),
        ("simple_spread-v4", {"curriculum": True}),
        ("MiniGrid-Empty-5x5-v0", {"agent_pov": True}),
        ("MiniGrid-Empty-5x5-v0", {"tile_size": 16}),
        ("MiniGrid-Empty-5x5-v0", {"agent_start_pos": 3}),
        ("MiniGrid-PutNear-6x6-N2-v1", {"numObjs": 5}),
    ],
)
def test_what_ocean_lacks_is_refused_by_name(name, arguments):
    with pytest.raises((ValueError, TypeError)) as caught:
        gym.make_vec(f"Ocean/{name}", 1, **arguments)
    assert next(iter(arguments)) in str(caught.value)


def test_a_larger_field_keeps_the_ids_sight():
    ours, theirs = both(FORAGING, field_size=(12, 12), players=3)
    assert ours.unwrapped.sight == theirs.unwrapped.sight == 8
    assert ours.observation_space == theirs.observation_space
    assert gym.make(f"Ocean/{FORAGING}", field_size=12, sight=None).unwrapped.sight == 12


@pytest.mark.parametrize("name", [FORAGING, RWARE, "MiniGrid-Empty-5x5-v0", "simple_spread-v4"])
def test_asking_for_longer_episodes_gives_them(name):
    game_id, seats = f"Ocean/{name}", 1 if "Mini" in name else 3 if "simple" in name else 2
    form, idle = ({"tuples": True}, (0,) * seats) if seats > 1 else ({}, 0)
    env = gym.make(game_id, max_episode_steps=777, **form)
    assert length_of(env, idle) == length_of(gym.make(env.spec), idle) == 777
    assert length_of(gym.make(game_id, max_cycles=666, **form), idle) == 666
    envs = gym.make_vec(game_id, seats, num_agents=seats, max_episode_steps=555)
    envs.reset(seed=0)
    assert [envs.step([0] * seats)[3][0] for _ in range(555)].index(True) == 554


# The families of several agents


def test_foraging_has_its_players_and_field():
    ours, theirs = (env.unwrapped for env in both(FORAGING))
    ours.reset(seed=0), theirs.reset(seed=0)
    field = np.zeros((8, 8), np.int32)
    field[4, 4], field[1, 6] = 4, 2
    ours.field = field * 0
    for env in (ours, theirs):
        for player, place in zip(env.players, [(3, 4), (4, 3)], strict=True):
            player.position, player.level = place, 2
        env.field, env._food_spawned, env.current_step = field.copy(), 6, 48
    theirs._gen_valid_moves()
    assert ours.get_valid_actions() == theirs.get_valid_actions()
    for actions in (ours.get_valid_actions()[-1], (1, 1)):
        np.testing.assert_equal(ours.step(actions), theirs.step(actions))
        np.testing.assert_equal(ours.field, theirs.field)
        assert [x.score for x in ours.players] == [x.score for x in theirs.players] != [0, 0]
    assert ours.game_over and theirs.game_over


def rware_beside_the_original(**arguments):
    ours, theirs = (env.unwrapped for env in both("rware-tiny-8ag-v2", **arguments))
    ours.reset(seed=0), theirs.reset(seed=0)
    for mine, robot in zip(ours.agents, theirs.agents, strict=True):
        robot.x, robot.y, robot.dir = mine.x, mine.y, mine.dir
    wanted = [(shelf.x, shelf.y) for shelf in ours.request_queue]
    theirs.request_queue = [shelf for shelf in theirs.shelfs if (shelf.x, shelf.y) in wanted]
    theirs._recalc_grid()
    return ours, theirs


@pytest.mark.parametrize("form", ["DICT", "IMAGE", "IMAGE_DICT"])
@pytest.mark.parametrize("reach", [1, 3])
def test_rwares_other_observations(form, reach):
    rware = pytest.importorskip("rware.warehouse")
    ours, theirs = rware_beside_the_original(
        observation_type=rware.ObservationType[form],
        reward_type=rware.RewardType.GLOBAL,
        sensor_range=reach,
    )
    assert ours.observation_space == theirs.observation_space
    np.testing.assert_equal(ours.grid, theirs.grid)
    np.testing.assert_equal((ours.goals, ours.highways), (theirs.goals, theirs.highways))
    for step in range(40):  # one robot drives at a time, so no tie is drawn
        actions = [x if i == step % 8 or x != 1 else 2 for i, x in enumerate(ours.bot_actions())]
        found, expected = (env.step([*map(rware.Action, actions)])[0] for env in (ours, theirs))
        for sensor in (x for seen in expected if form == "DICT" for x in seen["sensors"]):
            assert sensor.pop("local_message") is None  # which its own space lacks
        np.testing.assert_equal(found, expected)
        assert found in ours.observation_space


def test_rwares_wrappers_and_assignments():
    wrappers = pytest.importorskip("rware.utils.wrappers")
    results = []
    for env in rware_beside_the_original():
        robot = env.agents[0]
        robot.x, robot.y, robot.dir = 0, 0, type(robot.dir).DOWN
        getattr(env, "_recalc_grid", list)()
        results.append(wrappers.FlattenAgents(env).step(np.array([1, *[2] * 7])))
        assert (robot.x, robot.y) == (0, 1)
    np.testing.assert_equal(*results)


@pytest.mark.parametrize("name", PARTICLES)
@pytest.mark.parametrize("continuous", [False, True])
def test_the_particle_tasks_as_tuples_and_with_their_world(name, continuous):
    theirs = pytest.importorskip(f"mpe2.{name.replace('-', '_')}").parallel_env(
        continuous_actions=continuous
    )
    ours = gym.make(f"Ocean/{name}", tuples=True, continuous_actions=continuous)
    names = theirs.possible_agents
    assert list(ours.observation_space) == [*map(theirs.observation_space, names)]
    assert list(ours.action_space) == [*map(theirs.action_space, names)]
    ours.reset(seed=0), theirs.reset(seed=0)
    entities = (env.unwrapped.world.entities for env in (ours, theirs))
    for mine, entity in zip(*entities, strict=True):
        mine.state.p_pos = entity.state.p_pos
        assert (mine.name, mine.size, mine.collide) == (entity.name, entity.size, entity.collide)
    for step in range(25):
        actions = ours.unwrapped.bot_actions() if step % 2 else ours.action_space.sample()
        seen, rewards, terminated, truncated, _ = ours.step(actions)
        theirs.step(dict(zip(names, actions, strict=True)))
        assert seen in ours.observation_space and len(rewards) == len(names)
        assert (terminated, truncated) == (False, step == 24)
    places = [[x.state.p_pos for x in env.unwrapped.world.agents] for env in (ours, theirs)]
    np.testing.assert_allclose(*places, atol=1e-5)


# The trainer on the originals


@pytest.mark.parametrize(
    "name", ["MiniGrid-Fetch-5x5-N2-v0", FORAGING, f"rware:{RWARE}", "simple_speaker_listener-v4"]
)
def test_the_trainer_takes_the_originals(name):
    port = make_config(f"Ocean/{name.rpartition(':')[2]}")
    assert make_config(name).learning_rate == port.learning_rate
    run = train(name, num_envs=4, total_steps=256, minibatch_size=64, eval_envs=2, eval_steps=60)
    assert run.config.env_id == name
    assert np.isfinite(evaluate(run.config, run)["episode_return"])

"""Every game, driven with arbitrary input: the right result or a clear exception, nothing else.

scripts/sanitize.sh runs these where a stray index cannot go unseen.
"""

import copy
import json
import struct
import zlib

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ocean_envs
from ocean_envs import registry
from ocean_envs.adapters.observations import flattened
from ocean_envs.core.config import arguments
from ocean_envs.core.step.fields import flatten
from ocean_envs.runtime import snapshot as snapshot_format
from tests import kinds
from tests.support import GAME_IDS, scripted_actions

pytestmark = [
    pytest.mark.parametrize("game_id", [*GAME_IDS, *kinds.IDS]),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

CLEAR = (
    ValueError,
    TypeError,
    gym.error.ResetNeeded,
    gym.error.AlreadyPendingCallError,
    gym.error.NoAsyncCallError,
)
JUNK = st.sampled_from(
    [
        *(None, True, -1, 0, 1, 0.5, 2**31, -(2**63), 10**40, 1e300, float("nan"), float("inf")),
        *("", "left", b"\0", (), (2, 1), [0], [[0, 1], [2]], {}, {"a": 1}, 1j, object),
        *(np.zeros(0), np.zeros((2, 3)), np.full(2, np.nan), np.array("x"), np.full(2, 2**40)),
    ]
)
MOST_SEARCH = {"bot_depth": 7, "bot_playouts": 5}  # more only takes longer


def allowed_values(argument):
    if argument.is_data:
        return st.none()
    if argument.choices or argument.kind in (bool, str):
        return st.sampled_from(argument.choices or [argument.default, argument.kind(1)])
    low, high = argument.kind(argument.low), argument.kind(argument.high)
    high = MOST_SEARCH.get(argument.name, high)
    if argument.kind is int:
        anywhere = st.integers(low, high) | st.integers(low, min(high, max(low, 0) + 20))
    else:
        anywhere = st.floats(low, high)
    one = st.sampled_from([low, high]) | anywhere
    return one | st.lists(one, min_size=2, max_size=2).map(sorted) if argument.ranged else one


def game_arguments(game_id, values=allowed_values):
    game = registry.find(game_id).load()  # each value of a fixed argument would be compiled
    declared = [each for each in arguments(game.config_class) if each.name not in game.fixed]
    return st.fixed_dictionaries({}, optional={each.name: values(each) for each in declared})


def changeable_in(env):
    return env.arrays["params"].dtype.names if "params" in env.arrays else ()


def play_soundly(envs, steps, seed):
    stream = [seed]
    for step in range(steps):
        share = 0.0 if step < steps // 2 else 1.0
        observations, rewards, *_ = envs.step(scripted_actions(envs, stream, share))
        assert observations in envs.observation_space
        assert np.isfinite(rewards).all()


@given(data=st.data(), seats=st.sampled_from([(1, None), (1, None), (2, None), (1, 2), (3, 0)]))
def test_any_allowed_arguments_play_or_are_refused(game_id, monkeypatch, data, seats):
    monkeypatch.setenv("OCEAN_MEMORY_LIMIT_GIB", "0.004" if "Meadow" in game_id else "0.002")
    chosen = {"bot_playouts": 2} if game_id == "Ocean/Go-v0" else {}
    chosen |= data.draw(game_arguments(game_id)) | {"num_agents": seats[0], "num_bots": seats[1]}
    # What does not fit together is dropped, so that every example gets to play.
    while True:
        try:
            envs = gym.make_vec(game_id, 6, render_mode="ansi", max_episode_steps=25, **chosen)
            break
        except ValueError:
            del chosen[data.draw(st.sampled_from(sorted(chosen)))]
    assert envs.reset(seed=1)[0] in envs.observation_space
    play_soundly(envs, 40, 1)
    envs.restore(envs.snapshot())
    assert envs._render_one()

    before = envs.snapshot()
    changeable = changeable_in(envs)
    changes = data.draw(game_arguments(game_id))
    try:
        envs.configure(**{name: changes[name] for name in changes.keys() & changeable})
    except ValueError:
        assert envs.snapshot() == before
    play_soundly(envs, 30, 2)
    envs.restore(envs.snapshot())


@given(data=st.data())
def test_junk_arguments_are_refused_by_name(game_id, monkeypatch, data):
    monkeypatch.setenv("OCEAN_MEMORY_LIMIT_GIB", "0.01")
    names = [each.name for each in arguments(registry.find(game_id).load().config_class)]
    names += ["num_envs", "num_agents", "num_bots", "max_episode_steps", "num_threads", "copy"]
    name, value = data.draw(st.sampled_from(names)), data.draw(JUNK)
    try:
        envs = gym.make_vec(game_id, **{name: value})
    except (ValueError, TypeError) as error:
        message = str(error).partition(" was raised from")[0]
        assert name in message or "seats" in message or "limit" in message
    else:
        assert envs.reset(seed=0)[0] in envs.observation_space


def bare(game_id):
    """With no spec, it does not search all of the tests' memory for the wrappers that it had."""
    env = gym.make(game_id).unwrapped
    env.spec = None
    return env


APIS = {
    "single": bare,
    "vector": lambda game_id: gym.make_vec(game_id, 2, max_episode_steps=4, num_threads=2),
    "disabled": lambda game_id: gym.make_vec(
        game_id, 2, max_episode_steps=3, autoreset_mode="DISABLED"
    ),
    "parallel": lambda game_id: ocean_envs.parallel_env(game_id, max_cycles=4),
    "aec": lambda game_id: ocean_envs.aec_env(game_id, max_cycles=2),
    "sb3": lambda game_id: ocean_envs.sb3_vec_env(
        game_id, 2, max_episode_steps=4, flatten=game_id == kinds.DEPOT
    ),
}


def seeded_reset(env):
    if hasattr(env, "env_method"):
        env.seed(3)
        return env.reset()
    return env.reset(seed=3)


def good_action(env):
    advice = env.bot_actions()
    return advice.get(env.agent_selection) if hasattr(env, "agent_selection") else advice


def junk_action(env, junk):
    return dict.fromkeys(env.agents, junk) if type(env).__name__ == "OceanParallelEnv" else junk


CALLS = {
    "reset": lambda env, junk: seeded_reset(env),
    "step": lambda env, junk: env.step(good_action(env)),
    "steps": lambda env, junk: env.step(good_action(env)),
    "junk step": lambda env, junk: env.step(junk_action(env, junk)),
    "junk restore": lambda env, junk: env.restore(junk),
    "junk configure": lambda env, junk: env.configure(
        **{(*changeable_in(env), "obs_type")[0]: junk}
    ),
    "restore": lambda env, junk: env.restore(env.snapshot()),
    "junk copy_worlds": lambda env, junk: env.copy_worlds(junk, 0),
    "junk targets": lambda env, junk: env.copy_worlds(0, junk, copy.deepcopy(env)),
    "junk reseed": lambda env, junk: env.reseed(1, junk),
    "junk worlds": lambda env, junk: env.configure(worlds=junk),
    "copy": lambda env, junk: copy.deepcopy(env).close(),
    "render": lambda env, junk: env._render_one(),
}
BATCH_CALLS = {
    "send": lambda env, junk: env.step_async(good_action(env)),
    "wait": lambda env, junk: env.step_wait(),
}
VECTOR_CALLS = {
    "junk seed": lambda env, junk: env.reset(seed=0 if junk is None else junk),
    "junk state": lambda env, junk: env.reset(seed=0, options={"state": junk}),
    "junk field": lambda env, junk: env.reset(
        seed=0, options={"state": {list(flatten(env.arrays))[-2]: junk}}
    ),
    "junk mask": lambda env, junk: env.reset(seed=0, options={"reset_mask": junk}),
    "mask": lambda env, junk: env.reset(seed=4, options={"reset_mask": np.array([True, False])}),
}


@settings(max_examples=settings().max_examples // 5)
@pytest.mark.parametrize("api", APIS)
@pytest.mark.filterwarnings("ignore:to render")
@given(data=st.data())
def test_a_refused_call_might_as_well_not_have_been_made(game_id, api, data):
    env, spared = APIS[api](game_id), APIS[api](game_id)
    calls = CALLS | (BATCH_CALLS if hasattr(env, "step_async") else {})
    calls |= VECTOR_CALLS if isinstance(env, gym.vector.VectorEnv) else {}
    order = st.lists(st.tuples(st.sampled_from(sorted(calls)), JUNK), min_size=8, max_size=20)
    for name, junk in [*data.draw(order), ("reset", None), *data.draw(order)]:
        try:
            calls[name](env, junk)
        except CLEAR as error:
            assert len(str(error)) > 10
        else:
            calls[name](spared, junk)
    for each in (env, spared):
        try:
            each.snapshot()
        except gym.error.AlreadyPendingCallError:
            each.step_wait()
    assert env.snapshot() == spared.snapshot()
    env.close()
    spared.close()


def tamper(field, rng):
    """Changes an entry, or all of them, to a value that is likely to hurt."""
    place = tuple(rng.integers(field.shape)) if rng.random() < 0.8 else ...
    if field.dtype.kind == "f":
        largest = np.finfo(field.dtype).max
        values = [0, -1, 1, 3, 100, -1e4, 1e9, 1e18, largest, -largest, 1e-40, np.nan, np.inf]
    else:
        limits = np.iinfo(np.uint8 if field.dtype == bool else field.dtype)
        present = int(rng.choice(field.ravel()))
        values = [
            0,
            -1,
            1,
            2,
            7,
            64,
            1000,
            present,
            present + 1,
            present - 1,
            limits.min,
            limits.max,
        ]
        values = [value for value in values if limits.min <= value <= limits.max]
    field[place] = values[rng.integers(len(values))]


def test_a_forged_snapshot_is_refused_or_plays(game_id):
    agents = ocean_envs.parallel_env(game_id).game.num_agents
    bots = 1 if agents < registry.find(game_id).load().max_seats else None
    try:
        envs = gym.make_vec(game_id, 2 * agents, num_agents=agents, num_bots=bots)
    except ValueError:  # its seats follow from its other arguments
        envs = gym.make_vec(game_id, 2 * agents, num_agents=agents)
    envs.render_mode = "ansi"
    envs.reset(seed=0)
    play_soundly(envs, 60, 0)
    genuine = envs.snapshot()
    header, _ = snapshot_format.split(genuine)
    rng, outcomes = np.random.default_rng(0), set()
    for attempt in range(10 * settings().max_examples):
        envs.restore(genuine)
        arrays = {name: array.copy() for name, array in envs.arrays.items()}
        fields = [field for field in flatten(arrays).values() if field.size]
        for index in rng.integers(len(fields), size=rng.integers(1, 3)):
            tamper(fields[index], rng)
        try:
            observations, _ = envs.restore(snapshot_format.encode(header, arrays))
        except ValueError as error:
            assert "damaged" in str(error)
            assert envs.snapshot() == genuine
            outcomes.add("refused")
            continue
        outcomes.add("played")
        if attempt % 10 == 0:
            envs._render_one()
        for step in range(12):
            assert np.isfinite(flattened(envs.single_observation_space, observations)).all()
            observations, *_ = envs.step(scripted_actions(envs, [attempt + step], 0.5))
    assert outcomes == {"refused", "played"}


@given(data=st.data())
def test_a_forged_header_is_refused_or_harmless(game_id, data):
    env = ocean_envs.aec_env(game_id)
    env.reset(seed=0)
    genuine = env.snapshot()
    header, body = snapshot_format.split(genuine)
    part = data.draw(st.sampled_from([header, header["config"], header["extra"]]))
    name = data.draw(st.sampled_from([*part, "other"]))
    scalars = st.none() | st.integers() | st.floats() | st.text(max_size=3)
    keys = st.sampled_from(env.possible_agents)
    part[name] = data.draw(st.recursive(scalars, lambda x: st.lists(x) | st.dictionaries(keys, x)))
    text = json.dumps(header).encode()
    forged = genuine[:12] + struct.pack("<I", len(text)) + text + body
    try:
        env.restore(forged + struct.pack("<I", zlib.crc32(forged)))
    except ValueError:
        assert env.snapshot() == genuine
    for _ in env.agent_iter(10):
        env.step(good_action(env))

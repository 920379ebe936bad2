"""Foraging beside lbforaging. OCEAN_TWIN_SCALE multiplies the episodes, and -s shows the counts."""

import os
from collections import Counter, defaultdict

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.games.foraging.ids import IDS
from ocean_envs.games.foraging.rules import MOVES, Action
from tests.games.test_foraging import SAMPLED

twin = pytest.importorskip("tests.twins.foraging")

SCALE = int(os.environ.get("OCEAN_TWIN_SCALE", "1"))
ID = next(iter(IDS))
CROWD = {"num_players": 9, "field_size": 5, "max_num_food": 4, "force_coop": False}
VARIANTS = {
    "crowd": CROWD | {"penalty": 0.1},
    "heavy": CROWD | {"min_food_level": 5, "max_food_level": 7, "penalty": 0.3, "sight": 1},
    "raw": CROWD | {"normalize_reward": False, "min_player_level": 2, "max_player_level": 5},
    "no levels": {"num_players": 4, "max_num_food": 4, "observe_agent_levels": False},
    "no levels, near": {"num_players": 4, "sight": 2, "observe_agent_levels": False},
    "blind": {"sight": 0, "max_steps": 20},
    "nearly all in sight": {"num_players": 3, "field_size": 5, "sight": 3},
    "just all in sight": {"num_players": 3, "field_size": 5, "sight": 4},
    "alone": {"num_players": 1, "max_num_food": 6, "force_coop": False},
    "alone, no levels": {"num_players": 1, "observe_agent_levels": False},
    "no room": {"num_players": 6, "field_size": 3},
    "wide": {"num_players": 3, "field_size": (4, 11), "max_num_food": 3, "sight": 3},
    "tall": {"num_players": 3, "field_size": (11, 4), "max_num_food": 3},
    "grid": {"num_players": 3, "grid_observation": True},
    "grid, near": CROWD | {"grid_observation": True, "sight": 2},
    "grid, no levels": CROWD | {"grid_observation": True, "observe_agent_levels": False},
}


def batch(id, worlds, **arguments):
    players = (IDS[id] | arguments)["num_players"]
    return gym.make_vec(id, worlds * players, num_agents=players, **arguments)


def count_events(events, env, actions, before, field, rewards):
    """What the original's step did, from its state before it and after."""
    after = [player.position for player in env.players]
    claims, loaders = defaultdict(list), defaultdict(list)
    for seat, (action, (row, col)) in enumerate(zip(actions, before, strict=True)):
        down, right = MOVES.get(action, (0, 0))
        wanted = row + down, col + right
        if not (0 <= wanted[0] < env.rows and 0 <= wanted[1] < env.cols):
            events["stopped by the edge"] += 1
        elif field[wanted]:
            events["stopped by food"] += 1
        elif action in MOVES:
            claims[wanted].append(seat)
        if action == Action.LOAD:
            for cell in zip(*field.nonzero(), strict=True):
                if abs(cell[0] - row) + abs(cell[1] - col) == 1:
                    loaders[cell].append(seat)
    for cell, seats in claims.items():
        if after[seats[0]] != cell:
            kind = {1: "bumped into a player", 2: "collision of 2"}
            events[kind.get(len(seats), "collision of 3+")] += 1
        elif cell in before:
            other = before.index(cell)
            kind = {cell: "joined one that was turned back", before[seats[0]]: "swap"}
            events[kind.get(after[other], "followed another")] += 1
    for cell, seats in loaders.items():
        if env.field[cell]:
            events["failed load" if len(seats) == 1 else "failed shared load"] += 1
        else:
            events[f"load by {len(seats)}" if len(seats) < 4 else "load by 4+"] += 1
            events["load from a shared cell"] += len({before[seat] for seat in seats}) < len(seats)
            events["unequal shares"] += len({rewards[seat] for seat in seats}) > 1
    events["two loads at once"] += np.count_nonzero(field) - np.count_nonzero(env.field) > 1
    events["penalty"] += min(rewards) < 0
    for row, col in after[:1]:
        corner = max(row - env.sight, 0), max(col - env.sight, 0)
        for other in after:
            beyond = max(abs(other[0] - row), abs(other[1] - col)) > env.sight
            shown = all(0 <= a - b <= 2 * env.sight for a, b in zip(other, corner, strict=True))
            events["player shown beyond sight"] += beyond and shown
            events["player hidden"] += not shown


def play_beside(events, id, bot_share, episodes, **arguments):
    envs, rng = batch(id, 1, **arguments), np.random.default_rng(0)
    env, seats = twin.original(envs.game.config), envs.num_envs
    observations, _ = envs.reset(seed=int(100 * bot_share))
    for _ in range(episodes):
        assert np.array_equal(observations, twin.copy_start(envs.arrays, 0, env))
        events["less food than asked"] += np.count_nonzero(env.field) < env.max_num_food
        events["no food at all"] += not env.field.any()
        over = False
        while not over:
            random = rng.integers(len(Action), size=seats)
            actions = np.where(rng.random(seats) < bot_share, envs.bot_actions(), random).tolist()
            before, field = [player.position for player in env.players], env.field.copy()
            expected, wanted, over, cut_short, _ = env.step(actions)
            observations, rewards, terminated, truncated, info = envs.step(actions)
            assert observations.dtype == expected[0].dtype
            assert np.array_equal(observations, expected), (before, field, actions)
            assert rewards.tolist() == wanted, (before, field, actions)
            assert (terminated == over).all() and (truncated == cut_short).all()
            count_events(events, env, actions, before, field, wanted)
            events["steps"] += 1
        scores = [player.score for player in env.players]
        assert info["episode_return"].tolist() == scores
        if env._normalize_reward and not env.penalty:
            assert info["score"] == pytest.approx(sum(scores))
        events["out of time" if env.field.any() else "all gathered"] += 1
        events["episodes"] += 1
        observations, *_ = envs.step(actions)


def test_every_id_plays_as_the_original():
    events = Counter()
    for id in SAMPLED:
        for bot_share in (0, 0.6, 1):
            play_beside(events, id, bot_share, 4 * SCALE)
    print(dict(events))
    for event in ("load by 1", "load by 2", "load by 3", "failed shared load", "collision of 2"):
        assert events[event] >= 10, event
    assert min(events["all gathered"], events["out of time"]) >= 50


def test_other_arguments_play_as_the_original_and_reach_the_rare_rules():
    events = Counter()
    for arguments in VARIANTS.values():
        episodes = 20 if arguments.get("num_players") == CROWD["num_players"] else 5
        for bot_share in (0, 0.6, 1):
            play_beside(events, ID, bot_share, episodes * SCALE, **arguments)
    print(dict(events))
    rare = [
        *("stopped by the edge", "stopped by food", "bumped into a player", "swap"),
        *("collision of 2", "collision of 3+", "followed another"),
        *("joined one that was turned back", "load from a shared cell", "two loads at once"),
        *("load by 1", "load by 2", "load by 3", "load by 4+", "unequal shares"),
        *("failed load", "failed shared load", "penalty"),
        *("player hidden", "player shown beyond sight", "less food than asked", "no food at all"),
    ]
    assert {event: events[event] for event in rare if events[event] < 3} == {}


@pytest.mark.filterwarnings("ignore:.*precision lowered")
@pytest.mark.parametrize("id", SAMPLED)
def test_an_id_has_the_arguments_and_spaces_of_the_original(id):
    name, envs = id.removeprefix("Ocean/"), gym.make_vec(id)
    config = envs.game.config
    if name in gym.registry:
        spec = gym.spec(name)
    else:  # papers register it themselves, in the same way
        spec = gym.spec("Foraging-8x8-2p-2f-v3")
        words = name.split("-")
        number = {word[-1]: int(word[:-1]) for word in words if word[:-1].isdigit()}
        side = int(next(word for word in words if "x" in word).partition("x")[0])
        own = {"players": number["p"], "max_num_food": number["f"], "field_size": (side, side)}
        own |= {"sight": number.get("s", side), "force_coop": "coop" in words}
        spec = gym.envs.registration.EnvSpec(name, spec.entry_point, kwargs=spec.kwargs | own)
    defaults = {"normalize_reward": True, "observe_agent_levels": True}
    assert twin.original_arguments(config) == defaults | spec.kwargs
    assert gym.spec(id).max_episode_steps is spec.max_episode_steps is None
    assert_same_spaces(envs, gym.make(spec))


def assert_same_spaces(envs, theirs):
    assert len(theirs.observation_space) == envs.game.num_seats
    assert {*map(envs.single_observation_space.__eq__, theirs.observation_space)} == {True}
    assert {*map(envs.single_action_space.__eq__, theirs.action_space)} == {True}


@pytest.mark.parametrize("name", ["heavy", "raw", "no levels", "alone"])
def test_other_arguments_give_the_spaces_of_the_original(name):
    envs = batch(ID, 1, **VARIANTS[name])
    assert_same_spaces(envs, twin.original(envs.game.config))


def features(players, food):
    """Of one start, from lists of (row, column, level)."""
    first, last = players[0], players[-1]
    found = {"first player": first[:2], "last player": last[:2], "count": len(food)}
    found["levels"] = tuple(player[2] for player in players[:3])
    found["players apart"] = abs(first[0] - last[0]) + abs(first[1] - last[1])
    if food:
        gaps = [abs(a[0] - b[0]) + abs(a[1] - b[1]) for a in food for b in food if a != b]
        found |= {"first food": food[0][:2], "last food": food[-1][:2]}
        found["food apart"] = min(gaps, default=0)
        found["food level"] = food[0][2], sum(sorted(player[2] for player in players)[:3])
        found["total"] = sum(piece[2] for piece in food)
        found["to food"] = min(abs(last[0] - row) + abs(last[1] - col) for row, col, _ in food)
    return found.items()


def our_starts(count, **arguments):
    envs = batch(ID, count, **arguments)
    envs.reset(seed=1)
    worlds = zip(envs.arrays["players"].tolist(), envs.arrays["food"].tolist(), strict=True)
    return [features(players, [piece for piece in food if piece[2]]) for players, food in worlds]


def their_starts(count, **arguments):
    env, starts = twin.original(batch(ID, 1, **arguments).game.config), []
    env.seed(1)
    for _ in range(count):
        for player in env.players:
            player.position = None  # as in a new environment: it would keep off these cells
        env.reset()
        food = [(*cell, env.field[cell]) for cell in zip(*env.field.nonzero(), strict=True)]
        starts.append(features([(*each.position, each.level) for each in env.players], food))
    return starts


def differing_features(ours, theirs):
    """By a chi-squared test of two samples, at 4.5 standard deviations."""
    tallies = defaultdict(lambda: defaultdict(lambda: [0, 0]))
    for side, starts in enumerate((ours, theirs)):
        for start in starts:
            for name, value in start:
                tallies[name][value][side] += 1
    differing = set()
    for name, tally in tallies.items():
        table = np.array(list(tally.values()))
        small = table.sum(axis=1) < 40
        table = np.vstack([table[~small], table[small].sum(axis=0)])
        table = table[table.any(axis=1)]
        if freedom := len(table) - 1:
            expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
            chi_squared, spread = ((table - expected) ** 2 / expected).sum(), 2 / (9 * freedom)
            if (chi_squared / freedom) ** (1 / 3) > 1 - spread + 4.5 * spread**0.5:
                differing.add(name)
    return differing


@pytest.mark.parametrize(
    ("arguments", "count"),
    [
        ({}, 2000),
        ({"num_players": 4, "field_size": 15, "max_num_food": 5, "force_coop": False}, 1500),
        (
            {"num_players": 5, "field_size": (4, 9), "max_player_level": 4, "force_coop": False},
            1500,
        ),
        ({"force_coop": False, "min_food_level": 2, "max_food_level": 6}, 1500),
        (CROWD | {"max_num_food": 2}, 400),
    ],
)
def test_starts_are_distributed_as_the_originals(arguments, count):
    ours, theirs = our_starts(5 * count, **arguments), their_starts(count * SCALE, **arguments)
    assert differing_features(ours, theirs) == set()


def test_that_comparison_can_fail():
    theirs = their_starts(1000, force_coop=False)
    assert "food level" in differing_features(our_starts(5000), theirs)
    wider = our_starts(5000, force_coop=False, field_width=9)
    assert {"first player", "last food"} <= differing_features(wider, theirs)

import gymnasium as gym
import numpy as np
import pytest

import ocean_envs
from ocean_envs.games.foraging.ids import IDS
from ocean_envs.games.foraging.rules import Action
from ocean_envs.testing import check_game
from tests.support import trajectory_hash, writable

ID = "Ocean/Foraging-8x8-2p-2f-coop-v3"
NONE, NORTH, SOUTH, WEST, EAST, LOAD = Action
ABSENT = [-1, -1, 0]
HASHES = {
    "Foraging-8x8-2p-2f-coop-v3": "5b53e4ea0e29da38",
    "Foraging-2s-8x8-2p-2f-coop-v3": "870a8874ae42b766",
    "Foraging-10x10-3p-3f-v3": "0ff7196e823d1167",
    "Foraging-2s-10x10-3p-3f-v3": "11a227e56a3f4941",
    "Foraging-15x15-3p-5f-v3": "8de14727abe1dbbc",
    "Foraging-15x15-4p-3f-v3": "f4eb3af0ad727f94",
    "Foraging-15x15-4p-5f-v3": "e5cbb756a5741e4c",
    "Foraging-5x5-2p-1f-v3": "e63bbd5c6cdba08c",
    "Foraging-5x5-2p-1f-coop-v3": "656e26dc88cc346d",
    "Foraging-8x8-2p-1f-v3": "092d211130a1ba3e",
    "Foraging-8x8-2p-2f-v3": "46d0af347cce77d7",
    "Foraging-8x8-2p-3f-v3": "07b0ae673131a4b5",
    "Foraging-8x8-3p-2f-coop-v3": "31002b074dbe5b97",
    "Foraging-10x10-3p-3f-coop-v3": "13defa66ddf04966",
    "Foraging-10x10-3p-5f-v3": "5e59fbc28d245752",
    "Foraging-12x12-2p-1f-v3": "d3f3aaad300ba22d",
    "Foraging-15x15-3p-4f-v3": "b15dd29c7a4009eb",
    "Foraging-2s-8x8-2p-2f-v3": "b62388b21319a3e4",
    "Foraging-2s-8x8-3p-2f-coop-v3": "11cb9f84049fb2ed",
    "Foraging-2s-9x9-3p-2f-coop-v3": "b6fde2b9c55ee893",
    "Foraging-2s-11x11-3p-2f-coop-v3": "060dffddd1fdb09c",
    "Foraging-2s-12x12-2p-2f-coop-v3": "48cbf89efd28fc83",
    "Foraging-4s-11x11-3p-2f-coop-v3": "7b7d580e8867a252",
    "Foraging-7s-20x20-5p-3f-coop-v3": "7feb5e0c00d26f4a",
    "Foraging-8s-25x25-8p-5f-coop-v3": "85fa137a268ea82e",
    "Foraging-7s-30x30-7p-4f-coop-v3": "318bdb50a4e40829",
}
#: The ids of papers. tests/ports compares the arguments of all the others.
SAMPLED = [f"Ocean/{name}" for name in HASHES]


class Field:
    """A world drawn as text. A letter is a player, from A, and a digit is food of that level."""

    def __init__(self, text, levels=None, **arguments):
        lines = text.split()
        cells = {(r, c): char for r, line in enumerate(lines) for c, char in enumerate(line)}
        players = sorted((char, *cell) for cell, char in cells.items() if char.isalpha())
        food = [(*cell, int(char)) for cell, char in cells.items() if char.isdigit()]
        self.shape = len(lines), len(lines[0])
        self.envs = gym.make_vec(
            ID,
            len(players),
            num_agents=len(players),
            num_players=len(players),
            field_size=self.shape,
            max_num_food=len(food),
            max_player_level=9,
            **arguments,
        )
        (_, rows, cols), food = zip(*players, strict=True), np.array(food[::-1]).T
        state = {"players.row": rows, "players.col": cols}
        state |= {"players.level": levels or [1] * len(players)}
        state |= dict(zip(("food.row", "food.col", "food.level"), food, strict=True))
        self.observations, _ = self.envs.reset(seed=0, options={"state": state})

    def step(self, *actions):
        self.observations, rewards, self.over, self.cut_short, self.info = self.envs.step(actions)
        return rewards.tolist()

    def seen_by(self, seat):
        return self.observations[seat].reshape(-1, 3).tolist()

    def __str__(self):
        chars = np.full(self.shape, ".")
        for row, col, level in self.envs.arrays["food"][0].tolist():
            if level:
                chars[row, col] = level
        for name, (row, col, _) in zip("ABCDE", self.envs.arrays["players"][0], strict=False):
            chars[row, col] = name if chars[row, col] == "." else "&"
        return " ".join("".join(line) for line in chars)


@pytest.mark.parametrize(
    ("before", "actions", "after"),
    [
        ("A..B .1.. C..D", (EAST, SOUTH, NORTH, WEST), ".A.. C1.B ..D."),
        ("A..B .1.. C..D", (NORTH, EAST, WEST, SOUTH), "A..B .1.. C..D"),  # the edge
        (".A.. B1C. .D..", (SOUTH, EAST, WEST, NORTH), ".A.. B1C. .D.."),  # food
        ("A.B. .1.. ....", (EAST, WEST), "A.B. .1.. ...."),  # both want one cell
        ("AB.. .1.. ....", (EAST, NONE), "AB.. .1.. ...."),  # one of them is there already
        ("AB.. .1.. ....", (EAST, SOUTH), "AB.. .1.. ...."),  # and is stopped by food
        ("AB.. .2.. ....", (EAST, LOAD), "AB.. .2.. ...."),
        ("AB.. .1.. ....", (EAST, WEST), "BA.. .1.. ...."),  # a swap
        ("AB.. .1.. ....", (EAST, EAST), ".AB. .1.. ...."),
        (
            "ABC. .1.. ....",
            (EAST, EAST, NONE),
            ".&C. .1.. ....",
        ),  # B is turned back, and A joins it
    ],
)
def test_moves(before, actions, after):
    field = Field(before)
    assert field.step(*actions) == [0] * len(actions)
    assert str(field) == after


def test_loaders_share_by_level_and_bystanders_get_nothing():
    field = Field("CA.... B3D.1. ......", levels=[1, 3, 5, 5])
    assert field.step(LOAD, LOAD, LOAD, NONE) == [3 / 16, 9 / 16, 0, 0]
    assert str(field) == "CA.... B.D.1. ......"
    assert field.envs.arrays["agents"]["score"].tolist() == [[0.75] * 4]
    assert not field.over.any()


def test_food_blocks_in_the_step_that_it_is_loaded_and_no_longer():
    field = Field(".A.... B1..1. ......")
    assert field.step(LOAD, EAST) == [0.5, 0]
    assert str(field) == ".A.... B...1. ......"
    assert field.step(LOAD, EAST) == [0, 0]
    assert str(field) == ".A.... .B..1. ......"


def test_only_a_load_that_is_too_weak_has_a_penalty():
    field = Field(".A.C B3.. ....", penalty=0.25)
    assert field.step(LOAD, LOAD, LOAD) == [-0.25, -0.25, 0]
    assert str(field) == ".A.C B3.. ...."


def test_raw_rewards_are_the_product_of_the_levels():
    assert Field(".A. B3. ...", [2, 4], normalize_reward=False).step(LOAD, LOAD) == [6, 12]


def test_the_last_food_ends_the_game_for_all():
    field = Field(".A..B. .1..1. C.....")
    assert field.step(LOAD, LOAD, NONE) == [0.5, 0.5, 0]
    assert field.over.all() and not field.cut_short.any()
    assert field.info["score"].tolist() == [1, 1, 1]


def test_the_step_limit_terminates():
    field = Field("A.. .1. ..B")
    for step in range(1, 51):
        field.step(NONE, NONE)
        assert field.over.tolist() == [step == 50] * 2 and not field.cut_short.any()


def test_an_observation_lists_food_in_reading_order_then_oneself_then_the_others():
    field = Field("C..... ....2. .1B... .....A", levels=[1, 2, 3])
    assert field.seen_by(1) == [[1, 4, 2], [2, 1, 1], [2, 2, 2], [3, 5, 1], [0, 0, 3]]
    field = Field("....A. ....1. .1.... .....B")
    field.step(LOAD, NONE)
    assert field.seen_by(1) == [[2, 1, 1], ABSENT, [3, 5, 1], [0, 4, 1]]


def test_short_sight_counts_from_the_corner_of_the_view():
    field = Field("A.C... .2.... ...... ...1.. ..DB.. ......", sight=1)
    assert field.seen_by(1) == [[0, 1, 1], ABSENT, [1, 1, 1], [1, 0, 1], ABSENT, ABSENT]
    # C is out of sight, but within three cells of a corner that the edge has pushed in.
    assert field.seen_by(0) == [[1, 1, 2], ABSENT, [0, 0, 1], [0, 2, 1], ABSENT, ABSENT]


def test_a_grid_observation_has_players_food_and_free_cells():
    field = Field("AB. .3. ...", [2, 4], sight=1, grid_observation=True)
    players, food, free = field.observations[0].tolist()
    assert players == [[0, 0, 0], [0, 2, 4], [0, 0, 0]]
    assert food == [[0, 0, 0], [0, 0, 0], [0, 0, 3]]
    assert free == [[0, 0, 0], [0, 0, 0], [0, 1, 0]]


def test_the_global_state_has_all_that_a_short_sight_hides():
    field = Field("....A. .3..1. ...... .....B", [2, 1], sight=0, max_steps=4)
    field.step(LOAD, WEST)
    assert field.envs.state().tolist() == [[1, 1, 3, *ABSENT, 0, 4, 2, 3, 4, 1, 0.25, 4]]


@pytest.mark.parametrize("coop", [True, False])
def test_starts(coop):
    envs = gym.make_vec("Ocean/Foraging-15x15-4p-5f-v3", 2000, force_coop=coop, field_size=9)
    envs.reset(seed=0)
    envs.restore(envs.snapshot())  # which checks where the food lies
    players, food = envs.arrays["players"], envs.arrays["food"]
    assert (np.diff(np.sort(players["row"] * 9 + players["col"])) > 0).all()
    assert set(players["level"].flat) == {1, 2}
    weakest = np.sort(players["level"])[:, :3].sum(axis=1, keepdims=True)
    assert (food["level"] <= weakest).all()
    assert (food["level"] == weakest).all() == coop
    assert food["level"].min() == (3 if coop else 1)


def test_a_field_that_is_full_of_players_has_no_food_and_ends_at_once():
    envs = gym.make_vec(ID, 64, num_players=64, num_agents=64)
    envs.reset(seed=0)
    assert not envs.arrays["food"]["level"].any()
    assert envs.step(envs.bot_actions())[2].all()


def test_food_is_never_too_heavy_for_want_of_a_highest_level():
    envs = gym.make_vec(ID, 100, min_food_level=50, force_coop=False)
    envs.reset(seed=0)
    assert (envs.arrays["players"]["level"].sum(axis=1) == envs.arrays["food"]["level"].T).all()


@pytest.mark.parametrize("id", SAMPLED)
def test_the_bots_gather_nearly_everything(id):
    envs = gym.make_vec(id, 200, penalty=1.0)
    envs.reset(seed=0)
    scores = np.full(200, np.nan)
    for _ in range(50):
        _, rewards, over, _, info = envs.step(envs.bot_actions())
        assert rewards.min() >= 0
        scores = np.where(over & np.isnan(scores), info.get("score", 0), scores)
    assert scores.mean() > 0.97


def test_pettingzoo_seats_everybody_and_gymnasium_adds_bots():
    id = "Ocean/Foraging-2s-10x10-3p-3f-v3"
    assert ocean_envs.parallel_env(id).possible_agents == ["player_0", "player_1", "player_2"]
    assert gym.make_vec(id).game.num_bots == 2


def test_the_arguments_own_defaults_are_those_of_the_first_id():
    config = gym.make_vec(next(iter(IDS))).game.config
    assert config == type(config)()


@pytest.mark.parametrize(
    "arguments",
    [
        {"num_agents": 3, "num_players": 4, "sight": 2, "field_size": (5, 9), "penalty": (0, 1)},
        {"num_agents": 2, "sight": 2, "grid_observation": True, "max_steps": 7},
    ],
)
def test_other_shapes_conform(arguments):
    assert check_game(ID, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"num_agents": 3}, "must add up to num_players, which is 2"),
        ({"num_bots": 0}, "must add up to num_players"),
        ({"num_players": 10, "field_size": 3}, "num_players=10 do not fit"),
        ({"field_size": 2}, "field_size"),
        ({"field_size": (5, 6), "field_width": 7}, "field_width must be None"),
        ({"min_player_level": 3}, "above max_player_level"),
        ({"min_food_level": 3, "max_food_level": 2}, "above max_food_level"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(ID, arguments.get("num_agents", 1), **arguments)


@pytest.mark.parametrize(
    ("array", "name", "value", "message"),
    [
        ("players", "row", 3, "players.row"),
        ("players", "row", 1, "no player on food"),
        ("food", "row", 0, "inside the field's edge"),
        ("food", "level", 0, "inside the field's edge"),
        ("food", "level", 99, "food.level"),
        ("food", "col", [4, 1], "reading order"),
        ("food", "col", [1, 3], "room between"),
        ("episodes", "total_food", 0, "total_food"),
    ],
)
def test_impossible_snapshots_are_refused(array, name, value, message):
    envs = Field(".A...B .1..1. ......").envs
    writable(envs)[array][name] = value
    with pytest.raises(ValueError, match=message):
        envs.restore(envs.snapshot())


@pytest.mark.golden
@pytest.mark.parametrize("id", SAMPLED)
def test_golden_trajectories(id):
    assert (
        trajectory_hash(id, num_agents=IDS[id]["num_players"]) == HASHES[id.removeprefix("Ocean/")]
    )

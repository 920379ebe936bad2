import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ocean_envs
from benchmarks.random_play import survival_episodes
from ocean_envs.games.survival import ACHIEVEMENT_NAMES, art, crafter_score, limits, tables, world
from ocean_envs.games.survival.world import BORDER, Action, Deed, Item, Thing, Tile, daylight
from ocean_envs.testing import check_game
from tests.support import assert_twin_agrees, scripted_actions, trajectory_hash, writable
from tests.twins.survival import Twin

ID = "Ocean/Survival-v0"
WAIT, UP, RIGHT, DOWN, LEFT, INTERACT, SLEEP = range(7)
TILES = '"_.~^T#ciDtfX'  # in the order of `Tile`
CREATURES = {
    "C": ("animals", Thing.COW, (3, Thing.COW, 0)),
    "Z": ("monsters", Thing.ZOMBIE, (5, Thing.ZOMBIE, 0)),
    "S": ("monsters", Thing.SKELETON, (3, Thing.SKELETON, 0)),
    ">": ("arrows", Thing.ARROW, (1,)),
    "p": ("plants", Thing.PLANT, (0,)),
    "P": ("plants", Thing.RIPE_PLANT, (300,)),
}


class Scene:
    """A corner of each world drawn as text, in solid stone, at noon, with no new creatures.

    A digit is that seat's player, facing right. Players and creatures stand on path.
    """

    id, tiles, creatures = ID, TILES, CREATURES

    def __init__(self, text, worlds=1, **arguments):
        lines, seats = text.split(), sum(char.isdigit() for char in text)
        arguments = {"size": 16, "monster_rate": 0, "cow_rate": 0, **arguments}
        self.envs = gym.make_vec(self.id, worlds * seats, num_agents=seats, **arguments)
        self.envs.reset(seed=0)
        self.state = state = writable(self.envs)
        for pool in ("animals", "monsters"):
            state[f"{pool}_count"][:] = 0
        inside = state["cells"][:, BORDER:-BORDER, BORDER:-BORDER]
        inside[:] = Tile.STONE, Thing.NOTHING
        for y, line in enumerate(lines):
            for x, char in enumerate(line):
                at = x + BORDER, y + BORDER
                if char.isdigit():
                    inside[:, y, x] = Tile.PATH, Thing.PLAYER
                    state["players"]["at"][:, int(char)] = at
                elif char in self.creatures:
                    pool, thing, fields = self.creatures[char]
                    inside[:, y, x] = Tile.PATH, thing
                    state[pool][:, state[f"{pool}_count"][0]] = at, *fields
                    state[f"{pool}_count"] += 1
                else:
                    inside["tile"][:, y, x] = self.tiles.index(char)
        state["players"]["facing"], state["clock"][:] = RIGHT - 1, 60
        self.cells, self.player = inside[0, : len(lines), : len(lines[0])], state["players"][0, 0]
        self.envs.restore(self.envs.snapshot())  # which checks that the drawing makes sense

    def set(self, **values):
        """Gives every player these vitals and items."""
        for name, value in values.items():
            if name.upper() in Item.__members__:
                self.state["players"]["inventory"][..., Item[name.upper()]] = value
            else:
                self.state["players"][name] = value
        self.state["players"]["last_health"] = self.state["players"]["health"]
        return self

    def play(self, *steps):
        """Each step is one action for all, or one for each seat. Gives the first row's return."""
        total = 0
        for actions in steps:
            result = self.envs.step(np.resize(actions, self.envs.num_envs))
            self.obs, self.rewards, self.terminated, _, self.info = result
            total += self.rewards[0]
        return pytest.approx(total)

    def midnight(self):
        self.state["clock"][:] = 201  # and no zombie census for nine steps
        return self

    def steps_until_change(self, vital):
        before, steps = int(self.player[vital]), 0
        while self.player[vital] == before:
            self.play(WAIT)
            steps += 1
        return steps, int(self.player[vital]) - before

    @property
    def text(self):
        letters = {thing: c for c, (_, thing, _) in self.creatures.items()} | {Thing.PLAYER: "@"}
        lines = [[letters.get(on, self.tiles[t]) for t, on in row] for row in self.cells.tolist()]
        return " ".join(map("".join, lines))

    @property
    def items(self):
        return {i.name.lower(): n for i, n in zip(Item, self.player["inventory"], strict=True) if n}

    @property
    def unlocked(self):
        return {ACHIEVEMENT_NAMES[i] for i in np.flatnonzero(self.state["achievements"][0, 0])}


def dig(way, tiles):
    """Turns to a solid tile, and then clears and enters it and those behind it."""
    return [way, *[INTERACT, way] * tiles]


def climb_to_a_diamond():
    scene = Scene("""
        0TTTTTTTTT.####
        #########.#####
        #########c#####
        #########c#####
        #########i#####
        #########i#####
        #########D#####
    """)
    scene.play(*dig(RIGHT, 9), Action.PLACE_TABLE)
    scene.play(Action.MAKE_WOOD_PICKAXE, Action.MAKE_WOOD_SWORD, DOWN)
    scene.play(*dig(LEFT, 7), INTERACT, Action.PLACE_STONE, *[RIGHT] * 7)
    scene.play(Action.MAKE_STONE_PICKAXE, Action.MAKE_STONE_SWORD, INTERACT, Action.PLACE_FURNACE)
    scene.play(*dig(DOWN, 4), *[UP] * 4, Action.MAKE_IRON_PICKAXE, Action.MAKE_IRON_SWORD)
    scene.play(*[DOWN] * 4, INTERACT)
    return scene


def hunt():
    scene = Scene("#C# S0Z #~#").midnight()
    scene.play(*[INTERACT] * 5, LEFT, *[INTERACT] * 3, UP, *[INTERACT] * 3, DOWN, INTERACT)
    return scene


def farm():
    scene = Scene('~0"')
    while not scene.items:
        scene.play(INTERACT)
    scene.play(Action.PLACE_PLANT, LEFT)
    while scene.text != "~@P":
        scene.play(INTERACT, SLEEP)
    while scene.player["asleep"]:
        scene.play(WAIT)
    scene.play(RIGHT, INTERACT)
    return scene


def test_scripts_that_start_with_empty_hands_unlock_all_22_achievements():
    hunted, farmed = hunt().unlocked, farm().unlocked
    assert hunted == {"defeat_zombie", "defeat_skeleton", "eat_cow", "collect_drink"}
    assert farmed == {"collect_sapling", "place_plant", "eat_plant", "wake_up", "collect_drink"}
    assert climb_to_a_diamond().unlocked == set(ACHIEVEMENT_NAMES) - hunted - farmed
    assert len(ACHIEVEMENT_NAMES) == 22


# Gathering and crafting


def test_a_player_turns_towards_what_it_cannot_enter():
    scene = Scene('#T## ~0_" ####')
    for way in (UP, LEFT, DOWN):
        scene.play(way)
        assert (scene.text, scene.player["facing"]) == ('#T## ~@_" ####', way - 1)
    scene.play(RIGHT, RIGHT)
    assert scene.text == "#T## ~._@ ####"


@pytest.mark.parametrize(
    ("tile", "item", "right_tool"),
    [
        ("#", "rock", "wood"),
        ("c", "coal", "wood"),
        ("i", "iron", "stone"),
        ("D", "diamond", "iron"),
    ],
)
@pytest.mark.parametrize("tool", ["wood", "stone", "iron"])
def test_each_ore_needs_its_own_pickaxe(tile, item, right_tool, tool):
    scene = Scene(f"0{tile}").set(**{f"{tool}_pickaxe": 1})
    assert scene.play(INTERACT) == int(tool == right_tool)
    assert (scene.text, scene.items.get(item)) == (
        ("@.", 1) if tool == right_tool else (f"@{tile}", None)
    )


def test_only_the_first_unlock_pays_and_an_item_stops_at_nine():
    scene = Scene("0TT").set(wood=8)
    assert scene.play(INTERACT) == 1
    assert scene.play(RIGHT, INTERACT) == 0
    assert (scene.text, scene.items) == ('.@"', {"wood": 9})


def test_grass_gives_a_sapling_one_time_in_ten():
    scene = Scene('0"', worlds=4000)
    scene.play(INTERACT)
    assert scene.rewards.mean() == pytest.approx(0.1, abs=0.015)


@pytest.mark.parametrize(
    ("action", "costs", "before", "after"),
    [
        (Action.PLACE_STONE, {"rock": 1}, "0~", "@#"),
        (Action.PLACE_STONE, {"rock": 1}, "0^", "@#"),
        (Action.PLACE_TABLE, {"wood": 2}, "0_", "@t"),
        (Action.PLACE_FURNACE, {"rock": 4}, "0.", "@f"),
        (Action.PLACE_PLANT, {"sapling": 1}, '0"', "@p"),
        (Action.MAKE_WOOD_PICKAXE, {"wood": 1}, "0# #t", None),
        (Action.MAKE_WOOD_SWORD, {"wood": 1}, "t0", None),
        (Action.MAKE_STONE_PICKAXE, {"wood": 1, "rock": 1}, "0t", None),
        (Action.MAKE_STONE_SWORD, {"wood": 1, "rock": 1}, "0t", None),
        (Action.MAKE_IRON_PICKAXE, {"wood": 1, "coal": 1, "iron": 1}, "f0t", None),
        (Action.MAKE_IRON_SWORD, {"wood": 1, "coal": 1, "iron": 1}, "f0t", None),
    ],
)
def test_a_recipe_takes_exactly_its_costs(action, costs, before, after):
    for name, amount in costs.items():
        assert Scene(before).set(**costs | {name: amount - 1}).play(action) == 0
    scene = Scene(before).set(**costs)
    assert scene.play(action) == 1
    assert scene.unlocked == {action.name.lower()}
    assert scene.text == (after or before.replace("0", "@"))
    assert scene.items == ({} if after else {action.name.lower().removeprefix("make_"): 1})


@pytest.mark.parametrize(
    ("action", "text"),
    [
        (Action.PLACE_STONE, "0T"),
        (Action.PLACE_STONE, "0C"),
        (Action.PLACE_TABLE, "0~"),
        (Action.PLACE_PLANT, "0_"),
        (Action.MAKE_WOOD_SWORD, "0.t"),
        (Action.MAKE_IRON_SWORD, "t0.f"),
        (Action.MAKE_IRON_SWORD, "0f"),
    ],
)
def test_a_recipe_in_the_wrong_place_does_nothing(action, text):
    plenty = dict.fromkeys(["sapling", "wood", "rock", "coal", "iron"], 9)
    scene = Scene(text).set(**plenty)
    assert scene.play(action) == 0
    assert (scene.text, scene.items) == (text.replace("0", "@"), plenty)


# Staying alive


@pytest.mark.parametrize(
    ("start", "vital", "steps", "change"),
    [
        ({}, "food", 26, -1),
        ({}, "drink", 21, -1),
        ({}, "energy", 31, -1),
        ({"health": 3}, "health", 26, 1),
        ({"food": 0}, "health", 16, -1),
        ({"drink": 0}, "health", 16, -1),
        ({"energy": 0}, "health", 16, -1),
        ({"asleep": 1, "energy": 0}, "food", 52, -1),
        ({"asleep": 1, "energy": 0}, "drink", 42, -1),
        ({"asleep": 1, "energy": 0}, "energy", 11, 1),
        ({"asleep": 1, "energy": 1, "health": 3}, "health", 13, 1),
    ],
)
def test_the_pace_of_the_vitals(start, vital, steps, change):
    scene = Scene("0").set(**start)
    assert scene.steps_until_change(vital) == (steps, change)
    if steps < 50:  # the second time would outlast the sleep
        assert scene.steps_until_change(vital) == (steps, change)


def test_a_sleeper_ignores_its_actions_until_it_is_rested():
    scene = Scene("0..").set(energy=8)
    assert scene.play(SLEEP, *[RIGHT] * 10) == 0
    assert (scene.text, scene.player["energy"]) == ("@..", 9)
    assert scene.play(RIGHT) == 1
    assert scene.play(SLEEP, RIGHT) == 0
    assert (scene.text, scene.unlocked) == ("..@", {"wake_up"})


def test_water_gives_one_drink_and_restarts_thirst():
    scene = Scene("0~").set(drink=3)
    scene.play(*[WAIT] * 15, INTERACT)
    assert scene.player["drink"] == 4
    assert scene.steps_until_change("drink") == (20, -1)


def test_lava_kills_and_costs_the_health_lost():
    scene = Scene("0^T").set(health=7)
    assert scene.play(RIGHT) == -0.7
    assert (scene.terminated[0], scene.text) == (True, ".^T")


def test_an_episode_reports_its_achievements_and_the_next_starts_afresh():
    scene = Scene("0T ^#")
    scene.play(INTERACT, DOWN)
    assert scene.info["score"] == [1]
    assert scene.info["achievements"].tolist() == [[n == "collect_wood" for n in ACHIEVEMENT_NAMES]]
    scene.play(WAIT)
    assert (scene.unlocked, scene.items, scene.player["health"]) == (set(), {}, 9)


# Creatures


@pytest.mark.parametrize(
    ("sword", "blows"),
    [(None, (3, 5, 3)), ("wood", (2, 3, 2)), ("stone", (1, 2, 1)), ("iron", (1, 1, 1))],
)
def test_how_many_blows_each_creature_takes(sword, blows):
    for creature, needed in zip("CZS", blows, strict=True):
        scene = Scene(f"0{creature}").midnight().set(**{f"{sword}_sword": 1} if sword else {})
        scene.play(*[INTERACT] * (needed - 1))
        assert scene.text == f"@{creature}"
        scene.play(INTERACT)
        assert (scene.text, len(scene.unlocked)) == ("@.", 1)


def test_a_cow_gives_six_food():
    scene = Scene("0C").set(food=1, iron_sword=1)
    scene.play(INTERACT)
    assert scene.player["food"] == 7


def test_a_zombie_bites_for_two_and_then_waits_five_steps():
    scene = Scene("0Z").midnight()
    assert [scene.play(WAIT) for _ in range(7)] == [-0.2, 0, 0, 0, 0, 0, -0.2]


def test_a_zombie_bites_a_sleeper_for_seven_and_wakes_it_with_no_achievement():
    scene = Scene("0Z").midnight().set(energy=3)
    assert scene.play(SLEEP) == -0.7
    assert (scene.player["asleep"], scene.unlocked) == (0, set())


@pytest.mark.parametrize(("gap", "drift"), [(8, -0.8), (9, 0)])
def test_zombies_chase_within_eight_tiles(gap, drift):
    scene = Scene("0" + "." * (gap - 1) + "Z.", worlds=1000).midnight()
    scene.play(WAIT)
    moves = scene.state["monsters"]["at"]["x"][:, 0] - BORDER - gap
    assert moves.mean() == pytest.approx(drift, abs=0.07) and moves.any()


def test_zombies_come_at_night_and_go_by_day():
    envs = gym.make_vec(ID, 16)
    envs.reset(seed=0)
    zombies = []
    for _ in range(370):
        writable(envs)["players"]["health"] = 9
        envs.step(np.zeros(16, int))
        zombies.append((envs.arrays["monsters"]["kind"] == Thing.ZOMBIE).sum() / 16)
    assert zombies[230] > 30 > 5 > max(zombies[70], zombies[369])
    assert (daylight(60), daylight(210)) == (1, 0)


def test_a_skeleton_shoots_across_water_for_two():
    scene = Scene("0~~~S")
    assert scene.steps_until_change("health")[1] == -2


@pytest.mark.parametrize(
    ("before", "after"),
    [(">^~0", ".^>@"), (">.#0", "..#@"), (">.t0", "...@"), (">.p0", "...@"), (">C#0", ".C#@")],
)
def test_what_an_arrow_does(before, after):
    scene = Scene(before)
    scene.play(WAIT, *[WAIT] * ("C" not in before))
    assert scene.text == after
    assert scene.state["animals"]["health"][0, 0] == ("C" in before)


def test_a_plant_ripens_in_300_steps_and_gives_four_food_each_time():
    scene = Scene("0p")
    for _ in range(299):
        scene.set(health=9, food=2).play(INTERACT)
    assert (scene.text, scene.unlocked) == ("@p", set())
    scene.play(WAIT)
    assert scene.text == "@P"
    scene.set(food=2, drink=9, recovery=0).play(INTERACT)
    assert (scene.text, scene.player["food"]) == ("@p", 6)


def test_a_creature_beside_a_plant_destroys_it():
    scene = Scene("0#p#pC")
    scene.play(WAIT)
    assert scene.text == "@#p#.C"


def test_a_full_pool_refuses_a_plant_and_keeps_the_sapling():
    scene = Scene('pppp0"').set(sapling=1)
    assert scene.play(Action.PLACE_PLANT) == 0
    assert (scene.text, scene.items) == ('pppp@"', {"sapling": 1})


def test_a_full_pool_holds_back_arrows():
    scene = Scene("S~~~0~~~S")
    flying = []
    for _ in range(40):
        scene.set(health=9).play(WAIT)
        flying.append(scene.text.count(">"))
    assert max(flying) == scene.state["arrows"].shape[1] == 1


# Many players


@pytest.mark.parametrize(("text", "actions"), [("0T1", [INTERACT] * 2), ("0.1", [RIGHT, LEFT])])
def test_either_seat_is_as_likely_to_get_what_both_want(text, actions):
    scene = Scene(text, worlds=2000).set(facing=[RIGHT - 1, LEFT - 1])
    scene.play(actions)
    players = scene.state["players"]
    won = (players["inventory"][..., Item.WOOD] == 1) | (players["at"]["x"] == BORDER + 1)
    assert (won.sum(axis=1) == 1).all()
    assert won[:, 0].mean() == pytest.approx(0.5, abs=0.035)


def test_a_zombie_between_two_players_favours_neither():
    scene = Scene("0Z1", worlds=2000).midnight()
    scene.play(WAIT)
    assert scene.rewards.reshape(-1, 2).mean(axis=0) == pytest.approx([-0.1, -0.1], abs=0.007)


def test_players_hurt_and_rob_each_other_only_when_fighting():
    for fighting in (False, True):
        scene = Scene("01", fighting=fighting).set(iron_sword=[1, 0], coal=[2, 3])
        scene.play([INTERACT, WAIT])
        assert scene.rewards == pytest.approx([0, -0.5 * fighting])
        scene.play([INTERACT, WAIT])
        assert scene.terminated.tolist() == [False, fighting]
        assert scene.items == {"iron_sword": 1, "coal": 5 if fighting else 2}


def test_the_land_grows_back_round_a_new_player_but_not_near_another():
    scene = Scene("01^")
    scene.play([WAIT, RIGHT], WAIT)
    tiles, terrain = (scene.state[n]["tile"][0, 4:-4, 4:-4] for n in ("cells", "terrain"))
    far = np.indices(tiles.shape).sum(axis=0) > 8
    assert (tiles != terrain)[far].sum() <= 1  # the newcomer's own tile is always grass
    assert (tiles[~far] == Tile.STONE).sum() >= (~far).sum() - 4


def test_a_player_that_leaves_under_pettingzoo_frees_its_cell():
    env = ocean_envs.parallel_env(ID, num_agents=3)
    env.reset(seed=0)
    writable(env)["players"][["health", "food"]][0, 1] = 1, 0
    for _ in range(20):
        env.step(dict.fromkeys(env.agents, WAIT))
    assert env.agents == ["player_0", "player_2"]
    assert (env.unwrapped.arrays["cells"]["thing"] == Thing.PLAYER).sum() == 2


# Worlds and observations


def test_new_worlds_differ_and_have_every_kind_of_land():
    envs = gym.make_vec(ID, 200)
    envs.reset(seed=0)
    tiles = envs.arrays["cells"]["tile"][:, BORDER:-BORDER, BORDER:-BORDER].copy()
    assert tiles.shape == (200, 64, 64) and len({world.tobytes() for world in tiles}) == 200
    for tile in range(Tile.DIAMOND_ORE + 1):
        assert (tiles == tile).any(axis=(1, 2)).mean() > 0.85, Tile(tile)
    assert set(envs.arrays["players"]["at"].ravel().tolist()) == {(36, 36)}
    envs.reset()
    assert (envs.arrays["cells"]["tile"][:, BORDER:-BORDER, BORDER:-BORDER] != tiles).mean() > 0.5


@pytest.mark.parametrize(("players", "side"), [(2, 72), (16, 144), (1024, 1032)])
def test_the_map_grows_with_the_players(players, side):
    envs = gym.make_vec(ID, players, num_agents=players)
    envs.reset(seed=0)
    envs.step(envs.bot_actions())
    assert envs.arrays["cells"].shape == (1, side + 8, side + 8)
    assert (envs.arrays["cells"]["thing"] == Thing.PLAYER).sum() == players


def test_python_reads_the_live_structs():
    env = gym.make(ID)
    env.reset(seed=0)
    health, drink = (env.unwrapped.arrays["players"][name] for name in ("health", "drink"))
    for _ in range(21):
        env.step(WAIT)
    assert (health.tolist(), drink.tolist()) == ([[9]], [[8]])


def test_the_documented_layout():
    scene = Scene("t0C #T#", obs_type="grid").set(wood=2, food=5)
    scene.play(WAIT)
    view, flat = scene.obs[0, :7], scene.obs[0].ravel()
    tiles = ["".join(TILES[tile] for tile in line) for line in view[..., :13].argmax(-1)]
    assert tiles[2:5] == ["XXXXXXXXX", "XXXt..###", "XXX#T####"]
    assert np.argwhere(view[..., 13:]).tolist() == [[3, 4, 0], [3, 5, 1]]
    assert flat[1260:1280].tolist() == view[3, 5].tolist()
    assert flat[1280:1424].reshape(16, 9).sum(1).tolist() == [0, 2, *[0] * 10, 9, 5, 9, 9]
    assert flat[1424:].tolist() == [0, 1, 0, 0, *[1] * 9, 0, 1, 0]


def test_pixels_show_the_view_the_counts_and_the_night():
    cells, counts = art.pictures()
    scene = Scene("T0C", obs_type="pixels").set(wood=3)
    scene.play(WAIT)
    day = scene.obs[0]
    stamps = day[:63, :63].reshape(9, 7, 9, 7, 3).swapaxes(1, 2).astype(int)
    expected = cells[[Tile.TREE, Tile.PATH, Tile.PATH], [0, Thing.PLAYER, Thing.COW], [0, 1, 0]]
    assert abs(stamps[3, 3:6] - expected).max() <= 2
    assert np.array_equal(stamps[7, Item.WOOD], counts[Item.WOOD, 3])
    assert len({picture.tobytes() for picture in counts[:, 1:].reshape(144, -1)}) == 144
    scene.midnight().play(WAIT)
    assert scene.obs[0, :49].mean() < day[:49].mean() / 2
    assert np.array_equal(scene.obs[0, 49:], day[49:])


def test_the_scene_hints_at_what_can_be_made():
    scene = Scene("0t")

    def status():
        return scene.envs.game.scene(scene.envs.arrays, 0, 0).status

    assert status() == "player 0   day 1"
    scene.set(wood=1)
    assert status().startswith("1: make wood pickaxe at table")
    scene.set(wood=2).play(Action.MAKE_WOOD_PICKAXE)
    assert status().startswith("4: make wood sword at table")


# Changing the tables


def change(monkeypatch, table, key, **fields):
    monkeypatch.setitem(table, key, table[key]._replace(**fields))


def test_a_batch_follows_the_tables_as_they_are_when_it_is_made(monkeypatch):
    monkeypatch.setitem(tables.GROUNDS, Tile.SAND, tables.Ground(walkable=True, harm=2))
    change(monkeypatch, tables.SOURCES, Tile.TREE, food=3, leaves=Tile.SAND)
    change(monkeypatch, tables.SPECIES, Thing.ZOMBIE, food=1)
    scene = Scene("0T#Z").midnight().set(food=1)
    scene.play(INTERACT, RIGHT)
    assert (scene.text, scene.items) == (".@#Z", {"wood": 1})
    assert scene.player[["health", "food"]].item() == (7, 4)
    scene = Scene("0Z").midnight().set(food=1, iron_sword=1)
    scene.play(INTERACT)
    assert scene.player["food"] == 2


def test_a_creature_keeps_to_its_own_tiles_and_its_own_sight(monkeypatch):
    change(monkeypatch, tables.SPECIES, Thing.ZOMBIE, walks_on=[Tile.WATER], sees=2)
    for text, drift in [("0~Z~", -0.8), ("0~~Z~", 0)]:
        scene = Scene(text, worlds=1000).midnight()
        scene.play(WAIT)
        moves = scene.state["monsters"]["at"]["x"][:, 0] - BORDER - text.index("Z")
        assert moves.mean() == pytest.approx(drift, abs=0.07) and moves.any()


@pytest.mark.parametrize(("keeps_away", "arrives"), [(12, True), (32, False)])
def test_a_creature_can_keep_further_away_than_sight(monkeypatch, keeps_away, arrives):
    fields = {"ground": Tile.STONE, "arrives": 1.0, "keeps_away": keeps_away}
    change(monkeypatch, tables.SPECIES, Thing.COW, counted=[61], **fields)
    scene = Scene("0", worlds=50, cow_rate=1)
    scene.play(WAIT)
    cows = np.argwhere(scene.state["cells"]["thing"] == Thing.COW)[:, 1:] - BORDER
    assert len(cows) == 200 * arrives and (cows.sum(axis=1) > keeps_away).all()


@pytest.mark.parametrize(
    ("table", "key", "fields", "message"),
    [
        (tables.SPECIES, Thing.COW, {"sees": 9}, "COW: as it may rest beyond SIGHT"),
        (tables.SPECIES, Thing.COW, {"behaviour": 0}, "COW needs behaviour="),
        (tables.SPECIES, Thing.COW, {"look": None}, "COW needs a look"),
        (tables.SPECIES, Thing.COW, {"health": 0}, "health must be a whole number from 1"),
        (tables.SPECIES, Thing.COW, {"cooldown": 256}, "cooldown must be .* to 255"),
        (tables.SPECIES, Thing.COW, {"walks_on": [Tile.EDGE]}, "cannot use EDGE"),
        (tables.SPECIES, Thing.COW, {"counted": [300]}, "each step of counted"),
        (tables.SPECIES, Thing.COW, {"room": 0.6}, "so that a new player finds a place"),
        (tables.GROUNDS, Tile.SAND, {"share": 0.1}, "SAND needs both replaces and share"),
        (tables.SOURCES, Tile.TREE, {"gives": Tile.STONE}, "in place of a member of Item"),
        (tables.SOURCES, Tile.TREE, {"chance": float("nan")}, "chance must be a number"),
        (tables.RECIPES, Action.PLACE_TABLE, {"costs": {Item.WOOD: 10}}, "the cost in WOOD"),
        (tables.RECIPES, Action.PLACE_TABLE, {"onto": ()}, "say onto what"),
    ],
)
def test_a_row_that_the_rules_cannot_follow_is_refused(monkeypatch, table, key, fields, message):
    change(monkeypatch, table, key, **fields)
    with pytest.raises(ValueError, match=message):
        gym.make(ID)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.delitem(tables.SPECIES, Thing.COW), "COW needs a row in SPECIES"),
        (lambda m: m.delitem(art.TILES, Tile.SAND), "SAND needs a row in TILES in art.py"),
        (lambda m: m.setitem(tables.GROUNDS, Tile.EDGE, tables.Ground(True)), "cannot use EDGE"),
        (lambda m: m.setitem(tables.ACHIEVEMENTS, "again", (Deed.WAKE, 0)), "same deed as wake_up"),
        (lambda m: m.setitem(art.VITALS, "mana", art.VITALS["food"]), "NUM_VITALS"),
        (lambda m: m.setattr(world, "FULL", 256), "an item's count is a byte, FULL must be"),
        (lambda m: m.setattr(world, "FULL", 100), "more digits than fit"),
    ],
)
def test_a_limit_gives_its_reason(monkeypatch, edit, message):
    edit(monkeypatch)
    with pytest.raises(ValueError, match=message):
        limits.check()


# The whole game


def test_random_play_is_within_five_points_of_crafter():
    episodes = survival_episodes(1500)
    crafter = dict.fromkeys(ACHIEVEMENT_NAMES, 0) | {
        **{"wake_up": 94, "collect_sapling": 50, "place_plant": 45},
        **{"collect_wood": 24, "collect_drink": 9, "place_table": 4},
    }
    assert episodes.rates == pytest.approx(crafter, abs=5)
    assert episodes.lengths.mean() == pytest.approx(168, abs=5)
    assert crafter_score(episodes.achievements) == pytest.approx(1.6, abs=0.2)


def test_the_bot_gets_far():
    envs = gym.make_vec(ID, 32, max_episode_steps=300)
    envs.reset(seed=0)
    best = np.zeros_like(envs.arrays["achievements"])
    for _ in range(300):
        envs.step(envs.bot_actions())
        best = np.maximum(best, envs.arrays["achievements"])
    assert best.sum() / 32 > 17 and best[..., ACHIEVEMENT_NAMES.index("collect_diamond")].any()


def test_crafter_score():
    assert crafter_score(np.ones((3, 22))) == pytest.approx(100)
    assert crafter_score(np.zeros((1, 22), bool)) == 0
    assert crafter_score([[1] * 11 + [0] * 11, [0] * 22]) == pytest.approx(51**0.5 - 1)
    for bad in ([1] * 22, np.zeros((0, 22)), np.zeros((2, 21)), np.full((1, 22), 2), None):
        with pytest.raises(ValueError, match="achievements must"):
            crafter_score(bad)


@pytest.mark.parametrize(
    "arguments",
    [
        {"bot_share": 0.95, "rare_reward": 4.0},
        {"bot_share": 0, "cow_rate": (0.0, 3.0), "achievement_reward": 2.0, "health_reward": 0.5},
        {"num_agents": 3, "bot_share": 0.9},
        {"num_agents": 6, "size": 16, "fighting": True, "monster_rate": 3.0, "bot_share": 0.5},
        {"num_agents": 2, "size": 32, "max_episode_steps": 70},
    ],
)
def test_the_twin_agrees(arguments):
    assert assert_twin_agrees(ID, Twin, 450, seed=1, **arguments) > 0


def test_on_a_large_map_just_the_cows_in_watched_zones_move():
    envs = gym.make_vec(ID, 8, size=256, monster_rate=0.0, cow_rate=3.0).unwrapped
    envs.reset(seed=0)
    before = envs.arrays["animals"]["at"].copy()
    player = envs.arrays["players"]["at"]
    zones = [np.abs(before[axis] // 8 - player[axis] // 8) for axis in "xy"]
    alive = np.arange(before.shape[1]) < envs.arrays["animals_count"][:, None]
    watched, moved = alive & (np.maximum(*zones) <= 1), np.zeros_like(alive)
    for _ in range(14):  # until the first census of cows
        envs.step(np.zeros(8, int))
        moved |= envs.arrays["animals"]["at"] != before
    assert alive.sum(1).min() > 256 and not (moved & ~watched).any()
    assert moved.sum() > 0.9 * watched.sum() > 20


@given(
    seed=st.integers(0, 2**32),
    players=st.integers(1, 8),
    bots=st.integers(0, 8),
    size=st.sampled_from([16, 24, 40]),
    clock=st.integers(0, 299),
    mode=st.sampled_from(["NextStep", "SameStep"]),
)
def test_entities_and_cells_always_agree(seed, players, bots, size, clock, mode):
    crowded = {"fighting": True, "monster_rate": 3, "cow_rate": 3, "max_episode_steps": 45}
    envs = gym.make_vec(
        ID, players, num_agents=players, num_bots=bots, size=size, autoreset_mode=mode, **crowded
    )
    envs.reset(seed=seed)
    writable(envs)["clock"][:], stream = clock, [seed]
    for step in range(100):
        assert envs.step(scripted_actions(envs, stream))[0].max() == 1
        if step % 5 == 0:
            envs.game.check_state(envs.arrays)


@pytest.mark.parametrize(
    "damage",
    [
        lambda s: s["cells"]["tile"][0, 0].fill(Tile.GRASS),
        lambda s: s["cells"]["thing"][0, 9].fill(Thing.COW),
        lambda s: s["terrain"]["tile"].fill(40),
        lambda s: s["players"]["at"]["x"].fill(-1),
        lambda s: s["players"]["facing"].fill(4),
        lambda s: s["players"]["inventory"].fill(10),
        lambda s: s["agents"]["playing"].fill(0),
        lambda s: s["animals_count"].fill(5),
        lambda s: s["animals_count"].fill(0),
        lambda s: s["monsters"]["kind"].fill(Thing.COW),
        lambda s: s["animals"]["kind"].fill(Thing.NOTHING),
        lambda s: s["animals"]["at"]["x"].fill(-1),
        lambda s: s["arrows"]["heading"].fill(4),
        lambda s: s["cells"]["tile"][0, 9, 9:10].fill(len(Tile)),
        lambda s: s["terrain"]["tile"].fill(Tile.EDGE),
        lambda s: s["plants"]["age"].fill(300),
        lambda s: s["clock"].fill(-1),
    ],
)
def test_a_damaged_snapshot_is_refused(damage):
    scene = Scene("0C1Z#p")
    damage(scene.state)
    with pytest.raises(ValueError, match="damaged"):
        scene.envs.restore(scene.envs.snapshot())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 60}, "multiple of 8"),
        ({"size": 8}, "size must be"),
        ({"size": 16, "num_bots": 16}, "seats 16, not 17"),
        ({"num_bots": 1024}, "at most 1,024"),
        ({"obs_type": "rgb"}, "obs_type"),
        ({"monster_rate": (0, 4)}, "monster_rate"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(ID, 1, **arguments)


def test_other_set_ups_conform():
    check_game(ID, steps=30, obs_type="pixels", size=16, num_bots=2, fighting=True, cow_rate=(0, 2))


def test_golden_trajectories():
    crowd = {"num_agents": 4, "num_bots": 2, "size": 24, "fighting": True}
    assert trajectory_hash(ID) == "b911a5479676e43f"
    assert trajectory_hash(ID, **crowd) == "a8f55cff9847f610"
    assert trajectory_hash(ID, worlds=1, obs_type="pixels") == "25ed5def257a9e7a"


def test_codes_hold_what_the_bits_do():
    arguments = {"num_agents": 4, "size": 24, "monster_rate": 3}
    bits, codes = (gym.make_vec(ID, 8, obs_type=kind, **arguments) for kind in ("flat", "codes"))
    bits.reset(seed=0), codes.reset(seed=0)
    highest = 0
    for _ in range(400):
        actions = bits.unwrapped.bot_actions()
        expected, seen = bits.step(actions)[0], codes.step(actions)[0]
        things, tiles = np.divmod(seen[:, :64], 13)
        cells = np.concatenate([np.eye(13)[tiles], np.eye(8)[things][..., 1:]], -1)
        counts, light = (np.arange(9) < seen[:, part, None] for part in (slice(64, 80), [81]))
        parts = cells, counts, np.eye(4)[seen[:, 80]], light, seen[:, 82:]
        assert (np.hstack([part.reshape(8, -1) for part in parts]) == expected).all()
        highest = np.maximum(highest, seen.max(0))
    assert highest[80:].tolist() == codes.single_observation_space.high[80:].tolist()
    assert highest in codes.single_observation_space
    check_game(ID, steps=10, obs_type="codes", size=16)

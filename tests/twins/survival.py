"""Survival in plain Python, with positions as (x, y) from the map's corner and names as text."""

import math
from collections import Counter
from types import SimpleNamespace

from ocean_envs.core.rng import below, chance, random_bits, uniform
from tests.twins.base import TwinBase

TILES = "grass sand path water lava tree stone coal iron diamond table furnace edge".split()  # noqa: SIM905
THINGS = ["player", "cow", "zombie", "skeleton", "arrow", "plant", "ripe plant"]
TOOLS = [f"{metal} {tool}" for tool in ("pickaxe", "sword") for metal in ("wood", "stone", "iron")]
ITEMS = ["sapling", "wood", "stone", "coal", "iron", "diamond", *TOOLS]
MOVES = UP, RIGHT, DOWN, LEFT = (0, -1), (1, 0), (0, 1), (-1, 0)
LAND = {"grass", "sand", "path"}
OPEN = LAND | {"water", "lava"}
PICKAXE_FOR = {"stone": "wood", "coal": "wood", "iron": "stone", "diamond": "iron"}
PLACING = [
    ("stone", {"stone": 1}, OPEN),
    ("table", {"wood": 2}, LAND),
    ("furnace", {"stone": 4}, LAND),
    ("plant", {"sapling": 1}, {"grass"}),
]
EXTRA_COSTS = {"wood": {}, "stone": {"stone": 1}, "iron": {"coal": 1, "iron": 1}}
FIELDS = "health ground at_start day night spare arrives leaves keeps_away stays_near"
SPECIES = {
    kind: SimpleNamespace(**dict(zip(FIELDS.split(), row, strict=True)))
    for kind, row in {
        "cow": (3, "grass", 0.016, 1, 1, 1, 0.0005, 0.2, 4, 7),
        "zombie": (5, "grass", 0.008, 0.5, 3.5, 0, 0.0038, 0.28, 5, 0),
        "skeleton": (3, "path", 0.025, 1, 1, 1, 0.005, 0.2, 6, 7),
    }.items()
}


def plus(at, move):
    return at[0] + move[0], at[1] + move[1]


def distance(one, other):
    return abs(one[0] - other[0]) + abs(one[1] - other[1])


def region(at):
    return at[0] // 12, at[1] // 12


def zone(at):
    return (at[0] + 4) // 8, (at[1] + 4) // 8


def towards(at, goal, direct):
    across, down = goal[0] - at[0], goal[1] - at[1]
    sideways, upright = RIGHT if across > 0 else LEFT, DOWN if down > 0 else UP
    if not (across and down):
        return sideways if across else upright
    longer, shorter = (sideways, upright) if abs(across) > abs(down) else (upright, sideways)
    return longer if direct else shorter


def blend(start, end, done, span):
    fade = 128 * done**2 * (3 * span - 2 * done) // span**3
    return (start * (128 - fade) + end * fade) // 128


class Noise:
    def __init__(self, rng, side, wide, tall):
        self.rng, self.side, self.wide, self.tall = rng, side, wide, tall
        self.shift, self.depth = below(rng, wide), below(rng, tall)
        self.above, self.beneath = self.lattice_line(), self.lattice_line()

    def lattice_line(self):
        wide, end = self.wide, self.side + self.shift
        points = [below(self.rng, 256) for _ in range(math.ceil(end / wide) + 1)]
        return [
            blend(points[x // wide], points[x // wide + 1], x % wide, wide)
            for x in range(self.shift, end)
        ]

    def next_line(self):
        if self.depth == self.tall:
            self.depth, self.above, self.beneath = 0, self.beneath, self.lattice_line()
        self.depth += 1
        pairs = zip(self.above, self.beneath, strict=True)
        return [blend(*pair, self.depth - 1, self.tall) for pair in pairs]


def choose_tile(peaks, crags, lakes, shores, caves, riches, across, down, dice, calm):
    water = 4 * lakes + shores
    height = 3 * peaks + crags - water // 4 - calm
    if height <= 460:
        if water - calm > 790:
            return "water"
        if water - calm > 725 and caves > 90:
            return "sand"
        return "tree" if riches > 128 and dice < 51 and calm < 432 else "grass"
    if max(across, down) > 208 or (height > 540 and caves > 150):
        return "path"
    if height > 470 and dice == 255:
        return "diamond"
    if riches > 195 and dice < 51:
        return "iron"
    if riches < 128 and dice < 38:
        return "coal"
    return "lava" if height > 540 and caves < 50 else "stone"


def generate(rng, side):
    spans = [(13, 13), (5, 5), (14, 14), (5, 5), (6, 6), (7, 7), (12, 2), (2, 12)]
    layers, tiles = [Noise(rng, side, *span) for span in spans], {}
    for y in range(side):
        lines = [layer.next_line() for layer in layers]
        dice = b"".join(random_bits(rng).to_bytes(8, "little") for _ in range(side // 8))
        for x, values in enumerate(zip(*lines, dice, strict=True)):
            calm = 9 * max(64 - (x - side // 2) ** 2 - (y - side // 2) ** 2, 0)
            tiles[x, y] = choose_tile(*values, calm)
    return tiles


class Entity(SimpleNamespace):
    __eq__ = object.__eq__


class Twin(TwinBase):
    def __init__(
        self,
        seed,
        num_agents=1,
        size=None,
        fighting=False,
        achievement_reward=1.0,
        rare_reward=0.0,
        health_reward=0.1,
        monster_rate=1.0,
        cow_rate=1.0,
        max_episode_steps=10_000,
    ):
        self.side = size or 8 * math.ceil(math.sqrt(3072 + 1024 * num_agents) / 8)
        self.fighting, self.rate_ranges = fighting, (monster_rate, cow_rate)
        self.achievement_reward, self.health_reward = achievement_reward, health_reward
        self.rare_reward = rare_reward
        super().__init__(seed, num_agents, 0, max_episode_steps)

    def draw_params(self, seat, new_world):
        if new_world:
            monsters, cows = map(self.draw, self.rate_ranges)
            self.rates = {"cow": cows, "zombie": monsters, "skeleton": monsters}

    # The map and what stands on it

    def tile(self, at):
        return self.tiles.get(at, "edge")

    def is_free(self, at, tiles):
        return at not in self.things and self.tile(at) in tiles

    def near(self, at):
        return {self.tile(plus(at, (x, y))) for x in (-1, 0, 1) for y in (-1, 0, 1)}

    def anywhere(self):
        y = below(self.rng, self.side)
        return below(self.rng, self.side), y

    def light(self):
        lateness = abs((self.clock + 90) % 300 * 2 - 300) * (1 / 300)
        dark = lateness * (3 - lateness * lateness) / 2
        return 1 - dark * dark * dark

    def put(self, kind, at, **fields):
        pool, capacity = self.pools[kind]
        if len(pool) == capacity:
            return False
        self.things[at] = Entity(kind=kind, at=at, **fields)
        pool.append(self.things[at])
        return True

    def take(self, entity):
        del self.things[entity.at]
        pool, _ = self.pools[entity.kind]
        pool[pool.index(entity)] = pool[-1]
        pool.pop()

    def walk(self, entity, move, tiles=LAND):
        if not self.is_free(plus(entity.at, move), tiles):
            return False
        del self.things[entity.at]
        entity.at = plus(entity.at, move)
        self.things[entity.at] = entity
        return True

    def hurt(self, entity, damage):
        entity.health = max(entity.health - damage, 0)
        entity.asleep = False
        if entity.health == 0 and entity.kind == "player":
            del self.things[entity.at]
        elif entity.health == 0:
            self.take(entity)

    def breed(self, kind, at):
        if self.is_free(at, {SPECIES[kind].ground}):
            self.put(kind, at, health=SPECIES[kind].health, cooldown=0)

    def living(self):
        return [player for player in self.order if player.health]

    def nearest_player(self, at, reach):
        near = [player for player in reversed(self.living()) if distance(player.at, at) <= reach]
        return min(near, key=lambda player: distance(player.at, at), default=None)

    # Episodes

    def reset_world(self):
        self.terrain = generate(self.rng, self.side)
        self.tiles, self.things, self.clock = dict(self.terrain), {}, 0
        self.players = [None for _ in self.seats]
        self.cows, self.monsters, self.arrows, self.plants, area = [], [], [], [], self.side**2
        self.pools = {
            "cow": (self.cows, area // 64),
            "zombie": (self.monsters, area // 32),
            "skeleton": (self.monsters, area // 32),
            "arrow": (self.arrows, area // 256),
            "plant": (self.plants, area // 64),
        }
        for kind, species in SPECIES.items():
            for _ in range(int(species.at_start * self.rates[kind] * self.side * self.side)):
                self.breed(kind, self.anywhere())

    def spawn(self, seat):
        at = self.side // 2, self.side // 2
        if self.num_agents > 1:
            at, tries = self.anywhere(), 0
            while not self.is_free(at, {"grass"} if tries < 64 else TILES):
                at, tries = self.anywhere(), tries + 1
            self.regrow(at)
        elif at in self.things:
            self.take(self.things[at])
        self.tiles[at] = "grass"
        player = Entity(kind="player", at=at, seat=seat, facing=DOWN, asleep=False)
        player.health = player.food = player.drink = player.energy = 9
        player.items, player.timers, player.unlocked = Counter(), Counter(), set()
        self.things[at] = self.players[seat] = player
        for monster in self.monsters[::-1]:
            if distance(monster.at, at) <= 12:
                self.take(monster)

    def regrow(self, centre):
        others = [player.at for player in self.players if player and player.health]
        for at in (plus(centre, (x, y)) for x in range(-16, 17) for y in range(-16, 17)):
            changed = self.tiles.get(at) != self.terrain.get(at)
            if changed and at not in self.things and all(distance(at, p) > 8 for p in others):
                self.tiles[at] = self.terrain[at]

    def remove(self, seat):
        if self.players[seat].health:
            self.hurt(self.players[seat], 9)

    def step_world(self, actions):
        before = [player.health for player in self.players]
        self.clock += 1
        self.order = self.players[:1]
        for player in self.players[1:]:
            other = below(self.rng, player.seat + 1)
            self.order.append(player)
            self.order[-1], self.order[other] = self.order[other], player
        for player in self.order:
            if player.health:
                self.act(player, actions[player.seat])
            if player.health:
                self.live(player)
        self.run_creatures()
        for player, agent, health in zip(self.players, self.agents, before, strict=True):
            if agent.playing:
                agent.reward += self.health_reward * (player.health - health)
                agent.terminated = player.health == 0

    # Players

    def achieve(self, player, name):
        if name not in player.unlocked:
            player.unlocked.add(name)
            self.agents[player.seat].reward += self.achievement_reward
            rare = ("wake up", "beat skeleton", "eat plant", "gather diamond")
            if name in rare or "iron" in name:
                self.agents[player.seat].reward += self.rare_reward
            self.agents[player.seat].score += 1

    def act(self, player, action):
        if player.asleep and player.energy < 9:
            return
        if player.asleep:
            player.asleep = False
            self.achieve(player, "wake up")
        faced = plus(player.at, player.facing)
        if 1 <= action <= 4:
            player.facing = MOVES[action - 1]
            self.walk(player, player.facing, LAND | {"lava"})
            if self.tile(player.at) == "lava":
                self.hurt(player, 9)
        elif action == 5 and faced in self.things:
            self.handle(player, self.things[faced])
        elif action == 5:
            self.gather(player, faced)
        elif action == 6:
            player.asleep = player.energy < 9
        elif 7 <= action <= 10:
            self.place(player, faced, *PLACING[action - 7])
        elif action >= 11:
            self.make(player, TOOLS[action - 11])
        player.items = Counter({name: min(amount, 9) for name, amount in player.items.items()})

    def handle(self, player, other):
        if other.kind == "plant" and other.age >= 300:
            other.age, player.food = 0, min(player.food + 4, 9)
            self.achieve(player, "eat plant")
        if other.kind in ("plant", "arrow") or (other.kind == "player" and not self.fighting):
            return
        swords = {"wood sword": 2, "stone sword": 3, "iron sword": 5}
        self.hurt(other, max([1, *(hit for name, hit in swords.items() if player.items[name])]))
        if other.health == 0 and other.kind == "player":
            player.items, other.items = player.items + other.items, Counter()
        elif other.health == 0:
            self.achieve(player, f"beat {other.kind}")
            if other.kind == "cow":
                player.food, player.timers["hunger"] = min(player.food + 6, 9), 0

    def gather(self, player, at):
        tile = self.tile(at)
        minable = tile in PICKAXE_FOR and player.items[f"{PICKAXE_FOR[tile]} pickaxe"]
        if tile == "water":
            player.drink, player.timers["thirst"] = min(player.drink + 1, 9), 0
        elif (minable or tile in ("tree", "grass")) and chance(
            self.rng, 0.1 if tile == "grass" else 1
        ):
            player.items[{"tree": "wood", "grass": "sapling"}.get(tile, tile)] += 1
            self.tiles[at] = "path" if minable else "grass"
        else:
            return
        self.achieve(player, f"gather {tile}")

    def place(self, player, at, name, costs, onto):
        if not (player.items >= Counter(costs) and self.is_free(at, onto)):
            return
        if name != "plant":
            self.tiles[at] = name
        elif not self.put("plant", at, age=0, health=1):
            return
        player.items -= Counter(costs)
        self.achieve(player, f"place {name}")

    def make(self, player, tool):
        metal = tool.split()[0]
        costs = Counter(wood=1, **EXTRA_COSTS[metal])
        stations = {"table", "furnace"} if metal == "iron" else {"table"}
        if player.items >= costs and stations <= self.near(player.at):
            player.items = player.items - costs + Counter([tool])
            self.achieve(player, f"make {tool}")

    def live(self, player):
        timers = player.timers

        def due(name, steps, pace=1, instead_of=None):
            timers[name] += pace
            timers[instead_of] = 0
            if timers[name] >= steps:
                timers[name] = 0
            return timers[name] == 0

        pace = 0.5 if player.asleep else 1
        player.food = max(player.food - due("hunger", 26, pace), 0)
        player.drink = max(player.drink - due("thirst", 21, pace), 0)
        if player.asleep:
            player.energy += due("rest", 11, instead_of="fatigue")
        else:
            player.energy = max(player.energy - due("fatigue", 31, instead_of="rest"), 0)
        if min(player.food, player.drink, player.energy) > 0:
            player.health = min(player.health + due("healing", 26, 1 / pace, "starving"), 9)
        elif due("starving", 16, instead_of="healing"):
            self.hurt(player, 1)

    # Everything else

    def run_creatures(self):
        reach = [(x, y) for x in (-8, 0, 8) for y in (-8, 0, 8)]
        watched = {zone(plus(player.at, move)) for player in self.living() for move in reach}
        if not chance(self.rng, 0.5):
            for cow in self.cows:
                if zone(cow.at) in watched:
                    self.wander(cow)
        for arrow in self.arrows[::-1]:
            self.fly(arrow)
        for monster in self.monsters:
            if zone(monster.at) in watched:
                move = self.move_zombie if monster.kind == "zombie" else self.move_skeleton
                move(monster, self.nearest_player(monster.at, 8))
        for plant in self.plants[::-1]:
            plant.age += 1
            around = [self.things.get(plus(plant.at, move)) for move in MOVES]
            if any(other and other.kind in SPECIES for other in around):
                self.take(plant)
        if kind := {15: "cow", 35: "skeleton"}.get(self.clock % 50):
            self.take_census(kind, SPECIES[kind])
        if self.clock % 10 == 0:
            self.take_census("zombie", SPECIES["zombie"])

    def wander(self, creature):
        self.walk(creature, MOVES[below(self.rng, 4)])

    def fly(self, arrow):
        if self.walk(arrow, arrow.heading, OPEN):
            return
        target = plus(arrow.at, arrow.heading)
        if target in self.things and self.things[target].kind != "arrow":
            self.hurt(self.things[target], 2)
        if self.tile(target) in ("table", "furnace"):
            self.tiles[target] = "path"
        self.take(arrow)

    def move_zombie(self, zombie, prey):
        if prey and chance(self.rng, 0.8):
            self.walk(zombie, towards(zombie.at, prey.at, chance(self.rng, 0.8)))
        else:
            self.wander(zombie)
        if prey and distance(zombie.at, prey.at) == 1:
            if zombie.cooldown == 0:
                self.hurt(prey, 7 if prey.asleep else 2)
            zombie.cooldown = (zombie.cooldown - 1) % 6

    def move_skeleton(self, skeleton, prey):
        skeleton.cooldown = max(skeleton.cooldown - 1, 0)
        if prey:
            gap = distance(skeleton.at, prey.at)
            x, y = towards(skeleton.at, prey.at, chance(self.rng, 0.6))
            if gap <= 3 and self.walk(skeleton, (-x, -y)):
                return
            if gap <= 5 and chance(self.rng, 0.5):
                aim = towards(skeleton.at, prey.at, True)
                ready = not skeleton.cooldown and self.is_free(plus(skeleton.at, aim), OPEN)
                if ready and self.put("arrow", plus(skeleton.at, aim), heading=aim):
                    skeleton.cooldown = 4
                return
            if chance(self.rng, 0.3):
                self.walk(skeleton, (x, y))
                return
        if chance(self.rng, 0.2):
            self.wander(skeleton)

    def take_census(self, kind, species):
        wanted = int(species.night + (species.day - species.night) * self.light())
        present = Counter()
        for one in [one for one in self.pools[kind][0][::-1] if one.kind == kind]:
            present[region(one.at)] += 1
            crowded = present[region(one.at)] > wanted + species.spare
            leaving = crowded and chance(self.rng, species.leaves)
            if leaving and not self.nearest_player(one.at, species.stays_near):
                self.take(one)
        tries = species.arrives * self.rates[kind] * self.side * self.side
        for _ in range(int(tries + uniform(self.rng, 0, 1))):
            at = self.anywhere()
            if present[region(at)] < wanted and not self.nearest_player(at, species.keeps_away):
                self.breed(kind, at)

    def observe(self, seat):
        player, bits = self.players[seat], []
        view = [(x, y) for y in range(-3, 4) for x in range(-4, 5)]
        for at in (plus(player.at, move) for move in [*view, player.facing]):
            thing = self.things[at].kind if at in self.things else None
            if thing == "plant" and self.things[at].age >= 300:
                thing = "ripe plant"
            tile = self.tile(at)
            bits += [name == tile for name in TILES] + [name == thing for name in THINGS]
        vitals = [player.health, player.food, player.drink, player.energy]
        for amount in [player.items[name] for name in ITEMS] + vitals:
            bits += [level < amount for level in range(9)]
        bits += [move == player.facing for move in MOVES]
        bits += [level < int(9 * self.light() + 0.5) for level in range(9)]
        near = self.near(player.at)
        return [*bits, player.asleep, "table" in near, "furnace" in near]

"""Every simulation target, as data: our figure, what it is timed beside, and the ratio wanted."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks import subjects
from benchmarks.originals import original
from benchmarks.peers.worker import CLASSIC
from benchmarks.plain_c import plain_c
from benchmarks.results import Target
from benchmarks.subjects import Batch, Subject, bare_copy, native, peer, twin, yardstick
from ocean_envs import registry
from ocean_envs.commands.timing import usable_cores

# The topics. Each is a part of the figures page, and can be measured alone.
TOPICS = ("games", "ports", "alone", "apis", "growth", "threads", "cores", "sizes", "limits")
GAMES, PORTS, ALONE, APIS, GROWTH, THREADS, CORES, SIZES, LIMITS = TOPICS

BATCH_SIZES = tuple(4**power for power in range(9))
# Ten times the agents may take 15 times as long.
COST_OF_TENFOLD = 1.5
# "Never slower", as far as two timings of the same work agree.
NO_SLOWER = Target(0.95)

Comparison = tuple[Subject, Target | None]


@dataclass(frozen=True)
class Case:
    """The ratio that each target bounds is our figure over the comparison's."""

    topic: str
    game: str
    ours: Subject
    comparisons: list[Comparison]
    cores: int = 1
    rows: int = 0


def tag(agents: int, rows: int = 4096) -> Batch:
    """Three predators to each prey."""
    teams = {"num_predators": 3 * agents // 4, "num_prey": agents // 4}
    return Batch("Ocean/Tag-v0", rows, agents, teams)


def shared_snake(snakes: int) -> Batch:
    return Batch(SNAKE.id, snakes, snakes)


SNAKE = Batch("Ocean/Snake-v0")
SNAKE_ARENA = Batch(SNAKE.id, 4096, 4096, {"width": 2560, "height": 1440, "num_food": 65_536})
MAZE = Batch("Ocean/Maze-v0", arguments={"size": 15})
GAME_2048 = Batch("Ocean/2048-v0")
CARTPOLE = Batch("Ocean/CartPole-v0")
DRONE = Batch("Ocean/Drone-v0")
PONG = Batch("Ocean/Pong-v0")
PONG_PIXELS = Batch(PONG.id, 64, arguments={"obs_type": "pixels"})
TAG = tag(4)
SURVIVAL = Batch("Ocean/Survival-v0")
SURVIVAL_CODES = SURVIVAL.changed(obs_type="codes")
CONNECT_FOUR = Batch("Ocean/ConnectFour-v0", num_agents=2)
GO = Batch("Ocean/Go-v0", num_agents=2)
SUPPLY_CHAIN = Batch("Ocean/SupplyChain-v0")
USUAL = [SNAKE, MAZE, GAME_2048, CARTPOLE, DRONE, PONG, TAG, SURVIVAL, CONNECT_FOUR, GO]
USUAL += [SUPPLY_CHAIN]
TEAMS = [
    Batch("Ocean/Overcooked-cramped_room-v0", num_agents=2),
    Batch("Ocean/SMAX-3m-v0", 4095, 3),
]
TEAMS += [Batch("Ocean/Hanabi-Full-v0", num_agents=2)]


def _whole(rows: int, batch: Batch) -> int:
    return rows // batch.num_agents * batch.num_agents


def _particles(name: str, agents: int) -> Batch:
    return Batch(f"Ocean/simple_{name}", 4096 // agents * agents, agents)


#: Each port's batch, its original's package, and the peers that have the same task.
PORTED = [
    (Batch("Ocean/MiniGrid-DoorKey-8x8-v0"), "minigrid", ["envpool-doorkey"]),
    (Batch("Ocean/Foraging-8x8-2p-2f-coop-v3", num_agents=2), "lbforaging", ["jumanji-foraging"]),
    (Batch("Ocean/rware-tiny-4ag-v2", num_agents=4), "rware", ["jumanji-warehouse"]),
    (_particles("spread-v4", 3), "mpe2", ["jaxmarl-spread"]),
    (_particles("reference-v3", 2), "mpe2", ["jaxmarl-reference"]),
    (_particles("speaker_listener-v4", 2), "mpe2", ["jaxmarl-speaker_listener"]),
    (_particles("adversary-v3", 3), "mpe2", ["jaxmarl-adversary"]),
    (_particles("tag-v4", 4), "mpe2", ["jaxmarl-tag"]),
    *(
        (Batch(f"Ocean/{name}"), "gymnasium", [f"envpool-{name}", f"gymnax-{name}"])
        for name in CLASSIC
    ),
]


def usual_batches() -> list[Batch]:
    """One batch for each game. A game that this file does not know is run with its defaults."""
    known = {batch.id: batch for batch in (*USUAL, *TEAMS, *(batch for batch, *_ in PORTED))}
    others = [known.get(x.id, Batch(x.id, x.load().bench_rows)) for x in registry.games()]
    return USUAL + [batch for batch in others if batch not in USUAL]


def game_case(
    batch: Batch,
    of_yardstick: Target | None = None,
    of_twin: Target | None = None,
    peers: dict[str, Target | None] | None = None,
) -> Case:
    comparisons = [
        (yardstick, of_yardstick),
        *((peer(name), target) for name, target in (peers or {}).items()),
        (twin(batch), of_twin),
        (bare_copy(batch), None),
    ]
    return Case(GAMES, batch.id, native(batch), comparisons)


def game_cases() -> Iterator[Case]:
    yield game_case(SNAKE_ARENA, Target(1.5), of_twin=Target(100))
    yield game_case(SNAKE, Target(2), peers={"jumanji-snake": Target(10)})
    yield game_case(MAZE, Target(3.5), peers={"jumanji-maze": Target(1)})
    yield game_case(
        GAME_2048, Target(2), peers={"pgx-2048": Target(10), "jumanji-2048": Target(10)}
    )
    yield game_case(
        CARTPOLE,
        Target(6),
        peers={"gymnax-cartpole": Target(2.5), "envpool-cartpole": Target(2.5)},
    )
    yield game_case(DRONE, Target(1.5), of_twin=Target(100))
    yield game_case(PONG, Target(4))
    yield game_case(PONG_PIXELS, peers={"envpool-pong": Target(100)})
    yield game_case(TAG, Target(1.5), peers={"jaxmarl-tag": Target(8), "mpe2-tag": Target(1000)})
    yield game_case(
        SURVIVAL,
        Target(0.15),
        peers={"craftax-classic": Target(100), "crafter": None},
    )
    yield game_case(CONNECT_FOUR, Target(1), peers={"pgx-connect-four": Target(5)})
    yield game_case(GO, Target(0.1), peers={"pgx-go": Target(5)})
    yield game_case(SUPPLY_CHAIN, Target(0.5))
    ported = [batch for batch, *_ in PORTED]
    yield from (game_case(each) for each in usual_batches()[len(USUAL) :] if each not in ported)


def port_cases() -> Iterator[Case]:
    for batch, package, peers in PORTED:
        times = Target(500 if package == "gymnasium" else 1000)
        comparisons = [(original(batch, package), times), (yardstick, None)]
        comparisons += [(peer(name), Target(1)) for name in peers]
        yield Case(PORTS, batch.id, native(batch), comparisons)
    for batch, package, _ in PORTED:
        alone = original(batch, package, ported=True)
        yield Case(ALONE, batch.id, alone, [(original(batch, package), Target(1))])


def limit_cases() -> Iterator[Case]:
    def case(batch: Batch, *comparisons: Comparison) -> Case:
        return Case(LIMITS, batch.id, native(batch), list(comparisons))

    yield case(SNAKE, (yardstick, None), (plain_c(SNAKE, "plain C"), Target(0.85)))
    plain = plain_c(CARTPOLE, "plain C"), None
    lanes = plain_c(CARTPOLE, "C in vector lanes", "step_in_lanes")
    yield case(CARTPOLE, (yardstick, None), plain, (lanes, Target(0.75)))
    yield case(SURVIVAL_CODES, (yardstick, Target(0.2)), (native(SURVIVAL, "with bits"), None))
    for batch in SNAKE, MAZE, GAME_2048, CARTPOLE, DRONE, PONG, TAG:
        for rows, share in (64, 0.5), (65_536, 0.65):
            yield case(batch.sized(rows), (native(batch), Target(share)))


def api_cases() -> Iterator[Case]:
    def case(ours: Subject, against: Subject, target: Target) -> Case:
        return Case(APIS, SNAKE.id, ours, [(against, target)])

    for batch in (SNAKE_ARENA, SNAKE):
        copied = native(batch, f"copy=True, {batch}", copy=True)
        yield case(copied, native(batch, "copy=False"), Target(0.75))
    theirs = subjects.single("CartPole-v1", "gym.make of Gymnasium's CartPole-v1", "other")
    yield case(subjects.single(SNAKE.id, "gym.make"), theirs, Target(1))
    rows = SNAKE.sized(256)
    yield case(subjects.sb3(rows), subjects.sb3(rows, dummy=True), Target(5))
    carts = CARTPOLE.sized(256)
    yield Case(APIS, carts.id, subjects.sb3(carts), [(native(carts, "gym.make_vec"), None)])
    for snakes in (16, 4096):
        ours = subjects.parallel(shared_snake(snakes))
        yield case(ours, subjects.fixed_rate(1e6), Target(1, guide=True))


def growth_cases() -> Iterator[Case]:
    def case(game: str, ours: Subject, against: Subject, bound: float) -> Case:
        return Case(GROWTH, game, ours, [(against, Target(bound, at_most=True))])

    # More food makes longer snakes.
    for food in (65_536, 600_000):
        arena = SNAKE_ARENA.changed(num_food=food)
        long = subjects.snake_bots(arena, f"4,096 bots, {food:,} food")
        short = subjects.snake_bots(arena.changed(max_length=4), "the same with max_length=4")
        yield Case(GROWTH, SNAKE.id, long, [(yardstick, None), (short, None)])

    # The largest of these boards, at 37 MB, outgrows most processors' caches.
    for snakes in (410, 4096):
        few, many = shared_snake(snakes), shared_snake(10 * snakes)
        bound = 10 * COST_OF_TENFOLD
        yield case(SNAKE.id, subjects.step_time(many), subjects.step_time(few), bound)
        yield case(SNAKE.id, subjects.memory(many), subjects.memory(few), 11)

    for agents in (16, 64, 256, 1024, 4096):
        crowd, four = (subjects.step_time(batch, per_agent=True) for batch in (tag(agents), TAG))
        yield case(TAG.id, crowd, four, COST_OF_TENFOLD ** math.log10(agents / TAG.num_agents))

    slowest, median = subjects.slowest_and_median_step(SURVIVAL)
    yield Case(GROWTH, SURVIVAL.id, slowest, [(median, Target(3, at_most=True, guide=True))])


def thread_cases() -> Iterator[Case]:
    def case(batch: Batch, target: Target) -> Case:
        two = native(batch, f"two threads, {batch}", num_threads=2)
        return Case(THREADS, batch.id, two, [(native(batch, "one thread"), target)], cores=2)

    for batch in usual_batches():
        # A world of Survival or Go is about ten times the work and the memory of any other.
        yield case(batch if batch in (SURVIVAL, GO) else batch.sized(16 * batch.rows), Target(1.7))
        yield case(batch.sized(_whole(16, batch)), NO_SLOWER)
    yield case(PONG_PIXELS.sized(256), Target(1.7))
    yield case(shared_snake(32_768), Target(1))
    yield case(tag(4096), Target(1))
    yield case(Batch(DRONE.id, 1024, 1024), Target(1))


def core_cases() -> Iterator[Case]:
    """One thread beside each power of two that the machine has cores for."""
    counts = [2**power for power in range(1, len(usable_cores()).bit_length())]
    for batch in usual_batches() if counts else ():
        batch = batch.sized((4 if batch in (SURVIVAL, GO) else 16) * batch.rows)
        more = [native(batch, f"{count} threads", num_threads=count) for count in counts]
        yield Case(CORES, batch.id, native(batch), [(each, None) for each in more], counts[-1])


def size_cases() -> Iterator[Case]:
    for batch in usual_batches():
        for rows in BATCH_SIZES:
            if rows % batch.num_agents == 0 and rows <= 16 * batch.rows:
                yield Case(SIZES, batch.id, native(batch.sized(rows)), [], rows=rows)


def all_cases() -> list[Case]:
    topics = game_cases, port_cases, api_cases, growth_cases, thread_cases, core_cases, size_cases
    return [case for topic in (*topics, limit_cases) for case in topic()]

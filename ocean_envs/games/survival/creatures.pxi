# The creatures: for each a function, which is its turn, and a row. It is part of rules.pyx.
# A new one also needs its name in `Thing`, in world.pxd. `Species` in tables.py explains a row,
# and things.pxd has what a creature can do.

from ocean_envs.core.grid cimport opposite
from ocean_envs.core.rng cimport chance
from ocean_envs.games.survival.storage cimport behaviour
from ocean_envs.games.survival.things cimport *
from ocean_envs.games.survival.world cimport *

from ocean_envs.games.survival.art import drawn
from ocean_envs.games.survival.tables import SPECIES, Species

cdef enum:
    BITE = 2
    BITE_ASLEEP = 7
    SKELETON_SHOOTS = 5
    SKELETON_FLEES = 3      # from a player this near


cdef void move_cow(World* world, Creature* cow) noexcept nogil:
    wander(world, cow)


SPECIES[COW] = Species(
    behaviour=behaviour(move_cow), health=3, food=6,
    ground=GRASS, at_start=0.016, arrives=0.0005, keeps_away=4, counted=range(15, DAY, 50),
    look=drawn(
        "e", "Co", "........ .....B.B eekeekek ekkeeeee eeeekenn eeekke.. e.n..e.. k....k.."
    ),
)


cdef void move_zombie(World* world, Creature* zombie) noexcept nogil:
    cdef Player* prey = prey_of(world, zombie)
    if prey != NULL and chance(world.rng, 0.8):
        walk(world, zombie, towards(zombie.at, prey.at, chance(world.rng, 0.8)))
    else:
        wander(world, zombie)
    if prey != NULL:
        bite(world, zombie, prey, BITE_ASLEEP if prey.asleep else BITE)


SPECIES[ZOMBIE] = Species(
    behaviour=behaviour(move_zombie), health=5, hostile=True, sees=8, cooldown=5,
    ground=GRASS, at_start=0.008, arrives=0.0038, keeps_away=5, counted=range(0, DAY, 10),
    by_day=0.5, by_night=3.5, spare=0, leaves=0.28, stays_near=0,
    look=drawn(
        "u", "Zo", "..zzzz.. ..xzzx.. ..zkkz.. zzuuuuzz ..uuuu.. ..uuuu.. ..k..k.. ..k..z.."
    ),
)


cdef void move_skeleton(World* world, Creature* skeleton) noexcept nogil:
    cdef Player* prey = prey_of(world, skeleton)
    cdef int heading, gap
    skeleton.cooldown = max(skeleton.cooldown - 1, 0)
    if prey != NULL:
        gap = distance(skeleton.at, prey.at)
        heading = towards(skeleton.at, prey.at, chance(world.rng, 0.6))
        if gap <= SKELETON_FLEES and walk(world, skeleton, opposite(heading)):
            return
        if gap <= SKELETON_SHOOTS and chance(world.rng, 0.5):
            shoot(world, skeleton, towards(skeleton.at, prey.at, True))
            return
        if chance(world.rng, 0.3):
            walk(world, skeleton, heading)
            return
    if chance(world.rng, 0.2):
        wander(world, skeleton)


SPECIES[SKELETON] = Species(
    behaviour=behaviour(move_skeleton), health=3, hostile=True, sees=8, cooldown=4,
    ground=PATH, at_start=0.025, arrives=0.005, keeps_away=6, counted=range(35, DAY, 50),
    look=drawn(
        "e", "Sk", "..eeee.. ..keek.b ..eeee.b ...oo..b .eeeeeeb ...oo..b ..eeee.. ..e..e.."
    ),
)

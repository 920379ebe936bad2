# The global state: the whole map, then each player, then the clock. env.py has its space.

from libc.stdint cimport int16_t

from ocean_envs.games.survival.world cimport *

ctypedef struct CellState:
    int16_t tile, thing

ctypedef struct PlayerState:
    int16_t x, y    # -1 when it is not on the map
    int16_t facing, asleep, health, food, drink, energy
    int16_t inventory[<int> NUM_ITEMS]


cdef inline void write_state(World* world, int16_t* out) noexcept nogil:
    cdef CellState* cells = <CellState*> out
    cdef PlayerState* players = <PlayerState*> (cells + world.side * world.side)
    cdef Cell* line
    cdef int x, y, seat
    for y in range(world.side):
        line = cell(world, Position(BORDER, BORDER + y))
        for x in range(world.side):
            cells[x].tile, cells[x].thing = line[x].tile, line[x].thing
        cells += world.side
    for seat in range(world.num_seats):
        write_player(&world.players[seat], &players[seat])
    (<int16_t*> (players + world.num_seats))[0] = world.clock[0]


cdef inline void write_player(const Player* player, PlayerState* state) noexcept nogil:
    cdef int item
    state.x = player.at.x - BORDER if player.health else -1
    state.y = player.at.y - BORDER if player.health else -1
    state.facing, state.asleep = player.facing, player.asleep
    state.health, state.food = player.health, player.food
    state.drink, state.energy = player.drink, player.energy
    for item in range(NUM_ITEMS):
        state.inventory[item] = player.inventory[item]

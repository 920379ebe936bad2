"""The rules of Rooms. env.py tells them in prose, and layouts.pxi builds the boards."""

cimport cython
from libc.stdint cimport UINT64_MAX, int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.grid cimport NOWHERE, prefetch
from ocean_envs.core.rng cimport Rng, below

import sys

import numpy as np


cpdef enum Action:
    LEFT
    RIGHT
    FORWARD
    PICK_UP
    DROP
    TOGGLE
    DONE        # does nothing

# In env.py, the argument `layout` has these names in lower case.
cpdef enum Layout:
    EMPTY_ROOM
    FOUR_ROOMS
    DOOR_KEY
    CROSSING
    MULTI_ROOM
    KEY_CORRIDOR
    MEMORY

cpdef enum Limit:
    MAX_SIZE = 64
    MAX_ROOMS = 16
    MAX_VIEW = 7

# The choices of `obstacle_type` and `obj_type` in env.py.
cpdef enum Obstacle:
    LAVA_RIVERS
    WALL_RIVERS

cpdef enum Prize:
    BALL_PRIZE
    KEY_PRIZE

cdef enum:
    MAX_ACTIONS = 16

cdef double LATENESS_COST = 0.9  # what success loses of its reward of 1 by the last step

include "tiles.pxi"

# A field that `spawn` and the layout do not set is 0 at the start of an episode.
ctypedef struct State:
    Place at
    int32_t direction
    int32_t carried     # a tile
    Place target        # the prize of the key corridor, or the cell that wins in memory
    Place decoy         # the cell that loses in memory

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    int32_t random_start
    int32_t num_crossings
    int32_t obstacle_type
    int32_t maxRoomSize
    int32_t obj_type
    int32_t random_length

# What an action can do, besides moving and turning the agent.
cdef enum Effect:
    NO_EFFECT
    ARRIVE
    BURN
    TAKE
    LEAVE
    OPEN
    SHUT
    TRY_KEY


cdef Effect effect_of(int action, int kind, bint laden) noexcept:
    """`kind` is that of the tile in front of the agent."""
    if action == FORWARD and kind == GOAL:
        return ARRIVE
    if action == FORWARD and kind == LAVA:
        return BURN
    if action == PICK_UP and is_portable(kind) and not laden:
        return TAKE
    if action == DROP and kind == EMPTY and laden:
        return LEAVE
    if action == TOGGLE and kind == OPEN_DOOR:
        return SHUT
    if action == TOGGLE and kind == CLOSED_DOOR:
        return OPEN
    if action == TOGGLE and kind == LOCKED_DOOR:
        return TRY_KEY
    return NO_EFFECT


# A step looks these up, which is faster than asking.
cdef uint8_t EFFECTS[2][MAX_KINDS][MAX_ACTIONS]
cdef uint8_t STRIDES[MAX_KINDS][MAX_ACTIONS]


cdef tabulate_actions():
    cdef int kind, action
    if len(Action) > MAX_ACTIONS:
        raise ImportError("there are too many Actions for these tables: raise MAX_ACTIONS")
    for kind in range(MAX_KINDS):
        for action in range(MAX_ACTIONS):
            STRIDES[kind][action] = action == FORWARD and is_walkable(kind)
            EFFECTS[0][kind][action] = effect_of(action, kind, laden=False)
            EFFECTS[1][kind][action] = effect_of(action, kind, laden=True)


tabulate_actions()

include "sight.pxi"
include "views.pxi"
include "layouts.pxi"
include "bot.pxi"


@cython.final
cdef class RoomsRules(Batch):
    cdef State[::1] states
    cdef Params[:, ::1] params
    cdef const uint8_t[:, ::1] tiles    # to change one: lay(self.board(world), place, tile)
    cdef uint8_t[:, ::1] copies
    cdef Lanes lanes[4]
    cdef int layout, width, height, max_steps, view_size, fewest_rooms, most_rooms
    cdef bint see_through_walls, shows_direction

    cdef void step_world(self, int world) noexcept nogil:
        cdef State* state = &self.states[world]
        cdef Agent* agent = &self.agents[world, 0]
        cdef int action = self.actions[world, 0], tile = self.tile_ahead(world)
        cdef int effect = EFFECTS[state.carried != NOTHING][kind_of(tile)][action]
        if effect != NO_EFFECT:
            self.apply(effect, world, moved(state.at, state.direction, 1), tile)
        # Arithmetic, because a branch on a policy's action is mispredicted most of the time.
        state.at = moved(state.at, state.direction, STRIDES[kind_of(tile)][action])
        state.direction = turned(state.direction, (action == RIGHT) - (action == LEFT))
        if self.layout == MEMORY:
            if same(state.at, state.target):
                self.succeed(agent)
            elif same(state.at, state.decoy):
                agent.terminated = True

    cdef inline void apply(self, int effect, int world, Place ahead, int tile) noexcept nogil:
        cdef State* state = &self.states[world]
        cdef Agent* agent = &self.agents[world, 0]
        cdef Board board = self.board(world)
        if effect == ARRIVE:
            self.succeed(agent)
        elif effect == BURN:
            agent.terminated = True
        elif effect == TAKE and self.layout != MEMORY:
            state.carried = tile
            lay(board, ahead, NOTHING)
            if same(ahead, state.target):
                self.succeed(agent)
        elif effect == LEAVE:
            lay(board, ahead, state.carried)
            state.carried = NOTHING
        elif effect == OPEN or effect == TRY_KEY and unlocks(state.carried, tile):
            lay(board, ahead, tile_of(OPEN_DOOR, color_of(tile)))
        elif effect == SHUT:
            lay(board, ahead, tile_of(CLOSED_DOOR, color_of(tile)))

    cdef inline void succeed(self, Agent* agent) noexcept nogil:
        agent.reward = 1 - LATENESS_COST * ((agent.steps + 1.0) / self.max_steps)
        agent.score, agent.terminated = 1, True

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Board board = emptied(self.board(world))
        cdef State* state = &self.states[world]
        cdef Params* params = &self.params[world, seat]
        cdef Rng* rng = self.rng(world)
        memset(state, 0, sizeof(State))
        state.carried = NOTHING
        state.target = state.decoy = Place(NOWHERE, NOWHERE)
        if self.layout == EMPTY_ROOM:
            empty(board, state, rng, params)
        elif self.layout == FOUR_ROOMS:
            four_rooms(board, state, rng)
        elif self.layout == DOOR_KEY:
            door_key(board, state, rng)
        elif self.layout == CROSSING:
            crossing(board, state, rng, params)
        elif self.layout == MULTI_ROOM:
            multi_room(board, state, rng, params, between(rng, self.fewest_rooms, self.most_rooms))
        elif self.layout == KEY_CORRIDOR:
            key_corridor(board, state, rng, params)
        elif self.layout == MEMORY:
            memory(board, state, rng, params)

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef State* state = &self.states[world]
        cdef Lanes lanes = self.lanes[state.direction]
        cdef const uint8_t* cell = &self.copies[world, index_in(&lanes, state.at)]
        cdef uint8_t* image = <uint8_t*> out
        if self.shows_direction:
            (<int64_t*> out)[0] = state.direction
            image += sizeof(int64_t)
        # The same call twice: given the usual size as a constant, the compiler unrolls the loops.
        if self.view_size == LANE:
            draw_view(image, cell, &lanes, LANE, self.see_through_walls, state.carried)
        else:
            draw_view(image, cell, &lanes, self.view_size, self.see_through_walls, state.carried)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return choose_action(self.board(world), self.states[world], self.layout)

    # The board, and the copy of it that views.pxi reads

    cdef inline Board board(self, int world) noexcept nogil:
        return Board(
            &self.tiles[world, 0], self.width, self.height, &self.copies[world, 0], &self.lanes[0]
        )

    cdef inline int tile_ahead(self, int world) noexcept nogil:
        cdef State* state = &self.states[world]
        cdef Lanes* lanes = &self.lanes[state.direction]
        return unmarked(self.copies[world, index_in(lanes, state.at) + lanes.forward])

    cdef void refresh(self, int world) noexcept nogil:
        memset(&self.copies[world, 0], MARKED[STONE], self.copies.shape[1])
        copy_board(&self.copies[world, 0], self.lanes, self.board(world))

    cdef void prefetch_seat(self, int world, int seat) noexcept nogil:
        cdef State* state = &self.states[world]
        cdef Lanes* lanes = &self.lanes[state.direction]
        cdef const uint8_t* cell = &self.copies[world, index_in(lanes, state.at)]
        cdef int lane
        for lane in range(-SIDE_MARGIN, SIDE_MARGIN + 1, 2):
            prefetch(cell + lane * lanes.right)

    def allocate(self, game):
        config = game.config
        self.layout = Layout[config.layout.upper()]
        self.width, self.height, self.max_steps = game.width, game.height, game.time_limit
        self.view_size, self.see_through_walls = config.agent_view_size, config.see_through_walls
        self.fewest_rooms, self.most_rooms = config.minNumRooms, config.maxNumRooms
        self.shows_direction = config.obs_type == "dict"
        bounds = {"at.x": (0, self.width - 1), "at.y": (0, self.height - 1), "direction": (0, 3)}
        bounds["carried"] = {tile for tile in TILES if is_portable(kind_of(tile))} | {NOTHING}
        bounds["target"] = bounds["decoy"] = (NOWHERE, max(self.width, self.height) - 1)
        self.states = self.per_world("state", <State[:1]> LAYOUT, bounds=bounds)
        self.tiles = self.per_cell("tiles", np.uint8, self.height, self.width, bounds=TILES)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        size = plan_copy(self.lanes, self.width, self.height, self.view_size)
        self.copies = self.scratch(np.uint8, size)


# Compiles the core's loop together with these rules, which is faster.
ctypedef RoomsRules Rules
include "ocean_envs/core/inlined.pxi"

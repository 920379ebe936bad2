"""The rules of Rooms. env.py tells them in prose, and layouts.pxi and errands.pxi build boards."""

cimport cython
from libc.stdint cimport UINT64_MAX, int8_t, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport abs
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
    LAVA_GAP
    DIST_SHIFT
    MAZE
    DYNAMIC_OBSTACLES
    FETCH
    GO_TO_DOOR
    GO_TO_OBJECT
    PUT_NEAR
    RED_BLUE_DOORS
    LOCKED_ROOM
    PLAYGROUND
    UNLOCK
    UNLOCK_PICKUP
    OBSTRUCTED_MAZE

cpdef enum Limit:
    MAX_SIZE = 64
    MAX_ROOMS = 16
    MAX_VIEW = 255
    MAX_THINGS = 64

# The choices of `obstacle_type` and `obj_type` in config.py.
cpdef enum Obstacle:
    LAVA_RIVERS
    WALL_RIVERS

cpdef enum Prize:
    BALL_PRIZE
    KEY_PRIZE
    BOX_PRIZE

cdef enum:
    MAX_ACTIONS = 16

cdef double LATENESS_COST = 0.9  # what success loses of its reward of 1 by the last step

include "tiles.pxi"

cdef int[3] PRIZES = [BALL, KEY, BOX]   # the kind of each Prize

# A field that `spawn` and the layout do not set is 0 at the start of an episode.
ctypedef struct State:
    Place at
    int32_t direction
    int32_t carried     # a tile
    Place target        # the prize, door or thing of the task. In memory, the cell that wins
    Place decoy         # the cell that loses in memory, or the red door
    uint8_t named       # the first tile that the mission names
    uint8_t also_named  # the second
    uint8_t phrase      # which of its wordings it has

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    int32_t random_start
    int32_t num_crossings
    int32_t obstacle_type
    int32_t maxRoomSize
    int32_t obj_type
    int32_t random_length

# The arguments that only some layouts have, and that never change.
ctypedef struct Plan:
    Params* params
    Place start, goal, agent_room   # NOWHERE if they are to be drawn
    int start_direction, strip2_row, num_things, num_quarters, fewest_rooms, most_rooms
    bint key_in_box, blocked, keys_last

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
    UNPACK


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
    if action == TOGGLE and kind in (BOX, KEY_BOX):
        return UNPACK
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
include "pictures.pxi"
include "layouts.pxi"
include "errands.pxi"
include "bot.pxi"


@cython.final
cdef class RoomsRules(Batch):
    cdef State[::1] states
    cdef Params[:, ::1] params
    cdef const uint8_t[:, ::1] tiles    # to change one: lay(self.board(world), place, tile)
    cdef uint8_t[:, ::1] copies
    cdef Lanes lanes[4]
    cdef Place[:, ::1] obstacles
    cdef Plan plan
    cdef Pictures pictures
    cdef object atlas                   # which `pictures` points into
    cdef int layout, width, height, max_steps, view_size
    cdef bint see_through_walls, shows_direction, shows_mission, is_plain, has_verdict

    cdef void step_world(self, int world) noexcept nogil:
        if self.has_verdict:
            self.step_and_judge(world)
        else:
            self.act(world, self.actions[world, 0])

    cdef inline void act(self, int world, int action) noexcept nogil:
        cdef State* state = &self.states[world]
        cdef int tile = self.tile_ahead(world)
        cdef int effect = EFFECTS[state.carried != NOTHING][kind_of(tile)][action]
        if effect != NO_EFFECT:
            self.apply(effect, world, moved(state.at, state.direction, 1), tile)
        # Arithmetic, because a branch on a policy's action is mispredicted most of the time.
        state.at = moved(state.at, state.direction, STRIDES[kind_of(tile)][action])
        state.direction = turned(state.direction, (action == RIGHT) - (action == LEFT))

    cdef void step_and_judge(self, int world) noexcept nogil:
        """For the tasks that end otherwise than at the goal, in lava or with the prize."""
        cdef State* state = &self.states[world]
        cdef Agent* agent = &self.agents[world, 0]
        cdef int action = self.actions[world, 0], held = state.carried, faced
        if self.layout == DYNAMIC_OBSTACLES:
            faced = kind_of(self.tile_ahead(world))
            self.roll_obstacles(world)
            self.act(world, action)
            if action == FORWARD and faced != EMPTY and faced != GOAL:
                agent.reward, agent.terminated = -1, True
            return
        self.act(world, action)
        cdef int verdict = verdict_of(self.layout, self.board(world), state, action, held)
        if verdict == WON:
            self.succeed(agent)
        elif verdict == LOST:
            agent.terminated = True

    cdef inline void roll_obstacles(self, int world) noexcept nogil:
        cdef int i
        for i in range(self.obstacles.shape[1]):
            roll(self.board(world), &self.states[world], self.rng(world), &self.obstacles[world, i])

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
            if same(ahead, state.target) and not self.has_verdict:
                self.succeed(agent)
        elif effect == LEAVE:
            lay(board, ahead, state.carried)
            state.carried = NOTHING
        elif effect == OPEN or effect == TRY_KEY and unlocks(state.carried, tile):
            lay(board, ahead, tile_of(OPEN_DOOR, color_of(tile)))
        elif effect == SHUT:
            lay(board, ahead, tile_of(CLOSED_DOOR, color_of(tile)))
        elif effect == UNPACK:
            lay(board, ahead, contents_of(tile))
            if same(ahead, state.target) and not self.has_verdict:
                state.target = Place(NOWHERE, NOWHERE)  # the prize is gone

    cdef inline void succeed(self, Agent* agent) noexcept nogil:
        agent.reward = 1 - LATENESS_COST * ((agent.steps + 1.0) / self.max_steps)
        agent.score, agent.terminated = 1, True

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Board board = emptied(self.board(world))
        cdef State* state = &self.states[world]
        cdef Params* params = &self.params[world, seat]
        cdef Rng* rng = self.rng(world)
        cdef Plan plan = self.plan
        plan.params = params
        memset(state, 0, sizeof(State))
        state.carried = NOTHING
        state.target = state.decoy = Place(NOWHERE, NOWHERE)
        if self.layout == EMPTY_ROOM:
            empty(board, state, rng, &plan)
        elif self.layout == FOUR_ROOMS:
            four_rooms(board, state, rng, &plan)
        elif self.layout == DOOR_KEY:
            door_key(board, state, rng)
        elif self.layout == CROSSING:
            crossing(board, state, rng, params)
        elif self.layout == MULTI_ROOM:
            multi_room(board, state, rng, params, between(rng, plan.fewest_rooms, plan.most_rooms))
        elif self.layout == KEY_CORRIDOR:
            key_corridor(board, state, rng, params)
        elif self.layout == MEMORY:
            memory(board, state, rng, params)
        elif self.layout == LAVA_GAP:
            lava_gap(board, state, rng, params)
        elif self.layout == DIST_SHIFT:
            dist_shift(board, state, rng, &plan)
        elif self.layout == MAZE:
            maze(board, state, rng, params)
        elif self.layout == DYNAMIC_OBSTACLES:
            dynamic_obstacles(board, state, rng, &plan, &self.obstacles[world, 0])
        elif self.layout == FETCH:
            fetch(board, state, rng, plan.num_things)
        elif self.layout == GO_TO_DOOR:
            go_to_door(board, state, rng)
        elif self.layout == GO_TO_OBJECT or self.layout == PUT_NEAR:
            distinct_things(board, state, rng, plan.num_things, apart=self.layout == PUT_NEAR)
        elif self.layout == RED_BLUE_DOORS:
            red_blue_doors(board, state, rng)
        elif self.layout == LOCKED_ROOM:
            locked_room(board, state, rng)
        elif self.layout == PLAYGROUND:
            playground(board, state, rng)
        elif self.layout == UNLOCK or self.layout == UNLOCK_PICKUP:
            unlock(board, state, rng, &plan, has_prize=self.layout == UNLOCK_PICKUP)
        elif self.layout == OBSTRUCTED_MAZE:
            obstructed_maze(board, state, rng, &plan)

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef State* state = &self.states[world]
        cdef Lanes lanes = self.lanes[state.direction]
        cdef const uint8_t* cell = &self.copies[world, index_in(&lanes, state.at)]
        cdef uint8_t* image = <uint8_t*> out
        if self.shows_direction:
            (<int64_t*> out)[0] = state.direction
            image += sizeof(int64_t)
        if not self.is_plain:
            self.observe_otherwise(world, image)
        # The same call twice: given the usual size as a constant, the compiler unrolls the loops.
        elif self.view_size == LANE:
            draw_view(image, cell, &lanes, LANE, self.see_through_walls, state.carried)
        else:
            draw_view(image, cell, &lanes, self.view_size, self.see_through_walls, state.carried)

    cdef void observe_otherwise(self, int world, uint8_t* out) noexcept nogil:
        cdef State* state = &self.states[world]
        out = draw_picture(out, &self.pictures, self.board(world), state)
        if self.shows_mission:
            write_mission(out, state)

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
        self.layout, self.plan = Layout[config.layout.upper()], plan_of(config)
        self.has_verdict = self.layout in JUDGED
        self.width, self.height, self.max_steps = game.width, game.height, game.time_limit
        self.view_size, self.see_through_walls = config.agent_view_size, config.see_through_walls
        self.shows_direction, self.shows_mission = config.obs_type == "dict", game.shows_mission
        self.atlas = game.atlas()
        self.pictures = pictures_of(config, self.atlas)
        codes = config.obs_type in ("dict", "image", "flat")
        self.is_plain = codes and self.view_size <= LANE and not self.shows_mission
        places = (NOWHERE, max(self.width, self.height) - 1)
        bounds = {"at.x": (0, self.width - 1), "at.y": (0, self.height - 1), "direction": (0, 3)}
        bounds["carried"] = {tile for tile in TILES if is_portable(kind_of(tile))} | {NOTHING}
        bounds["target"] = bounds["decoy"] = places
        bounds["named"] = bounds["also_named"] = TILES | {0}
        bounds["phrase"] = (0, PHRASES - 1)
        self.states = self.per_world("state", <State[:1]> LAYOUT, bounds=bounds)
        self.tiles = self.per_cell("tiles", np.uint8, self.height, self.width, bounds=TILES)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        if self.layout == DYNAMIC_OBSTACLES:
            count = self.plan.num_things
            self.obstacles = self.per_world("obstacles", <Place[:1]> LAYOUT, count, bounds=places)
        size = plan_copy(self.lanes, self.width, self.height, min(self.view_size, <int> LANE))
        self.copies = self.scratch(np.uint8, size)


cdef Plan plan_of(config) except *:
    cdef Plan plan
    plan.start, plan.goal = place_of(config.start), place_of(config.goal)
    plan.agent_room = Place(config.agent_column, config.agent_row)
    plan.start_direction, plan.strip2_row = config.agent_start_dir, config.strip2_row
    plan.num_things, plan.num_quarters = config.num_things, config.num_quarters
    plan.fewest_rooms, plan.most_rooms = config.minNumRooms, config.maxNumRooms
    plan.key_in_box, plan.blocked = config.key_in_box, config.blocked
    plan.params, plan.keys_last = NULL, config.keys_last
    return plan


cdef Place place_of(pair) except *:
    return Place(pair[0], pair[1]) if pair else Place(NOWHERE, NOWHERE)


# Compiles the core's loop together with these rules, which is faster.
ctypedef RoomsRules Rules
cdef enum:
    SEATS = 1
include "ocean_envs/core/rules.pxi"

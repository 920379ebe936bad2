"""The rules of POPGym's tasks. env.py tells them in prose.

Each task has a function that begins an episode, and one that takes a step and gives its reward.
Both leave what the agent sees in `state.seen`. They are in cards.pxi, boards.pxi and control.pxi.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.powers cimport two_normals
from ocean_envs.core.rng cimport Rng, below, chance, uniform

import numpy as np


# In env.py, the argument `task` has these names in lower case.
cpdef enum Task:
    REPEAT_PREVIOUS
    REPEAT_FIRST
    AUTOENCODE
    COUNT_RECALL
    HIGHER_LOWER
    CONCENTRATION
    BATTLESHIP
    MINESWEEPER
    BANDIT
    CART_POSITIONS
    CART_VELOCITIES
    PENDULUM

# All is 0 at the start of an episode.
ctypedef struct State:
    int32_t clock       # steps so far
    int32_t found       # pairs, hits or safe cells
    int32_t seen[2]     # in concentration, the places of the cards that were just turned, or -1
    int32_t pending     # in concentration, whether the first of those waits for a second
    int32_t last[2]     # the last action, plus 1

# The arguments, which never change.
ctypedef struct Setup:
    int task, size      # cards, cells or arms
    int kinds           # of card
    int k, side, num_mines, length
    double noise

# One world, for the length of a call.
ctypedef struct Table:
    Setup* setup
    State* state
    uint8_t* hidden     # the cards, in the order of dealing, or what each cell holds
    uint8_t* marks      # by place: whether it was tried or is face up. In count_recall, the counts
    double* reals       # the odds of the arms, or a `Body`
    Rng* rng
    Agent* agent

include "ocean_envs/core/angles.pxi"
include "cards.pxi"
include "boards.pxi"
include "control.pxi"


@cython.final
cdef class PopgymRules(Batch):
    cdef Setup setup
    cdef State[::1] states
    cdef uint8_t[:, ::1] hidden, marks
    cdef double[:, ::1] reals
    cdef bint flat
    cdef int num_seen, flat_size, num_choices
    cdef int seen_kinds[2]

    cdef inline Table table(self, int world) noexcept nogil:
        return Table(
            &self.setup, &self.states[world], &self.hidden[world, 0], &self.marks[world, 0],
            &self.reals[world, 0], self.rng(world), &self.agents[world, 0],
        )

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Table table = self.table(world)
        cdef int task = self.setup.task
        memset(table.state, 0, sizeof(State))
        memset(table.marks, 0, self.marks.shape[1])
        if task <= CONCENTRATION:
            deal(&table)
        elif task == BATTLESHIP:
            hide_ships(&table)
        elif task == MINESWEEPER:
            lay_mines(&table)
        elif task == BANDIT:
            draw_odds(&table)
        else:
            release(&table)

    cdef void step_world(self, int world) noexcept nogil:
        cdef Table table = self.table(world)
        cdef int task = self.setup.task, action = self.actions[world, 0]
        cdef double reward
        if task in (BATTLESHIP, MINESWEEPER):
            table.state.last[1] = self.action_parts[world, 0, 1] + 1
            action = self.action_parts[world, 0, 0]
        table.state.last[0] = action + 1
        table.state.clock += 1
        if task == REPEAT_PREVIOUS:
            reward = repeat_previous(&table, action)
        elif task == REPEAT_FIRST:
            reward = repeat_first(&table, action)
        elif task == AUTOENCODE:
            reward = autoencode(&table, action)
        elif task == COUNT_RECALL:
            reward = count_recall(&table, action)
        elif task == HIGHER_LOWER:
            reward = higher_lower(&table, action)
        elif task == CONCENTRATION:
            reward = concentration(&table, action)
        elif task == BATTLESHIP:
            reward = battleship(&table, action * self.setup.side + table.state.last[1] - 1)
        elif task == MINESWEEPER:
            reward = minesweeper(&table, action, table.state.last[1] - 1)
        elif task == BANDIT:
            reward = bandit(&table, action)
        elif task == PENDULUM:
            reward = pendulum(&table, self.controls[world, 0, 0])
        else:
            reward = cartpole(&table, action)
        table.agent.reward = reward
        table.agent.score += reward

    # Seeing and choosing

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Table table = self.table(world)
        cdef int i
        if self.flat:
            self.observe_flat(&table, <float*> out)
        elif self.setup.task >= CART_POSITIONS:
            show_body(&table, <float*> out)
        elif self.setup.task == CONCENTRATION:
            for i in range(self.setup.size):
                (<int64_t*> out)[i] = face_of(&table, i)
        else:
            for i in range(self.num_seen):
                (<int64_t*> out)[i] = table.state.seen[i]

    cdef void observe_flat(self, Table* table, float* out) noexcept nogil:
        """The same with choices one-hot, and then the last action."""
        cdef int i
        memset(out, 0, self.flat_size * sizeof(float))
        if self.setup.task >= CART_POSITIONS:
            show_body(table, out)
            out += 2
        elif self.setup.task == CONCENTRATION:
            for i in range(self.setup.size):
                out[face_of(table, i)] = 1
                out += self.setup.kinds + 1
        else:
            for i in range(self.num_seen):
                out[table.state.seen[i]] = 1
                out += self.seen_kinds[i]
        if self.setup.task == PENDULUM:
            out[0] = (<Body*> table.reals).torque
            return
        for i in range(2):
            if table.state.last[i]:
                out[i * self.num_choices + table.state.last[i] - 1] = 1

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        cdef Table table = self.table(world)
        if self.setup.task <= CONCENTRATION:
            return right_card(&table)
        return best_arm(&table) if self.setup.task == BANDIT else steady_push(&table)

    cdef void bot_parts(self, int world, int seat, int32_t* parts) noexcept nogil:
        cdef Table table = self.table(world)
        cdef int cell = right_cell(&table)
        parts[0], parts[1] = cell // self.setup.side, cell % self.setup.side

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        controls[0] = swing_up(<Body*> &self.reals[world, 0])

    def allocate(self, game):
        config, task = game.config, Task[game.config.task.upper()]
        self.setup = Setup(
            task=task, size=config.size, kinds=config.kinds, k=config.k, side=config.board_size,
            num_mines=config.num_mines, length=config.length, noise=config.noise_sigma,
        )
        self.flat, self.num_choices = config.obs_type == "flat", game.num_choices
        self.flat_size = game.observation_space.shape[0] if self.flat else 0
        self.num_seen = len(game.seen_kinds)
        self.seen_kinds[:] = [*game.seen_kinds, 1, 1][:2]
        places = config.size if task <= MINESWEEPER else 1
        bounds = {"clock": (0, config.length), "found": (0, config.size), "pending": (0, 1)}
        bounds["last"] = (0, max(game.num_choices, 1))
        self.states = self.per_world("state", <State[:1]> LAYOUT, bounds=bounds)
        dealt, highest = places * (1 + (task == COUNT_RECALL)), config.kinds - 1
        self.hidden = self.per_world("hidden", np.uint8, dealt, bounds=(0, highest))
        count = config.kinds if task <= HIGHER_LOWER else places
        self.marks = self.per_world("marks", np.uint8, count)
        reals = config.size if task == BANDIT else sizeof(Body) // 8 if task > BANDIT else 1
        self.reals = self.per_world("reals", np.float64, reals, bounds=(-1e5, 1e5))


# Compiles the core's loop together with these rules, which is faster.
ctypedef PopgymRules Rules
cdef enum:
    SEATS = 1
include "ocean_envs/core/rules.pxi"

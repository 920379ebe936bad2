# Where a batch's state lies: in its structs, or in columns. It is part of threads.pyx.
#
# Columns come in blocks of `_LANES` worlds, and core/in_columns.pxi steps one. A world that it
# leaves out, as at the end of an episode, takes that step in its structs. All else that reads or
# writes the state knows only structs, so the state goes back to them first, and stays there for
# as long as anyone holds a view of them.

from libc.math cimport INFINITY
from libc.stdint cimport uint32_t

from ocean_envs.core.batch cimport _LANES, Columns, _address, _clear_outputs
from ocean_envs.core.grid cimport CACHE_LINE, prefetch

import sys

import numpy as np

from ocean_envs.core.limits import memory_limit

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define ocean_lowest_bit __builtin_ctz
    #else
    #define ocean_lowest_bit(bits) 0  /* no columns are compiled */
    #endif
    """
    int lowest_bit "ocean_lowest_bit"(uint32_t bits) noexcept nogil

ctypedef void (*Check)(Batch, Columns*) noexcept nogil
ctypedef void (*Move)(Batch, Py_ssize_t world, char* block, int lane) noexcept nogil
ctypedef void (*StepBlock)(Batch, char* block, int first, uint32_t* left_out) noexcept nogil

ctypedef struct Block:
    uint32_t away       # a bit for each world that is in its structs, since a seat is not playing
    uint32_t left_out   # how many steps its worlds have taken in their structs, in this trial

cdef enum:
    CACHED = 4 << 20    # bytes of columns that are taken to stay in the caches
    STRETCH = 16        # blocks that step before the worlds that they left out
    PATIENCE = 4        # steps with no look at the state, before it moves to columns
    TRIAL = 32          # steps after which columns are judged
    PAUSE = 1024        # steps for which they are given up, if they do not pay

#: How many of the processor's kinds of vectors a new batch may choose from, the narrowest first.
#: With 0 it keeps to structs. The results are always the same.
VECTOR_KINDS = 2
#: Columns are given up if their quickest step takes more than this share of that of structs.
SLOWER = 1.0


cdef inline int list_worlds(uint32_t lanes, int first, int* worlds, int count) noexcept nogil:
    """Adds a world for each bit. Four at a time, since the end of the loop cannot be foreseen."""
    while True:
        for _ in range(4):
            worlds[count] = first + lowest_bit(lanes | <uint32_t> 1 << 31)
            count, lanes = count + (lanes != 0), lanes & (lanes - 1)
        if not lanes:
            return count


@cython.final
cdef class Layout:
    cdef Batch batch
    cdef Check check
    cdef Move to_columns, to_structs
    cdef StepBlock step_block
    cdef object memory
    cdef char* columns
    cdef Block* blocks
    cdef Py_ssize_t num_blocks, block_size
    cdef bint has_two_steps
    cdef int wait, trial        # steps until the next decision, and since the last
    cdef double quickest[2]     # the seconds of a step in structs, and in columns
    cdef public bint has_columns
    cdef readonly bint in_columns
    cdef readonly object lent   # the views of the structs that are in other hands, by name

    def __init__(self, Batch batch not None, int threads):
        self.batch, self.wait, self.lent = batch, PATIENCE, weakref.WeakValueDictionary()
        self.num_blocks = batch.num_worlds // _LANES
        module = sys.modules.get(type(batch).__module__)
        if not (batch._inlined and hasattr(module, "_column_loops")):
            return
        if batch.num_worlds < _LANES * threads or batch._has_mask:
            return
        check, to_columns, to_structs, steps = module._column_loops(batch)
        self.check, steps = <Check> <size_t> check, steps[:VECTOR_KINDS]
        self.to_columns, self.to_structs = <Move> <size_t> to_columns, <Move> <size_t> to_structs
        self.block_size = self.measure_block() if steps else 0
        if not self.block_size:
            return
        self.step_block = <StepBlock> <size_t> steps.pop()
        size = self.num_blocks * (self.block_size + sizeof(Block)) + CACHE_LINE
        if batch._bytes_needed + size <= memory_limit():
            self.memory, self.has_columns = np.zeros(size, np.uint8), True
            self.columns = _address(self.memory)
            self.columns += -<size_t> self.columns % CACHE_LINE
            self.blocks = <Block*> (self.columns + self.num_blocks * self.block_size)

    cdef Py_ssize_t measure_block(self) noexcept:
        """Its bytes, or 0 if the game's columns are not for a batch like this."""
        cdef Columns columns
        columns.fits = True
        self.check(self.batch, &columns)
        # An array that is not listed would be one for all the worlds of a block.
        columns.fits &= columns.bytes - columns.core_bytes == <size_t> self.batch._own_bytes
        self.has_two_steps = columns.has_two_steps
        return 8 * columns.count if columns.fits else 0

    cdef void choose(self) noexcept:
        """Before a step."""
        if self.wait == PATIENCE:   # the two times are taken one after the other
            self.quickest[self.in_columns] = INFINITY
        self.wait -= self.has_columns
        if self.wait > 0:
            return
        if not self.in_columns:
            self.in_columns = not self.lent and self.measure_block() > 0 and self.fill_columns()
            self.wait = self.trial = PATIENCE
        elif self.columns_pay():
            self.wait = self.trial = TRIAL
        elif self.has_two_steps and not self.batch._any_values:
            self.batch._any_values = True
            self.wait = self.trial = PATIENCE
        else:
            self.use_structs()
            self.batch._any_values, self.wait = False, PAUSE

    cdef bint columns_pay(self) noexcept:
        """Not if a quarter of the worlds are left out, or if the compiler has made no vectors."""
        cdef Py_ssize_t block, left_out = 0
        for block in range(self.num_blocks):
            left_out += self.blocks[block].left_out
            self.blocks[block].left_out = 0
        if self.trial == PATIENCE and self.quickest[True] > SLOWER * self.quickest[False]:
            return False
        return 4 * left_out <= self.trial * _LANES * self.num_blocks

    cdef inline void note_time(self, double seconds) noexcept nogil:
        self.quickest[self.in_columns] = min(self.quickest[self.in_columns], seconds)

    cdef bint fill_columns(self) noexcept:
        """Every lane is stepped, so that of a world that is away holds one that is playing."""
        cdef Py_ssize_t world, block, stand_in = 0
        cdef int lane
        while not self.is_playing(stand_in):
            stand_in += 1
            if stand_in == self.batch.num_worlds:
                return False
        for block in range(self.num_blocks):
            self.blocks[block] = Block(0, 0)
            for lane in range(_LANES):
                if not self.is_playing(world := block * _LANES + lane):
                    self.blocks[block].away |= 1U << lane
                    world = stand_in
                self.to_columns(self.batch, world, self.columns + block * self.block_size, lane)
        return True

    cdef void use_structs(self) noexcept:
        cdef Py_ssize_t world
        for world in range(self.num_blocks * _LANES if self.in_columns else 0):
            if not self.blocks[world // _LANES].away >> world % _LANES & 1:
                self.move(self.to_structs, world)
        self.in_columns, self.wait = False, max(PATIENCE, 0 if self.in_columns else self.wait)

    cdef void step(self, int first, int last, bint observe) noexcept nogil:
        """Steps these worlds. In columns, a block goes with its first world."""
        cdef Py_ssize_t block, end, rest = self.num_blocks * _LANES if self.in_columns else 0
        if first < rest:
            first = (first + _LANES - 1) // _LANES * _LANES
            last = max(last, min((last + _LANES - 1) // _LANES * _LANES, rest))
        _clear_outputs(self.batch, first * self.batch.num_agents, last * self.batch.num_agents)
        block, end = first // _LANES, min(last, rest) // _LANES
        while block < end:
            self.step_blocks(block, min(block + STRETCH, end))
            block += STRETCH
        if last > rest:
            self.batch._loop(self.batch, max(first, rest), last, observe)

    cdef inline void step_blocks(self, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
        """Worlds that end, and then those that restart, go in a row: their branches are alike."""
        cdef int[STRETCH * _LANES + 4] leaving, away
        cdef int i, num_leaving = 0, num_away = 0
        cdef uint32_t left_out
        cdef Py_ssize_t index, line
        for index in range(first, last):
            block, columns = &self.blocks[index], self.columns + index * self.block_size
            # The processor cannot foresee a walk across columns, which matters beyond its caches.
            if self.num_blocks * self.block_size > CACHED:
                for line in range(self.block_size // CACHE_LINE):
                    prefetch(columns + self.block_size + line * CACHE_LINE)
            num_away = list_worlds(block.away, index * _LANES, away, num_away)
            self.step_block(self.batch, columns, index * _LANES, &left_out)
            num_leaving = list_worlds(left_out & ~block.away, index * _LANES, leaving, num_leaving)
        for i in range(num_leaving):
            self.move(self.to_structs, leaving[i])
        self.step_structs(leaving, num_leaving)
        self.step_structs(away, num_away)

    cdef inline void step_structs(self, const int* worlds, int count) noexcept nogil:
        cdef int i
        cdef size_t world
        for i in range(count):
            self.batch._loop(self.batch, worlds[i], worlds[i] + 1, True)
        for i in range(count):
            world = worlds[i]
            block = &self.blocks[world // _LANES]
            block.left_out += 1
            block.away |= 1U << world % _LANES
            if self.is_playing(world):
                self.move(self.to_columns, world)
                block.away ^= 1U << world % _LANES

    cdef inline void move(self, Move move, size_t world) noexcept nogil:
        move(self.batch, world, self.columns + world // _LANES * self.block_size, world % _LANES)

    cdef inline bint is_playing(self, Py_ssize_t world) noexcept nogil:
        cdef int seat
        for seat in range(self.batch.num_seats):
            if self.batch.agents[world, seat].terminated:
                return False
            if not self.batch.agents[world, seat].playing:
                return False
        return True

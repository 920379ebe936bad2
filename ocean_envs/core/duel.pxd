# For a game of two sides that move in turn. duel.py has its Python half.
# A side is FIRST or SECOND, and a seat is 0 or 1: who has which side can change with each game.

from libc.stdint cimport int32_t

from ocean_envs.core.batch cimport Agent
from ocean_envs.core.rng cimport Rng, below

cdef enum:
    FIRST = 0
    SECOND = 1
    NEITHER = -1

ctypedef struct Duel:
    int32_t turn        # the side to move
    int32_t first_seat  # the seat that has the first side


cdef inline int other(int side) noexcept nogil:
    return FIRST + SECOND - side


cdef inline void begin_duel(Duel* duel, Rng* rng, int first_seat) noexcept nogil:
    """NEITHER draws the first seat. It is drawn in any case, so that a bot's games differ."""
    cdef int drawn = below(rng, 2)
    duel.turn, duel.first_seat = FIRST, drawn if first_seat == NEITHER else first_seat


cdef inline int side_of(const Duel* duel, int seat) noexcept nogil:
    return seat ^ duel.first_seat


cdef inline int seat_to_move(const Duel* duel) noexcept nogil:
    return duel.turn ^ duel.first_seat


cdef inline void finish(Agent* agent, int result, double reward) noexcept nogil:
    """Ends an agent's game. The `result` is its score: 1 for a win, 0 for a draw, -1 for a loss."""
    agent.score, agent.terminated = result, True
    agent.reward += reward


cdef inline int result_for(int side, int winner) noexcept nogil:
    return 0 if winner == NEITHER else 1 if winner == side else -1


cdef inline void settle(
    Agent* agent, int side, int winner, double win, double loss, double draw
) noexcept nogil:
    """Ends an agent's game with the one of three rewards that is due to its side."""
    cdef int result = result_for(side, winner)
    finish(agent, result, win if result > 0 else loss if result < 0 else draw)

"""All that simple.pxi offers beyond the smallest game. The bot heads for the end of a track."""

include "ocean_envs/core/simple.pxi"

cdef enum Mood:
    CALM
    CROSS

ctypedef struct Mark:
    uint8_t seen
    double when

ctypedef struct State:
    uint8_t track[3][8]
    Mark mark
    int mood
    double place
    float pace
    int length
    int backwards
    int lane
    double prize
    uint8_t steps


cdef void reset(State* state, Rng* rng) noexcept nogil:
    state.place += uniform(rng, 0, 1)


cdef void step(State* state, float* action, Agent* agent, Rng* rng) noexcept nogil:
    state.place += action[0] * state.pace * (-1 if state.backwards else 1)
    state.place = min(max(state.place, 0), state.length - 1)
    state.steps += 1
    state.track[state.lane][<int> state.place] = 7
    state.mark = Mark(True, state.place)
    state.mood = CROSS
    if state.place == state.length - 1:
        agent.reward, agent.terminated = state.prize, True


cdef void observe(State* state, uint8_t* out) noexcept nogil:
    out[<int> state.place] = 1
    out[state.length] = state.lane


cdef void forwards(State* state, float* action) noexcept nogil:
    action[0] = -1 if state.backwards else 1


use_bot(forwards)


def bounds(config):
    return {"place": (0, config.length - 1), "length": {config.length}, "mood": (CALM, CROSS)}


def defaults(config):
    return {"mood": CROSS}

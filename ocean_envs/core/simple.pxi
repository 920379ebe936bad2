# The rules of a game for one agent, as a struct and three functions. A .pyx file begins with
#
#     include "ocean_envs/core/simple.pxi"
#
# and defines `State`, `reset`, `step` and `observe`. It may also call `use_bot`, and define
# `bounds(config)` and `defaults(config)`, which give `Batch.per_world` its dicts by field.
#
# This makes the class `Rules` of them, and brings `Agent`, `Rng`, `below`, `chance`, `uniform`,
# `uint8_t`, `int32_t` and `int64_t`. Ocean's other names here begin with an underscore.

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy, memset

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch, _address
from ocean_envs.core.rng cimport Rng, below, chance, uniform

from ocean_envs.core import simple as _simple
from ocean_envs.core.batch import dtype_of as _dtype_of

# The forms that the game's functions may have.
ctypedef void (*_StepsByChoice)(State*, int, Agent*, Rng*) noexcept nogil
ctypedef void (*_StepsByControls)(State*, float*, Agent*, Rng*) noexcept nogil
ctypedef void (*_StepsByParts)(State*, int32_t*, Agent*, Rng*) noexcept nogil
ctypedef void (*_ObservesFloats)(State*, float*) noexcept nogil
ctypedef void (*_ObservesBytes)(State*, uint8_t*) noexcept nogil
ctypedef void (*_ObservesAnything)(State*, void*) noexcept nogil
ctypedef int (*_Chooses)(State*) noexcept nogil
ctypedef void (*_Steers)(State*, float*) noexcept nogil
ctypedef void (*_ChoosesParts)(State*, int32_t*) noexcept nogil

ctypedef fused _Step:
    _StepsByChoice
    _StepsByControls
    _StepsByParts

ctypedef fused _Observe:
    _ObservesFloats
    _ObservesBytes
    _ObservesAnything

ctypedef fused _Bot:
    _Chooses
    _Steers
    _ChoosesParts

cdef _Chooses _choose = NULL
cdef _Steers _steer = NULL
cdef _ChoosesParts _choose_parts = NULL


cdef int use_bot(_Bot bot) except -1:
    """Gives the game a bot. Call it once, at the top level of the file."""
    global _choose, _steer, _choose_parts
    if _Bot is _Chooses:
        _choose = bot
    elif _Bot is _Steers:
        _steer = bot
    else:
        _choose_parts = bot
    return 0


@cython.final
cdef class Rules(Batch):
    cdef State* states                  # [world]
    cdef Py_ssize_t[:, ::1] copies      # for each argument: where in params, where in State, size

    def allocate(self, game):
        # If Cython stops here, a function is missing or has another form than these:
        #   cdef void step(State* state, int action, Agent* agent, Rng* rng) noexcept nogil
        #   cdef void observe(State* state, float* out) noexcept nogil
        # The action may also be a `float*` or an `int32_t*`, and `out` a `uint8_t*` or a `void*`.
        takes, sees = _action_type(&step), _observed_type(&observe)
        bot = "int" if _choose else "float*" if _steer else "int32_t*" if _choose_parts else None
        _simple.check_forms(game, takes, sees, bot)
        self._has_bot = bot is not None

        # If Cython stops here, State holds more than numbers, arrays of numbers and structs.
        # Keep a `bint` or an enum in an `int`, and an index in place of a pointer.
        dtype = _dtype_of(<State[:1]> LAYOUT)
        states, self.copies = _simple.allocate(self, game, dtype, globals())
        if states is not None:
            self.states = <State*> _address(states)
            _simple.check_observation(game, dtype, self._outputs["observations"], _observe_a_start)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef State* state = &self.states[world]
        cdef Py_ssize_t i
        memset(state, 0, sizeof(State))
        for i in range(self.copies.shape[0]):
            memcpy(
                <char*> state + self.copies[i, 1], &self._param_bytes[world, 0, self.copies[i, 0]],
                self.copies[i, 2],
            )
        # If Cython stops here, `reset` is missing or has another form than this:
        #   cdef void reset(State* state, Rng* rng) noexcept nogil
        reset(state, self.rng(world))

    cdef void step_world(self, int world) noexcept nogil:
        if self.agents[world, 0].playing:
            _call_step(&step, self, world)

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        memset(out, 0, self._observation_size)
        _call_observe(&observe, &self.states[world], out)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return _choose(&self.states[world])

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        _steer(&self.states[world], controls)

    cdef void bot_parts(self, int world, int seat, int32_t* parts) noexcept nogil:
        _choose_parts(&self.states[world], parts)


cdef inline void _call_step(_Step function, Rules rules, int world) noexcept nogil:
    cdef Agent* agent = &rules.agents[world, 0]
    if _Step is _StepsByChoice:
        function(&rules.states[world], rules.actions[world, 0], agent, rules.rng(world))
    elif _Step is _StepsByControls:
        function(&rules.states[world], &rules.controls[world, 0, 0], agent, rules.rng(world))
    else:
        function(&rules.states[world], &rules.action_parts[world, 0, 0], agent, rules.rng(world))


cdef inline void _call_observe(_Observe function, State* state, void* out) noexcept nogil:
    if _Observe is _ObservesFloats:
        function(state, <float*> out)
    elif _Observe is _ObservesBytes:
        function(state, <uint8_t*> out)
    else:
        function(state, out)


cdef str _action_type(_Step function):
    if _Step is _StepsByChoice:
        return "int"
    else:
        return "float*" if _Step is _StepsByControls else "int32_t*"


cdef str _observed_type(_Observe function):
    if _Observe is _ObservesAnything:
        return None
    else:
        return "float32" if _Observe is _ObservesFloats else "uint8"


def _observe_a_start(state, out):
    cdef Rng rng = 0
    reset(<State*> _address(state), &rng)
    _call_observe(&observe, <State*> _address(state), _address(out))


include "inlined.pxi"

"""The physics that every scenario of Particles shares. env.py tells the rules in prose."""

cimport cython
from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch
from ocean_envs.core.rng cimport Rng, below, uniform


# Each has its cast in scenarios.py, its reward in rewards.pxi, and is a choice in env.py.
cpdef enum Scenario:
    SPREAD
    REFERENCE
    SPEAKER_LISTENER
    ADVERSARY
    TAG

cpdef enum Move:
    COAST
    LEFT
    RIGHT
    DOWN
    UP

cdef enum:
    NUM_MOVES = 5
    MAX_COUNT = 128     # of one kind of body
    MAX_AGENTS = 2 * MAX_COUNT
    MAX_BODIES = MAX_AGENTS + MAX_COUNT
    MAX_SIGHTS = 8      # parts of one observation

cdef const double DT = 0.1          # seconds in a step
cdef const double DRAG = 0.25       # the share of speed lost in a step
cdef const double STIFFNESS = 100   # force for each unit of overlap
cdef const double SOFTNESS = 0.001  # the distance over which that force sets in
cdef const double ARRIVED = 0.1     # an agent nearer than this to a landmark is on it

LIMITS = {"dt": DT, "arrived": ARRIVED, "count": MAX_COUNT, "agents": MAX_AGENTS}  # for env.py

ctypedef struct Vector:
    double x
    double y

# Every field but x and y is 0 at the start of an episode.
ctypedef struct Body:
    double x
    double y
    double vx
    double vy

# What scenarios.py says of a body.
ctypedef struct Kind:
    double radius
    double thrust
    double top_speed
    bint solid
    bint speaks
    int num_sights
    int sights[MAX_SIGHTS]

# Each field is filled from the argument of the same name in env.py.
ctypedef struct Params:
    double local_ratio
    double collision_penalty
    double prey_speed_factor

# The way that each Move pushes. A continuous action has a strength for each, and they add up.
THRUSTS = {
    Move.COAST: (0, 0),
    Move.LEFT: (-1, 0),
    Move.RIGHT: (1, 0),
    Move.DOWN: (0, -1),
    Move.UP: (0, 1),
}
if set(THRUSTS) != set(Move) or sorted(Move) != list(range(NUM_MOVES)):
    raise ImportError("every Move needs a row in THRUSTS, and NUM_MOVES must count them, from 0")

# In single precision, as the original adds up a continuous action.
ctypedef struct Way:
    float x
    float y

# By action, because a branch on a random action is slow.
cdef Way[NUM_MOVES] THRUST_OF
for each_move, (each_x, each_y) in THRUSTS.items():
    THRUST_OF[each_move] = Way(each_x, each_y)

# Adds a step's rewards and scores. It gives whether the step is a success.
ctypedef bint (*Reward)(ParticlesRules rules, int world, Body* bodies) noexcept nogil


@cython.final
cdef class ParticlesRules(Batch):
    # The bodies are the agents in the original's order, adversaries first, then the landmarks.
    # Learners have the first seats, so the agent in seat 0 is `first_learner`.
    cdef Scenario scenario
    cdef Reward reward
    cdef int num_adversaries, num_landmarks, num_goals, num_words, first_learner, solids_end
    cdef bint continuous, ends_on_success, has_prey
    cdef double scatter
    cdef Kind kinds[MAX_BODIES]
    cdef Body[:, ::1] bodies
    cdef int32_t[:, ::1] goals      # which landmarks, counted from 0
    cdef float[:, :, ::1] words     # what each agent last said: a strength for each word
    cdef Params[:, ::1] params
    # For sight.pxi.
    cdef bint compact
    cdef int most_others, most_landmarks
    cdef double vision
    cdef float shades[2]

    def allocate(self, game):
        config, cast = game.config, game.cast
        self.scenario = Scenario[config.scenario.upper()]
        self.reward = reward_of(self.scenario)
        self.has_prey = "prey_speed_factor" in cast.arguments
        self.continuous = config.continuous_actions
        self.ends_on_success = config.terminate_on_success
        self.num_adversaries = sum(kind.team == "adversaries" for kind in cast.agents)
        self.num_landmarks, self.scatter = cast.landmarks.count, cast.scatter
        self.num_goals, self.num_words = cast.goals, cast.words
        self.first_learner = game.first_learner
        if len(cast.bodies) > MAX_BODIES or self.num_landmarks > MAX_COUNT:
            raise ValueError("the scenario has too many bodies: raise MAX_COUNT in rules.pyx")
        for i, kind in enumerate(cast.bodies):
            self.kinds[i] = kind_of(kind)
            if kind.solid:
                self.solids_end = i + 1
        read_sight(self, config, cast)

        # There are no walls. These bounds only keep every result finite.
        far, fast = (-1e12, 1e12), (-1e6, 1e6)
        bounds = {"x": far, "y": far, "vx": fast, "vy": fast}
        self.bodies = self.per_world("bodies", <Body[:1]> LAYOUT, len(cast.bodies), bounds=bounds)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        if cast.goals:
            landmarks = (0, self.num_landmarks - 1)
            self.goals = self.per_world("goals", "int32", cast.goals, bounds=landmarks)
        if cast.words:
            shape = (self.num_seats, cast.words)
            self.words = self.per_world("words", "float32", *shape, bounds=(0, 1))
        if self.bodies is not None:
            check_sizes(self, config, cast)

    cdef void reset_world(self, int world) noexcept nogil:
        cdef int i
        for i in range(self.num_goals):
            self.goals[world, i] = below(self.rng(world), self.num_landmarks)
        for i in range(self.num_landmarks):
            place(&self.bodies[world, self.num_seats + i], self.rng(world), self.scatter)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef int word, me = self.agent_in(seat)
        place(&self.bodies[world, me], self.rng(world), 1)
        for word in range(self.num_words):
            self.words[world, me, word] = 0

    cdef void step_world(self, int world) noexcept nogil:
        cdef Body* bodies = &self.bodies[world, 0]
        cdef Vector[MAX_BODIES] forces
        cdef int me, seat
        for seat in range(self.num_seats):
            me = self.agent_in(seat)
            forces[me] = self.thrust(world, seat, me)
            if self.kinds[me].speaks and self.agents[world, seat].playing:
                self.speak(world, seat, me)
        self.collide(bodies, forces)
        for me in range(self.num_seats):
            if self.kinds[me].thrust:
                move(&bodies[me], forces[me], self.kinds[me].top_speed * self.pace(world, me))
        if self.reward(self, world, bodies) & self.ends_on_success:
            for seat in range(self.num_seats):
                self.agents[world, seat].terminated |= self.agents[world, seat].playing

    cdef inline Vector thrust(self, int world, int seat, int me) noexcept nogil:
        cdef double strength = self.kinds[me].thrust * self.pace(world, me)
        cdef Way way
        if not (strength and self.agents[world, seat].playing):
            return Vector(0, 0)
        if self.continuous:
            way = sum_of_thrusts(&self.controls[world, seat, 0])
        else:
            way = THRUST_OF[<unsigned> self.actions[world, seat] % NUM_MOVES]
        return Vector(way.x * strength, way.y * strength)

    cdef inline void speak(self, int world, int seat, int me) noexcept nogil:
        """An agent that also moves has its words after its moves."""
        cdef float* words = &self.words[world, me, 0]
        cdef bint moves = self.kinds[me].thrust != 0
        cdef int word, action = self.actions[world, seat]
        cdef int chosen = action // NUM_MOVES if moves else action
        for word in range(self.num_words):
            if self.continuous:
                words[word] = self.controls[world, seat, NUM_MOVES * moves + word]
            else:
                words[word] = word == chosen

    cdef inline void collide(self, Body* bodies, Vector* forces) noexcept nogil:
        """Adds the push between each solid agent and each later solid body."""
        cdef double near = FADED * SOFTNESS     # across a wider gap, `softplus` gives 0
        cdef Vector push
        cdef int me, other
        for me in range(min(self.num_seats, self.solids_end)):
            for other in range(me + 1, self.solids_end):
                if not is_within(&bodies[me], &bodies[other], self.touching(me, other) + near):
                    continue
                if self.kinds[me].solid and self.kinds[other].solid:
                    push = repulsion(&bodies[me], &bodies[other], self.touching(me, other))
                    forces[me].x += push.x
                    forces[me].y += push.y
                    if other < self.num_seats:
                        forces[other].x -= push.x
                        forces[other].y -= push.y

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        see(self, world, self.agent_in(seat), <float*> out)

    cdef void observe_state(self, int world, void* out) noexcept nogil:
        """Every agent's own observation, one after another."""
        cdef int me
        for me in range(self.num_seats):
            out = see(self, world, me, <float*> out)

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        return choose_action(self, world, self.agent_in(seat))

    cdef void bot_controls(self, int world, int seat, float* controls) noexcept nogil:
        choose_controls(self, world, self.agent_in(seat), controls)

    cdef inline int agent_in(self, int seat) noexcept nogil:
        cdef int me = seat + self.first_learner
        return me if me < self.num_seats else me - self.num_seats

    cdef inline Agent* account(self, int world, int me) noexcept nogil:
        """Where an agent's reward and score go."""
        cdef int seat = me - self.first_learner
        return &self.agents[world, seat if seat >= 0 else seat + self.num_seats]

    cdef inline Body* goal(self, int world, int which) noexcept nogil:
        return &self.bodies[world, self.num_seats + self.goals[world, which]]

    cdef inline double touching(self, int one, int other) noexcept nogil:
        """The distance between the middles of two bodies that just touch."""
        return self.kinds[one].radius + self.kinds[other].radius

    cdef inline double pace(self, int world, int me) noexcept nogil:
        """What an agent's thrust and top speed are multiplied by."""
        if self.has_prey and me >= self.num_adversaries:
            return self.params[world, 0].prey_speed_factor
        return 1


cdef Kind kind_of(kind) except *:
    unused = MAX_SIGHTS - len(kind.sees)
    if unused < 0:
        raise ValueError(f"{kind.name} sees too many things: raise MAX_SIGHTS in rules.pyx")
    return vars(kind) | {"num_sights": len(kind.sees), "sights": [*kind.sees, *[0] * unused]}


cdef inline Way sum_of_thrusts(const float* controls) noexcept nogil:
    cdef Way way = Way(0, 0)
    cdef int i
    for i in range(<int> NUM_MOVES):
        way.x += controls[i] * THRUST_OF[i].x
        way.y += controls[i] * THRUST_OF[i].y
    return way


cdef inline void place(Body* body, Rng* rng, double limit) noexcept nogil:
    memset(body, 0, sizeof(Body))
    body.x = uniform(rng, -limit, limit)
    body.y = uniform(rng, -limit, limit)


cdef inline void move(Body* body, Vector force, double top_speed) noexcept nogil:
    """A body goes on at its old velocity, so a force shows in its position only a step later."""
    cdef double vx = body.vx * (1 - DRAG) + force.x * DT
    cdef double vy = body.vy * (1 - DRAG) + force.y * DT
    cdef double speed
    if vx * vx + vy * vy > top_speed * top_speed:
        speed = sqrt(vx * vx + vy * vy)
        vx, vy = vx / speed * top_speed, vy / speed * top_speed
    body.x += body.vx * DT
    body.y += body.vy * DT
    body.vx, body.vy = vx, vy


cdef inline Vector repulsion(Body* body, Body* other, double touching) noexcept nogil:
    """The force on `body`: a spring that sets in smoothly. Two in one place have no way apart."""
    cdef double apart = distance(body, other)
    if not apart:
        return Vector(0, 0)
    cdef double overlap = SOFTNESS * softplus((touching - apart) / SOFTNESS)
    cdef double scale = STIFFNESS * overlap / apart
    return Vector((body.x - other.x) * scale, (body.y - other.y) * scale)


cdef inline double squared_distance(Body* a, Body* b) noexcept nogil:
    return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y)


cdef inline double distance(Body* a, Body* b) noexcept nogil:
    return sqrt(squared_distance(a, b))


cdef inline bint is_within(Body* a, Body* b, double reach) noexcept nogil:
    return squared_distance(a, b) < reach * reach


cdef inline double least_distance(Body* place, Body* bodies, int first, int end) noexcept nogil:
    """From `place` to the nearest of the bodies from `first` up to `end`."""
    cdef double least = INFINITY
    cdef int i
    for i in range(first, end):
        least = min(least, squared_distance(place, &bodies[i]))
    return sqrt(least)


include "exponentials.pxi"
include "rewards.pxi"
include "sight.pxi"
include "bot.pxi"

# Compiles the core's loop together with these rules, which is faster.
ctypedef ParticlesRules Rules
cdef enum:
    SEATS = 0   # any number
include "ocean_envs/core/rules.pxi"

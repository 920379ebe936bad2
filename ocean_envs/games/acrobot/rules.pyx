"""The rules of Acrobot. env.py tells them in prose."""

cimport cython

from ocean_envs.core.batch cimport LAYOUT, Agent, Batch, Columns
from ocean_envs.core.maths cimport saturate
from ocean_envs.core.rng cimport uniform

from ocean_envs.core.observations import box_of, limits_of

include "ocean_envs/core/angles.pxi"


cpdef enum Twist:
    CLOCKWISE
    COAST
    ANTICLOCKWISE

cdef double[3] TWISTS = [-1, 0, 1]      # the direction of each
if len(Twist) != sizeof(TWISTS) // sizeof(double):
    raise ImportError("every Twist needs an entry in TWISTS")

# The choices of `book_or_nips`, in their order.
cpdef enum Equations:
    BOOK
    NIPS

cdef const double GOAL = 1                        # the height of the bar, in links above the pivot
cdef const double MAX_SPIN1 = 12.566370614359172  # 4 pi radians a second
cdef const double MAX_SPIN2 = 28.274333882308138  # 9 pi

LIMITS = (GOAL, MAX_SPIN1, MAX_SPIN2)

# The state, or how fast each part of it changes. Anticlockwise is positive.
ctypedef struct Joints:
    double angle1   # of the inner link, from hanging down
    double angle2   # of the outer link, from in line with the inner one
    double spin1
    double spin2

# The sines and cosines of the two angles.
ctypedef struct Pose:
    double sin1
    double cos1
    double sin2
    double cos2

# The core fills these in from the arguments of the same names, at the start of each episode.
ctypedef struct Params:
    double link_length_1
    double link_mass_1
    double link_mass_2
    double link_com_pos_1
    double link_com_pos_2
    double link_moi
    double gravity
    double torque
    double torque_noise_max
    double dt
    double low
    double high
    int book_or_nips

# What the equations of motion need of those.
ctypedef struct Body:
    double inertia1     # about the pivot, with the outer link's mass at the elbow
    double inertia2     # of the outer link, about the elbow
    double coupling     # how strongly each link drags the other
    double weight1      # gravity's torque on each link when it is level
    double weight2
    double flinging     # the coupling by which the inner link flings the outer one straight
    double torque       # of the motor, in this step

ctypedef struct Seen:
    float cos1
    float sin1
    float cos2
    float sin2
    float spin1
    float spin2


@cython.final
cdef class AcrobotRules(Batch):
    cdef Joints[::1] joints
    cdef Params[:, ::1] params
    cdef Pose[::1] poses        # they follow from the joints, and save time

    def allocate(self, game):
        bounds = {
            "angle1": (-1e6, 1e6),
            "angle2": (-1e6, 1e6),
            "spin1": (-MAX_SPIN1, MAX_SPIN1),
            "spin2": (-MAX_SPIN2, MAX_SPIN2),
        }
        self.joints = self.per_world("joints", <Joints[:1]> LAYOUT, bounds=bounds)
        self.params = self.per_seat("params", <Params[:1]> LAYOUT)
        self.poses = self.scratch(<Pose[:1]> LAYOUT)

    cdef void spawn(self, int world, int seat) noexcept nogil:
        cdef Joints* joints = &self.joints[world]
        cdef double low = self.params[world, 0].low, high = self.params[world, 0].high
        joints.angle1 = <float> uniform(self.rng(world), low, high)
        joints.angle2 = <float> uniform(self.rng(world), low, high)
        joints.spin1 = <float> uniform(self.rng(world), low, high)
        joints.spin2 = <float> uniform(self.rng(world), low, high)

    cdef void refresh(self, int world) noexcept nogil:
        self.poses[world] = pose_of(self.joints[world])

    cdef void step_world(self, int world) noexcept nogil:
        cdef Agent* agent = &self.agents[world, 0]
        cdef Params* params = &self.params[world, 0]
        cdef Body body = body_of(params)
        body.torque = params.torque * TWISTS[<size_t> self.actions[world, 0]]
        if params.torque_noise_max > 0:
            noise = uniform(self.rng(world), -params.torque_noise_max, params.torque_noise_max)
            body.torque += noise
        swing(&self.joints[world], &self.poses[world], &body, params.dt)
        if tip_height(self.poses[world]) > GOAL:
            agent.terminated, agent.score = True, 1
        else:
            agent.reward -= 1

    cdef void observe(self, int world, int seat, void* out) noexcept nogil:
        cdef Pose* pose = &self.poses[world]
        cdef Seen* seen = <Seen*> out
        seen.cos1, seen.sin1, seen.cos2, seen.sin2 = pose.cos1, pose.sin1, pose.cos2, pose.sin2
        seen.spin1, seen.spin2 = self.joints[world].spin1, self.joints[world].spin2

    cdef int bot_action(self, int world, int seat) noexcept nogil:
        """Twists with the elbow's swing, and against the inner link's a little ahead of time."""
        cdef Joints* joints = &self.joints[world]
        cdef double urge = saturate(joints.spin2, 2) - joints.spin1 + 3 * self.poses[world].sin1
        return ANTICLOCKWISE if urge > 0 else CLOCKWISE


cdef inline double tip_height(Pose pose) noexcept nogil:
    """Above the pivot, for links of length 1, whatever their length in the physics."""
    return -pose.cos1 - (pose.cos1 * pose.cos2 - pose.sin1 * pose.sin2)


cdef inline void swing(Joints* joints, Pose* pose, Body* body, double dt) noexcept nogil:
    """One step of the classical Runge-Kutta method. The limits apply only at its end."""
    cdef Joints start = joints[0]
    cdef Joints first = rates(start, pose[0], body)
    cdef Joints trial = plus(start, first, dt / 2)
    cdef Joints second = rates(trial, pose_of(trial), body)
    trial = plus(start, second, dt / 2)
    cdef Joints third = rates(trial, pose_of(trial), body)
    trial = plus(start, third, dt)
    cdef Joints fourth = rates(trial, pose_of(trial), body)
    cdef Joints end = plus(start, plus(plus(plus(first, second, 2), third, 2), fourth, 1), dt / 6)
    joints.angle1, joints.angle2 = wrapped(end.angle1), wrapped(end.angle2)
    joints.spin1, joints.spin2 = saturate(end.spin1, MAX_SPIN1), saturate(end.spin2, MAX_SPIN2)
    pose[0] = pose_of(joints[0])


cdef inline Joints rates(Joints now, Pose pose, Body* body) noexcept nogil:
    """Lagrange's equations: a 2x2 matrix of inertias, times the accelerations, is the torques."""
    cdef double reach = body.coupling * pose.cos2
    cdef double outer = body.inertia2, shared = outer + reach
    cdef double whole = body.inertia1 + shared + reach
    cdef double sag = body.weight2 * (pose.sin1 * pose.cos2 + pose.cos1 * pose.sin2)
    cdef double whirl = body.coupling * pose.sin2 * (now.spin2 * (now.spin2 + 2 * now.spin1))
    cdef double at_pivot = whirl - (body.weight1 * pose.sin1 + sag)
    cdef double at_elbow = body.torque - body.flinging * pose.sin2 * (now.spin1 * now.spin1) - sag
    cdef double scale = 1 / (body.inertia1 * outer - reach * reach)
    return Joints(
        now.spin1,
        now.spin2,
        (outer * at_pivot - shared * at_elbow) * scale,
        (whole * at_elbow - shared * at_pivot) * scale,
    )


cdef inline Joints plus(Joints a, Joints b, double times) noexcept nogil:
    return Joints(
        a.angle1 + times * b.angle1,
        a.angle2 + times * b.angle2,
        a.spin1 + times * b.spin1,
        a.spin2 + times * b.spin2,
    )


cdef inline Pose pose_of(Joints joints) noexcept nogil:
    cdef Pose pose
    pose.sin1, pose.cos1 = sin_cos(joints.angle1)
    pose.sin2, pose.cos2 = sin_cos(joints.angle2)
    return pose


cdef inline Body body_of(Params* params) noexcept nogil:
    cdef Body body
    cdef double mass1 = params.link_mass_1, centre1 = params.link_com_pos_1
    cdef double mass2 = params.link_mass_2, centre2 = params.link_com_pos_2
    cdef double length = params.link_length_1
    body.inertia1 = params.link_moi + mass1 * centre1 * centre1 + mass2 * length * length
    body.inertia2 = params.link_moi + mass2 * centre2 * centre2
    body.coupling = mass2 * length * centre2
    body.weight1 = params.gravity * (mass1 * centre1 + mass2 * length)
    body.weight2 = params.gravity * mass2 * centre2
    body.flinging = 0 if params.book_or_nips == NIPS else body.coupling
    body.torque = 0
    return body


def observation_space():
    return box_of(
        limits_of(
            <Seen[:1]> LAYOUT, cos1=1, sin1=1, cos2=1, sin2=1, spin1=MAX_SPIN1, spin2=MAX_SPIN2
        )
    )


cdef inline void list_columns(AcrobotRules rules, Columns* columns) noexcept nogil:
    """With every array listed here, many worlds step at once, in vector lanes."""
    usual_batch(rules, columns, learners=1, bots=0, controls=0, observed=sizeof(Seen))
    column(columns, rules.joints, <Joints*> NULL)
    column(columns, rules.params, <Params*> NULL, 1)
    often_zero(rules, columns, &rules.params[0, 0].torque_noise_max, sizeof(double))
    column(columns, rules.poses, <Pose*> NULL)


# Compiles the core's loop together with these rules, which is faster.
ctypedef AcrobotRules Rules
cdef enum:
    SEATS = 1
include "ocean_envs/core/rules.pxi"
include "ocean_envs/core/in_columns.pxi"

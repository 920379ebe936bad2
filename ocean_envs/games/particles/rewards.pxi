# The rewards and scores of each scenario, once everybody has moved. This is part of rules.pyx.

cdef const double TOUCH_REWARD = 10
cdef const double WORST_STRAYING = 10


cdef Reward reward_of(Scenario scenario) except NULL:
    """Each gives whether a step is a success, which ends an episode with `terminate_on_success`."""
    if scenario == SPREAD:
        return reward_spread
    if scenario == REFERENCE:
        return reward_reference
    if scenario == SPEAKER_LISTENER:
        return reward_speaker_listener
    if scenario == ADVERSARY:
        return reward_adversary
    if scenario == TAG:
        return reward_tag
    raise ImportError(f"the Scenario {Scenario(scenario).name} needs its line in reward_of")


for each_scenario in Scenario:
    reward_of(each_scenario)


cdef bint reward_spread(ParticlesRules rules, int world, Body* bodies) noexcept nogil:
    """All lose each landmark's distance to its nearest agent, and each its own collisions."""
    cdef Params* params = &rules.params[world, 0]
    cdef int me, other, landmark, collisions, covered = 0, agents = rules.num_seats
    cdef double gap, gaps = 0
    for landmark in range(agents, agents + rules.num_landmarks):
        gap = least_distance(&bodies[landmark], bodies, 0, agents)
        gaps += gap
        covered += gap < ARRIVED
    for me in range(agents):
        collisions = 0
        for other in range(agents):
            if other != me:
                collisions += is_within(&bodies[me], &bodies[other], rules.touching(me, other))
        rules.account(world, me).reward -= mixed(
            params, collisions * params.collision_penalty, gaps
        )
        rules.account(world, me).score = covered
    return covered == rules.num_landmarks


cdef bint reward_reference(ParticlesRules rules, int world, Body* bodies) noexcept nogil:
    """Each knows a goal, and loses its partner's distance from it. Both lose the mean."""
    cdef double[2] gaps
    cdef int me
    for me in range(2):
        gaps[me] = distance(&bodies[partner_of(me)], rules.goal(world, me))
    for me in range(2):
        rules.account(world, me).reward -= mixed(
            &rules.params[world, 0], gaps[me], (gaps[0] + gaps[1]) / 2
        )
        rules.account(world, me).score = gaps[me] < ARRIVED
    return False


cdef bint reward_speaker_listener(ParticlesRules rules, int world, Body* bodies) noexcept nogil:
    """Both lose the square of the listener's distance from the goal."""
    cdef int me, speaker = 0
    cdef double squared = squared_distance(&bodies[partner_of(speaker)], rules.goal(world, speaker))
    for me in range(2):
        rules.account(world, me).reward -= squared
        rules.account(world, me).score = squared < ARRIVED * ARRIVED
    return False


cdef bint reward_adversary(ParticlesRules rules, int world, Body* bodies) noexcept nogil:
    """The adversary loses its distance from the goal. The rest gain it, less their nearest's."""
    cdef Body* goal = rules.goal(world, 0)
    cdef int me, first_good = rules.num_adversaries
    cdef double theirs = least_distance(goal, bodies, 0, first_good)
    cdef double ours = least_distance(goal, bodies, first_good, rules.num_seats)
    for me in range(first_good):
        rules.account(world, me).reward -= theirs
        rules.account(world, me).score = theirs < ARRIVED
    for me in range(first_good, rules.num_seats):
        rules.account(world, me).reward += theirs - ours
        rules.account(world, me).score = ours < ARRIVED
    return False


cdef bint reward_tag(ParticlesRules rules, int world, Body* bodies) noexcept nogil:
    """Each touch costs that prey and pays every adversary. Prey also pay for straying."""
    cdef int chaser, prey, touches, all_touches = 0
    cdef bint all_caught = True
    for prey in range(rules.num_adversaries, rules.num_seats):
        touches = 0
        for chaser in range(rules.num_adversaries):
            touches += is_within(&bodies[chaser], &bodies[prey], rules.touching(chaser, prey))
        rules.account(world, prey).reward -= (
            TOUCH_REWARD * touches + straying(bodies[prey].x) + straying(bodies[prey].y)
        )
        rules.account(world, prey).score -= touches
        all_touches += touches
        all_caught &= touches > 0
    for chaser in range(rules.num_adversaries):
        rules.account(world, chaser).reward += TOUCH_REWARD * all_touches
        rules.account(world, chaser).score += all_touches
    return all_caught


cdef inline double straying(double coordinate) noexcept nogil:
    """Nothing up to 0.9 from the middle, 1 at 1, and then ever more steeply up to the worst."""
    cdef double out = fabs(coordinate)
    if out < 1:
        return max(out - 0.9, 0.0) * 10
    return min(exponential(min(2 * (out - 1), FADED)), WORST_STRAYING)


cdef inline double mixed(Params* params, double own, double common) noexcept nogil:
    return own * params.local_ratio + common * (1 - params.local_ratio)


cdef inline int partner_of(int me) noexcept nogil:
    """In the scenarios with words, which have two agents."""
    return 1 - me

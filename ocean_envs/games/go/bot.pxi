# Go's bot: Monte-Carlo search. It is part of rules.pyx.
#
# A playout is a game played to its end at random. Besides its first move it says something of
# every later one of that side, so few playouts go far (Gelly and Silver, 2007).

from ocean_envs.core.duel cimport result_for
from ocean_envs.core.rng cimport Rng, below, side_stream

cdef const double HEARSAY = 0.2     # the weight of a playout in which a move came later
cdef const double HOPE = 2          # wins that a move is lent, so that each gets tried

ctypedef struct Tally:
    int point
    double wins, games


cdef int best_move(GoRules rules, int world, int seat) noexcept nogil:
    cdef Board board = rules.board(world)
    cdef Params* params = &rules.params[world, seat]
    cdef int point, count = 0, side = rules.duels[world].turn
    cdef Rng rng = side_stream(rules.rng(world), fingerprint(&board) + side)
    cdef Tally tallies[<int> MAX_POINTS]
    if rules.moves[world].passes + 1 >= PASSES_TO_END and winner_of(&board, params.komi) == side:
        return rules.passing
    for point in range(board.stride, board.num_points - board.stride):
        if is_sensible(&board, point, side):
            add_at_random(tallies, count, point, &rng)
            count += 1
    if not count:
        return rules.passing
    for _ in range(params.bot_playouts):
        try_out(&board, side, params.komi, tallies, count, &rng)
    return rules.move_at[best_of(tallies, count, 1, 1)]


cdef inline void add_at_random(Tally* tallies, int count, int point, Rng* rng) noexcept nogil:
    """The list is shuffled as it grows, because the first of equals is chosen."""
    cdef int place = below(rng, count + 1)
    if place < count:
        tallies[count] = tallies[place]
    tallies[place] = Tally(point=point, wins=0, games=0)


cdef inline int best_of(const Tally* tallies, int count, double wins, double losses) noexcept nogil:
    """The point with the highest share of wins, once each is lent these."""
    cdef int i, best = 0
    cdef double share, highest = -1
    for i in range(count):
        share = (tallies[i].wins + wins) / (tallies[i].games + wins + losses)
        if share > highest:
            best, highest = i, share
    return tallies[best].point


cdef void try_out(
    const Board* real, int side, double komi, Tally* tallies, int count, Rng* rng
) noexcept nogil:
    cdef uint8_t stones[<int> MAX_POINTS]
    cdef uint8_t marks[<int> MAX_POINTS]
    cdef Link links[<int> MAX_POINTS]
    cdef int8_t first_by[<int> MAX_POINTS]   # the side that played at each point first
    cdef Board board = real[0]
    cdef int i, opening = best_of(tallies, count, HOPE, 0)
    board.stones = <uint8_t*> memcpy(stones, real.stones, real.num_points)
    board.marks = <uint8_t*> memcpy(marks, real.marks, real.num_points)
    board.links = <Link*> memcpy(links, real.links, real.num_points * sizeof(Link))
    memset(first_by, NEITHER, real.num_points)
    play(&board, opening, side)
    first_by[opening] = side
    play_out(&board, other(side), first_by, rng)
    cdef double weight, result = (1 + result_for(side, winner_of(&board, komi))) / 2.0
    for i in range(count):
        if first_by[tallies[i].point] == side:
            weight = 1 if tallies[i].point == opening else HEARSAY
            tallies[i].wins += weight * result
            tallies[i].games += weight


cdef inline void play_out(Board* board, int side, int8_t* first_by, Rng* rng) noexcept nogil:
    """Sensible moves at random, until neither side has one. Kos can go on, so there is a limit."""
    cdef int16_t empty[<int> MAX_POINTS]
    cdef int point, place, passes = 0, count = list_empty(board, empty)
    for _ in range(3 * board.size * board.size):
        place = find_sensible(board, empty, count, side, rng)
        passes = passes + 1 if place == NOWHERE else 0
        if passes == 2:
            return
        if place == NOWHERE:
            set_ko(board, NOWHERE)
        else:
            point, count = empty[place], count - 1
            empty[place] = empty[count]
            if first_by[point] == NEITHER:
                first_by[point] = side
            if play(board, point, side):
                count = list_empty(board, empty)
        side = other(side)


cdef inline int list_empty(const Board* board, int16_t* empty) noexcept nogil:
    """Lists the empty points, and counts them."""
    cdef const uint8_t* stones = board.stones
    cdef Py_ssize_t point, count = 0
    for point in range(board.stride + 1, board.num_points - board.stride - 1):
        empty[count] = point
        count += stones[point] == EMPTY
    return count


cdef inline int find_sensible(
    const Board* board, int16_t* empty, int count, int side, Rng* rng
) noexcept nogil:
    """A place in `empty`, drawn evenly among the sensible moves. Those tried go to its end."""
    cdef int place
    while count:
        place = below(rng, count)
        if is_sensible(board, empty[place], side):
            return place
        count -= 1
        empty[place], empty[count] = empty[count], empty[place]
    return NOWHERE


cdef inline bint is_sensible(const Board* board, int point, int side) noexcept nogil:
    return is_legal(board, point, side) and not is_eye(board, point, side)


cdef inline bint is_eye(const Board* board, int point, int side) noexcept nogil:
    """Its own stones are all round it, and too few of the other's touch its corners to cut them."""
    cdef int way, corner, theirs = 0, at_edge = False
    if not is_surrounded_by(board, point, stone_of(side)):
        return False
    for way in range(4):
        corner = board.stones[point + board.ways[way] + board.ways[(way + 1) % 4]]
        theirs += corner == stone_of(other(side))
        at_edge |= corner == EDGE
    return theirs + at_edge < 2


cdef inline Rng fingerprint(const Board* board) noexcept nogil:
    cdef Rng total = 0
    cdef int point
    for point in range(board.num_points):
        total = 31 * total + board.stones[point]
    return total

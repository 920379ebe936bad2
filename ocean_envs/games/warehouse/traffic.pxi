# Who gives way to whom, once each robot has its target. Part of rules.pyx.
# A target is the robot's own cell or one of the four beside it, so the robots behind a free cell
# form a tree of lines.

from ocean_envs.core.grid cimport neighbour

ctypedef struct Tree:   # a cell, and all the robots that wait for it
    int cells
    int longest_line


cdef inline void let_move(Floor* floor, int seat) noexcept nogil:
    floor.movers[floor.num_movers].seat = seat
    floor.num_movers += 1


cdef inline int followers(Floor* floor, int cell, int* seats) noexcept nogil:
    """Lists the robots that want to enter a cell, and returns their number."""
    cdef int side, seat, count = 0
    for side in range(4):
        seat = floor.occupants[neighbour(cell, side, floor.stride)]
        if seat >= 0 and floor.targets[seat] == cell:
            seats[count] = seat
            count += 1
    return count


cdef Tree tree_behind(Floor* floor, int cell) noexcept nogil:
    cdef Tree branch, tree = Tree(cells=1, longest_line=0)
    cdef int seats[4]
    cdef int i
    for i in range(followers(floor, cell, seats)):
        branch = tree_behind(floor, floor.robots[seats[i]].cell)
        tree.cells += branch.cells
        tree.longest_line = max(tree.longest_line, 1 + branch.longest_line)
    return tree


cdef inline int precedence(Floor* floor, int seat) noexcept nogil:
    """The lowest seat among a robot and those right behind it."""
    cdef int seats[4]
    cdef int i, lowest = seat
    for i in range(followers(floor, floor.robots[seat].cell, seats)):
        lowest = min(lowest, seats[i])
    return lowest


cdef int right_of_way(Floor* floor, int* rivals, int count, bint by_lot) noexcept nogil:
    """The rival that leads the longest line. A tie goes by lot, or else by precedence."""
    cdef int i, length, longest = -1, tied = 0, winner = NOBODY
    for i in range(count):
        length = tree_behind(floor, floor.robots[rivals[i]].cell).longest_line
        if length > longest:
            longest, tied, winner = length, 1, rivals[i]
        elif length == longest and by_lot:
            tied += 1
            if below(floor.rng, tied) == 0:
                winner = rivals[i]
        elif length == longest and precedence(floor, rivals[i]) < precedence(floor, winner):
            winner = rivals[i]
    return winner


cdef inline void admit_line(Floor* floor, int free_cell, int cells_in_use) noexcept nogil:
    """Lets one robot into a free cell, one into the cell that it leaves, and so on."""
    cdef int rivals[4]
    cdef int seat, count = followers(floor, free_cell, rivals)
    cdef bint by_lot
    while count:
        seat = rivals[0]
        if count > 1:
            # For a tree this small, the original's tie goes by the order of a Python set.
            by_lot = 2 * tree_behind(floor, free_cell).cells < cells_in_use
            seat = right_of_way(floor, rivals, count, by_lot)
        let_move(floor, seat)
        count = followers(floor, floor.robots[seat].cell, rivals)


cdef inline bint is_in_ring(Floor* floor, int seat) noexcept nogil:
    """Whether its line leads back to it. Two robots cannot swap, so they are no ring."""
    cdef int length, ahead = seat
    for length in range(1, floor.seats + 1):
        ahead = floor.occupants[floor.targets[ahead]]
        if ahead < 0 or ahead == seat:
            return ahead == seat and length > 2
    return False


cdef inline void choose_movers(Floor* floor) noexcept nogil:
    cdef int seat, i, target, num_claims = 0
    for seat in range(floor.seats):
        target = floor.targets[seat]
        if floor.occupants[target] == seat:
            continue
        if floor.occupants[target] == NOBODY:
            floor.occupants[target] = CLAIMED   # until one of those who want it moves in
            floor.claims[num_claims] = target
            num_claims += 1
        elif is_in_ring(floor, seat):
            let_move(floor, seat)
    for i in range(num_claims):
        admit_line(floor, floor.claims[i], floor.seats + num_claims)


cdef inline void drive(Floor* floor) noexcept nogil:
    """All movers leave before any arrives, since one may take the cell of another."""
    cdef Mover* mover
    cdef Robot* robot
    cdef int i
    for i in range(floor.num_movers):
        mover = &floor.movers[i]
        robot = &floor.robots[mover.seat]
        floor.occupants[robot.cell] = NOBODY
        if robot.loaded:
            mover.cargo, floor.shelves[robot.cell] = floor.shelves[robot.cell], NO_SHELF
    for i in range(floor.num_movers):
        mover = &floor.movers[i]
        robot = &floor.robots[mover.seat]
        robot.cell = floor.targets[mover.seat]
        floor.occupants[robot.cell] = mover.seat
        if robot.loaded:
            floor.shelves[robot.cell] = mover.cargo

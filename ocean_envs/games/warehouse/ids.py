"""The ids of Warehouse. Each is an id of the ``rware`` package, after ``Ocean/``."""

SIZES = {"tiny": (1, 3), "small": (2, 3), "medium": (2, 5), "large": (3, 5)}  # rows, columns
REQUESTS_PER_ROBOT = {"": 1, "-easy": 2, "-hard": 0.5}

IDS = {
    f"Ocean/rware-{size}-{robots}ag{level}-v2": {
        "shelf_rows": SIZES[size][0],
        "shelf_columns": SIZES[size][1],
        "n_agents": robots,
        "request_queue_size": int(robots * REQUESTS_PER_ROBOT[level]),
    }
    for size in SIZES
    for robots in (4, *range(1, 20))  # the first id is the family's own
    for level in REQUESTS_PER_ROBOT
}

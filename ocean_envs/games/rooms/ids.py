"""The ids of Rooms, which are MiniGrid's, with the arguments that each gives the game."""

from typing import Any

_TASKS: dict[str, dict[str, Any]] = {}
_X_RAY = {"see_through_walls": True}

for size in (8, 5, 6, 16):
    _TASKS[f"DoorKey-{size}x{size}-v0"] = {"layout": "door_key", "size": size}

_EMPTY = _X_RAY | {"layout": "empty_room"}
for size in (5, 6, 8, 16):
    _TASKS[f"Empty-{size}x{size}-v0"] = _EMPTY | {"size": size}
for size in (5, 6):
    _TASKS[f"Empty-Random-{size}x{size}-v0"] = _EMPTY | {"size": size, "random_start": True}

_TASKS["FourRooms-v0"] = {"layout": "four_rooms", "size": 19}

for name, obstacle in (("Lava", "lava"), ("Simple", "wall")):
    for size, rivers in ((9, 1), (9, 2), (9, 3), (11, 5)):
        _TASKS[f"{name}CrossingS{size}N{rivers}-v0"] = {
            "layout": "crossing",
            "size": size,
            "num_crossings": rivers,
            "obstacle_type": obstacle,
        }

# The original's N4-S5-v0 has six rooms, in spite of its name.
_CHAINS = {"N2-S4-v0": (2, 4), "N4-S5-v0": (6, 5), "N4-S5-v1": (4, 5), "N6-v0": (6, 10)}
for name, (rooms, largest) in _CHAINS.items():
    _TASKS[f"MultiRoom-{name}"] = {
        "layout": "multi_room",
        "size": 25,
        "minNumRooms": rooms,
        "maxNumRooms": rooms,
        "maxRoomSize": largest,
    }

for size, rows in ((3, 1), (3, 2), (3, 3), (4, 3), (5, 3), (6, 3)):
    _TASKS[f"KeyCorridorS{size}R{rows}-v0"] = {
        "layout": "key_corridor",
        "room_size": size,
        "num_rows": rows,
    }

for size in (7, 9, 11, 13):
    _TASKS[f"MemoryS{size}-v0"] = {"layout": "memory", "size": size}
for size in (13, 17):
    _TASKS[f"MemoryS{size}Random-v0"] = {"layout": "memory", "size": size, "random_length": True}

for size in (5, 6, 7):
    _TASKS[f"LavaGapS{size}-v0"] = {"layout": "lava_gap", "size": size}

for number, row in ((1, 2), (2, 5)):
    _SHIFT = {"layout": "dist_shift", "size": 9, "height": 7, "strip2_row": row}
    _TASKS[f"DistShift{number}-v0"] = _X_RAY | _SHIFT

for size in (9, 11, 15):
    _TASKS[f"MazeS{size}-v0"] = {"layout": "maze", "size": size, "obstacle_type": "wall"}
    _TASKS[f"MazeLavaS{size}-v0"] = {"layout": "maze", "size": size}

for size in (5, 6, 8, 16):
    _BALLS = _X_RAY | {"layout": "dynamic_obstacles", "size": size, "n_obstacles": size // 2}
    _TASKS[f"Dynamic-Obstacles-{size}x{size}-v0"] = _BALLS
    if size < 8:
        _TASKS[f"Dynamic-Obstacles-Random-{size}x{size}-v0"] = _BALLS | {"random_start": True}

for size in (5, 6, 8):
    _TASKS[f"GoToDoor-{size}x{size}-v0"] = _X_RAY | {"layout": "go_to_door", "size": size}

for name, layout, version, rooms_of_things in (
    ("Fetch", "fetch", 0, ((5, 2), (6, 2), (8, 3))),
    ("GoToObject", "go_to_object", 1, ((6, 2), (8, 2))),
    ("PutNear", "put_near", 1, ((6, 2), (8, 3))),
):
    for size, things in rooms_of_things:
        _THINGS = {"layout": layout, "size": size, "numObjs": things}
        _TASKS[f"{name}-{size}x{size}-N{things}-v{version}"] = _X_RAY | _THINGS

for size in (6, 8):
    _TASKS[f"RedBlueDoors-{size}x{size}-v0"] = {"layout": "red_blue_doors", "size": size}

_TASKS["LockedRoom-v0"] = {"layout": "locked_room", "size": 19}
_TASKS["Playground-v0"] = {"layout": "playground"}
_TASKS["Unlock-v0"] = {"layout": "unlock"}
_TASKS["UnlockPickup-v0"] = {"layout": "unlock_pickup"}
_TASKS["BlockedUnlockPickup-v0"] = {"layout": "unlock_pickup", "blocked": True}

# The quarters, the rooms visited and the agent's column. An h hides keys, and a b blocks doors.
_MAZES = {
    **dict.fromkeys(("1Dl-v0", "1Dlh-v0", "1Dlhb-v0"), (0, 2, 1)),
    **dict.fromkeys(("2Dl-v0", "2Dlh-v0", "2Dlhb-v0", "2Dlhb-v1"), (1, 4, 2)),
    **dict.fromkeys(("1Q-v0", "1Q-v1"), (1, 5, 1)),
    **dict.fromkeys(("2Q-v0", "2Q-v1"), (2, 11, 2)),
    "2Q-v2": (2, 11, 1),
    **dict.fromkeys(("Full-v0", "Full-v1"), (4, 25, 1)),
}
for name, (quarters, visited, column) in _MAZES.items():
    _TASKS[f"ObstructedMaze-{name}"] = {
        "layout": "obstructed_maze",
        "key_in_box": "h" in name or "D" not in name,
        "blocked": "b" in name or "D" not in name,
        "num_quarters": quarters,
        "num_rooms_visited": visited,
        "agent_column": column,
        "keys_last": not name.endswith("v0"),
    }

IDS = {f"Ocean/MiniGrid-{name}": arguments for name, arguments in _TASKS.items()}

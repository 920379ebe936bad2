"""The enums of world.pxd, for Python."""

from enum import IntEnum


def daylight(int clock):
    return light_at(clock)


def _without_its_end(name):
    numbers = {member: int(number) for member, number in globals()[name].__members__.items()}
    if list(numbers.values()) != list(range(len(numbers))):
        raise ValueError(f"world.pxd: give the names of {name} no numbers, as they index tables")
    last, _ = numbers.popitem()
    if not last.startswith("END_OF_"):
        raise ValueError(f"world.pxd: {last} must come before the END_OF of {name}")
    return IntEnum(name, numbers, module=__name__)


for _name in ("Tile", "Thing", "Item", "Action", "Deed", "Layer"):
    globals()[_name] = _without_its_end(_name)

"""The enums of world.pxd, for Python."""


def daylight(int clock):
    return light_at(clock)

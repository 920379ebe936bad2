"""The limits and the space of a struct. A NumPy array stands for `<Seen[:1]> LAYOUT` here."""

import numpy as np
import pytest
from gymnasium import spaces

from ocean_envs.core.observations import box_of, limits_of

PLACE = [("x", "f4"), ("y", "f4"), ("z", "f4")]
SEEN = np.zeros(1, [("flag", "f4"), ("place", PLACE), ("beams", "f4", 2), ("pair", "c8")])
LIMITS = {"pair": 4, "beams": (1, 3), "place": 2, "flag": (0, 1)}


def test_limits_follow_the_struct_and_cover_all_of_a_field():
    assert limits_of(SEEN, **LIMITS).tolist() == [
        [0, -2, -2, -2, 1, 1, -4, -4],
        [1, 2, 2, 2, 3, 3, 4, 4],
    ]


def test_a_box_joins_structs():
    pair = limits_of(np.zeros(1, "c8"), x=1, angle=(0, 2))
    assert box_of(pair, pair) == spaces.Box(np.float32([-1, 0] * 2), np.float32([1, 2] * 2))


@pytest.mark.parametrize(
    ("struct", "limits", "error", "message"),
    [
        (SEEN, {"flag": 1, "place": 1, "pair": 1}, ValueError, "beams has no limits"),
        (SEEN, LIMITS | {"beam": 1}, ValueError, "no field 'beam'"),
        (SEEN, LIMITS | {"flag": -1}, ValueError, "flag run backwards"),
        (np.zeros(1, [("x", "f8")]), {"x": 1}, TypeError, "x must be a C float"),
        (np.zeros(1, "c16"), {"x": 1, "y": 1}, TypeError, "must be a C float"),
        (np.zeros(1, "c8"), {"x": 1}, ValueError, "needs two limits"),
    ],
)
def test_a_slip_is_named(struct, limits, error, message):
    with pytest.raises(error, match=message):
        limits_of(struct, **limits)

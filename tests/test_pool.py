import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from ocean_envs.core.batch import Autoreset
from ocean_envs.core.config import Config
from ocean_envs.core.game import Game, live_items
from tests.support import compile_probe


@pytest.fixture(scope="module")
def purse(tmp_path_factory):
    """Compiles the probe, and gives a function that makes three worlds with a pool each."""
    module = compile_probe("pool_probe", tmp_path_factory.mktemp("pool"))

    class Shop(Game):
        action_space, observation_space = spaces.Discrete(1), spaces.Box(0, 1, (1,))

    def make(size):
        Shop.capacity = size
        return module.Purse(Shop(Config(), 1, 0), 3, Autoreset.NEVER)

    return make


def test_a_full_pool_refuses_and_changes_nothing(purse):
    batch = purse(2)
    assert [batch.add(1, value) for value in (7, 8, 9)] == [True, True, False]
    assert batch._state["coins"]["value"].tolist() == [[0, 0], [7, 8], [0, 0]]
    assert batch._state["coins_count"].tolist() == [0, 2, 0]


def test_the_last_item_fills_a_gap(purse):
    batch = purse(4)
    for value in (1, 2, 3, 5):
        batch.add(0, value)
    batch.discard_multiples(0, 2)
    assert batch._state["coins"]["value"][0].tolist() == [1, 5, 3, 0]


def test_a_new_item_is_zeros_whatever_a_snapshot_left_there(purse):
    batch = purse(1)
    batch._state["coins"].view(np.uint8)[:] = 255
    batch.add(2, 4)
    assert batch._state["coins"][2].view(np.int32).tolist() == [4, 0, 0]


@given(
    capacity=st.integers(1, 6),
    calls=st.lists(st.tuples(st.integers(0, 9), st.integers(0, 2), st.integers(1, 6)), min_size=30),
)
def test_it_holds_what_a_list_would(purse, capacity, calls):
    batch, lists = purse(capacity), [[], [], []]
    for kind, world, number in calls:
        if kind == 0:
            batch.clear(world)
            lists[world] = []
        elif kind < 3:
            batch.discard_multiples(world, number)
            lists[world] = [value for value in lists[world] if value % number]
        else:
            assert batch.add(world, number) == (len(lists[world]) < capacity)
            lists[world] = [*lists[world], number][:capacity]
        values, live = batch._state["coins"]["value"], live_items(batch._state, "coins")
        assert [sorted(values[w, live[w]]) for w in range(3)] == list(map(sorted, lists))
        assert not values[~live].any()


def test_sizes_that_cannot_be_are_refused(purse):
    with pytest.raises(ValueError, match="capacity of 1 or more"):
        purse(0)
    with pytest.raises(ValueError, match="memory"):
        purse(2**30)
    batch = purse(2)
    for count in (-1, 3):
        batch._state["coins_count"][1] = count
        with pytest.raises(ValueError, match="coins_count"):
            live_items(batch._state, "coins")

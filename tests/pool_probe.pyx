"""pool.pxd for Python, so that test_pool.py can drive it."""

from libc.stdint cimport int32_t

from ocean_envs.core.batch cimport Batch
from ocean_envs.core.pool cimport Pool, add, clear, count, discard, item, new_pool, pool_of

from ocean_envs.core.batch import dtype_of

ctypedef struct Coin:
    int32_t value
    int32_t spare[2]


cdef class Purse(Batch):
    cdef Pool coins

    def allocate(self, game):
        cdef Coin coin
        self.coins = new_pool(self, "coins", dtype_of(<Coin[:1]> &coin), game.capacity)

    def add(self, int world, int value):
        """Adds to the value of a new coin, so that stale memory would show. False if full."""
        cdef Coin* coin = <Coin*> add(pool_of(self.coins, world))
        if coin != NULL:
            coin.value += value
        return coin != NULL

    def discard_multiples(self, int world, int divisor):
        cdef Pool coins = pool_of(self.coins, world)
        cdef int index
        for index in reversed(range(count(coins))):
            if (<Coin*> item(coins, index)).value % divisor == 0:
                discard(coins, item(coins, index))

    def clear(self, int world):
        clear(pool_of(self.coins, world))

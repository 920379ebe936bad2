"""Small networks on a CPU, with no PyTorch and no GIL between a batch and its result.

At these sizes PyTorch spends four fifths of its time outside matrix products. Here a block of
samples passes through every layer while it is in the cache. ``to_x`` is the gradient at ``x``.
"""

import numpy as np

cimport cython
from libc.math cimport INFINITY, M_PI, expf, fabsf, isfinite, logf, pow, sqrt, sqrtf
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from ocean_envs.training.kernels.arrays cimport FLOAT32, INT64, UINT8, Dtype, data_of
from ocean_envs.training.kernels.loops cimport *

include "arena.pxi"
include "matmul.pxi"
include "block.pxi"
include "linear.pxi"
include "sparse.pxi"
include "first_layer.pxi"
include "mingru.pxi"
include "network.pxi"
include "sampling.pxi"
include "descent.pxi"
include "observations.pxi"

"""The float64 passes of the solver's outer loop, each in one sweep over the rows."""

from functools import reduce
from operator import iadd

import numpy as np

from labelweave.linalg.sweeps import AHEAD, UNCACHED
from labelweave.runtime.arrays import Array
from labelweave.runtime.jit import kernel
from labelweave.runtime.simd import prefetch
from labelweave.runtime.threads import over_ranges

_TASK_CELLS = 150_000


@kernel
def _image(matrix: tuple, diagonal: Array, block: Array, out: Array, start: int, stop: int) -> None:
    starts, columns, weights = matrix
    for row in range(start, stop):
        own, total, ahead = block[row], out[row], min(row + AHEAD, len(block) - 1)
        if 2 * block.size > UNCACHED:
            for entry in range(starts[ahead], starts[ahead + 1]):
                prefetch(block, columns[entry] * len(own))
                prefetch(block, (columns[entry] + 1) * len(own) - 1)
        for column in range(len(own)):
            total[column] = diagonal[row] * own[column]
        for entry in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            other, weight = block[np.uint32(columns[entry])], weights[entry]
            for column in range(len(other)):
                total[column] -= weight * other[column]


@kernel
def _dots(left: Array, right: Array, weights: Array) -> Array:
    dots = np.zeros(left.shape[1])
    for row in range(len(left)):
        for column in range(len(dots)):
            dots[column] += weights[row] * left[row, column] * right[row, column]
    return dots


@kernel
def _add(target: Array, block: Array, factors: Array) -> None:
    for row in range(len(target)):
        for column in range(len(factors)):
            target[row, column] += block[row, column] * factors[column]


def weighted_dots(left: Array, right: Array, weights: Array) -> Array:
    """``sum_i weights[i] left[i, j] right[i, j]`` for each column j."""
    size = _TASK_CELLS // left.shape[1]
    return reduce(iadd, over_ranges(lambda a, b: _dots(left[a:b], right[a:b], weights[a:b]), len(left), size))


def add_scaled(target: Array, block: Array, factors: Array) -> None:
    """``target += block * factors``, with a factor for each column."""
    over_ranges(lambda a, b: _add(target[a:b], block[a:b], factors), len(block), _TASK_CELLS // len(factors))


def sparse_image(matrix: tuple, diagonal: Array, block: Array) -> Array:
    """``(diag(diagonal) - W) @ block``, given the parts of ``W``."""
    out = np.empty_like(block)
    over_ranges(lambda a, b: _image(matrix, diagonal, block, out, a, b), len(block), _TASK_CELLS // block.shape[1])
    return out

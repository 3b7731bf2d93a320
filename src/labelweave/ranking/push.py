"""A rough solution of ``(I - S) z = b`` that is right near the sources, for a fixed amount of work.

Nodes pass their residual on to their neighbours, the largest residuals first, so the work stays
where the highest scores are.
"""

import numpy as np

from labelweave.linalg.sparse_system import SparseSystem
from labelweave.linalg.sweeps import LANES
from labelweave.runtime.arrays import Array
from labelweave.runtime.jit import kernel
from labelweave.runtime.simd import at_most, load, splat, trailing_zeros

_OVERSHOOT = 1.5  # a node passes on more than it holds, since some comes back; below 2 this converges
_FALL = 0.75  # of the threshold, in each round
_ROUNDS = 60


@kernel
def _push(matrix: tuple, residual: Array, solution: Array, work: int) -> None:
    starts, columns, weights = matrix
    threshold = residual.max()
    for _ in range(_ROUNDS):
        threshold *= np.float32(_FALL)
        limits = splat(threshold * threshold, LANES)
        for first in range(0, len(residual), LANES):
            held = load(residual, first, LANES)
            large = at_most(limits, held * held)
            while large:
                node = first + int(np.int64(trailing_zeros(large)))
                large &= large - np.uint64(1)
                moved = residual[node] * np.float32(_OVERSHOOT)
                solution[node] += moved
                residual[node] -= moved
                for entry in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                    residual[columns[entry]] += weights[entry] * moved
                work -= starts[node + 1] - starts[node]
        if work <= 0:
            return


@kernel
def _solve(matrix: tuple, scale: Array, place: Array, nodes: Array, sources: Array, work: int, out: Array) -> None:
    size = -(-len(out) // LANES) * LANES
    residual, solution = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for at in range(len(nodes)):
        residual[place[nodes[at]]] += sources[at] * scale[nodes[at]]
    _push(matrix, residual, solution, work)
    for at in range(size):
        solution[at] = max(solution[at] + residual[at], np.float32(0))
    for node in range(len(out)):
        out[node] = solution[np.uint32(place[node])] * scale[node]


def push(system: SparseSystem, nodes: Array, sources: Array, work: int, out: Array) -> None:
    """Fill ``out`` for the right-hand side that has ``sources`` at ``nodes``, following about ``work`` edges."""
    _solve(system.matrix, system.scale, system.place, nodes.astype(np.int64), sources.astype(np.float64), work, out)

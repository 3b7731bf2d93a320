"""Points averaged over a neighbour graph, which is how the untagged rows take part."""

import numpy as np
from sklearn.utils.extmath import row_norms

from labelweave.graphs.surroundings import Surroundings
from labelweave.linalg.sparse_system import SparseSystem, locality_order
from labelweave.metrics.linking import RECALL, link
from labelweave.neighbors.index import NeighborIndex
from labelweave.runtime.arrays import Array

_OWN = 0.2  # the share of a smoothed point that is the point itself; the rest is its neighbours' mean
_COLUMNS = 32


class Smoothing:
    """``F = own Z + (1 - own) D^-1 W F`` on the graph of the points ``Z``, scaled to a median length of 1.

    The array of points is taken over.

    Attributes
    ----------
    surroundings : Surroundings
    """

    def __init__(self, points: Array) -> None:
        index = NeighborIndex.of_nodes(points.copy(), RECALL)
        W = link(index)
        self.surroundings = Surroundings([("", index)])
        degrees = W.sum(1) + (W.nnz == 0)
        system = SparseSystem((1 - _OWN) * W, degrees, locality_order(W))
        self._smoothed = points
        for first in range(0, points.shape[1], _COLUMNS):
            block = points[:, first : first + _COLUMNS] * (_OWN * degrees[:, None])
            self._smoothed[:, first : first + _COLUMNS] = system.chebyshev(block, np.ones(block.shape[1]), _OWN)[0]
        self._size = float(np.median(row_norms(self._smoothed))) or 1.0
        self._smoothed /= self._size

    def at(self, nodes: Array | slice) -> Array:
        """The smoothed points of some nodes."""
        return self._smoothed[nodes]

    def place(self, points: Array, islands: Array) -> tuple[Array, Array, Array]:
        """The smoothed points of new rows, which of them are far out, and which lie among the nodes ``islands``."""
        weights, far = self.surroundings.place({"": points})
        around = weights.astype(np.float32) @ self._smoothed
        return _OWN / self._size * points + (1 - _OWN) * around, far, weights @ islands.astype(float) > 0.5

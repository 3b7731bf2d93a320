"""Relate rows to the fitted rows around them: whose classes they take, and whether they are far out."""

from collections.abc import Mapping

import numpy as np
from scipy import sparse

from labelweave.graphs.weights import from_lists
from labelweave.neighbors.index import NeighborIndex
from labelweave.neighbors.search import search_points
from labelweave.runtime.arrays import Array, Matrix, Sparse, reciprocal

NEIGHBORS = 10
_BEYOND_ALL, _BEYOND_NEIGHBORS = 4.0, 3.0


def vote_weights(squared: Array, indices: Array, nodes: int) -> Sparse:
    """Weights that sum to 1 and rise steeply for near nodes. A copy of a node takes that node alone."""
    relative = squared * reciprocal(squared[:, -1:].astype(np.float64))
    weights = np.where(squared[:, :1] == 0, squared == 0, np.exp(-2 * relative) * reciprocal(relative))
    starts = np.arange(len(squared) + 1) * squared.shape[1]
    weights /= weights.sum(1, keepdims=True)
    return sparse.csr_array((weights.ravel(), indices.ravel(), starts), (len(squared), nodes))


class Surroundings:
    """The fitted nodes in each of several (view, index) pairs.

    A row is far out when, in every pair, its distance to its tenth neighbour is over 4 times that
    of nine nodes in ten and over 3 times that of its own neighbours.
    """

    def __init__(self, indexes: list[tuple[str, NeighborIndex]]) -> None:
        self.indexes = indexes
        self.size = len(indexes[0][1])
        self.k = min(NEIGHBORS, max((self.size - 1) // 2, 1))
        found = self._own_neighbors()
        for _, index in indexes:
            index.hold()  # new rows will be searched among these, whatever becomes of the caller's matrix
        self.spacings = [np.sqrt(squared[:, -1]) for squared, _ in found]
        self.far = self._far(found)

    def _own_neighbors(self) -> list[tuple[Array, Array]]:
        if self.size == 1:
            return [(np.zeros((1, 1)), np.zeros((1, 1), int)) for _ in self.indexes]
        return [index.squared_neighbors(self.k) for _, index in self.indexes]

    def _far(self, found: list[tuple[Array, Array]]) -> Array:
        far = np.ones(len(found[0][0]), bool)
        for (squared, indices), spacing in zip(found, self.spacings, strict=True):
            reach = np.sqrt(squared[:, -1])
            far &= reach > _BEYOND_ALL * np.quantile(spacing, 0.9)
            far[far] = reach[far] > _BEYOND_NEIGHBORS * np.median(spacing[indices[far]], axis=1)
        return far

    def links(self) -> Sparse:
        """A graph of each node's nearest, for judging what is joined to what."""
        directed: Sparse = sum(from_lists(np.ones(indices.shape), indices) for _, indices in self._own_neighbors())
        return directed + directed.T

    def place(self, views: Mapping[str, Matrix]) -> tuple[Sparse, Array]:
        """Each new row's weights on the nodes, and a mask of the rows that are far out."""
        found = [index.squared_query(index.frame.place(views[view]), self.k) for view, index in self.indexes]
        return sum(vote_weights(*lists, self.size) for lists in found) / len(found), self._far(found)

    def nearest_among(self, asked: Array, offered: Array) -> Sparse:
        """The weights of the nodes ``asked`` on the nodes ``offered``, in the first pair."""
        index = self.indexes[0][1]
        queries, rows = (index.points[index.point_of_row[nodes]] for nodes in (asked, offered))
        squared, places, _ = search_points(queries, rows, min(self.k, len(offered)))
        return vote_weights(squared, offered[places], self.size)

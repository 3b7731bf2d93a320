"""Which nodes can reach each other."""

import numpy as np

from labelweave.linalg.traversal import breadth_first
from labelweave.runtime.arrays import Array, Sparse, entry_rows

_NEGLIGIBLE = 1e-6


def without_negligible_edges(W: Sparse) -> Sparse:
    """Drop edges below a millionth of both ends' degrees. No solver can tell them from none."""
    degrees = W.sum(1)
    if not W.nnz or W.data.min() >= _NEGLIGIBLE * degrees.max():
        return W
    W = W.copy()
    W.data[W.data < _NEGLIGIBLE * np.minimum(degrees[entry_rows(W)], degrees[W.indices])] = 0
    W.eliminate_zeros()
    return W


def components(W: Sparse) -> Array:
    """The number of each node's connected component."""
    return breadth_first(W)[1]


def reached_from(W: Sparse, sources: Array) -> Array:
    """A mask of the nodes joined to any of ``sources`` by edges that are not negligible."""
    part = components(without_negligible_edges(W))
    return np.isin(part, part[sources])

"""Visit a symmetric graph breadth first. SciPy's traversals hold the GIL, for seconds on a large graph."""

import numpy as np

from labelweave.runtime.arrays import Array, Sparse, csr_parts
from labelweave.runtime.jit import kernel


@kernel
def _visit(starts: Array, columns: Array, order: Array, part: Array) -> None:
    done, found, parts = 0, 0, 0
    for root in range(len(part)):
        if part[root] < 0:
            order[found], part[root], found, parts = root, parts, found + 1, parts + 1
        while done < found:
            node, done = order[done], done + 1
            for entry in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                other = np.uint32(columns[entry])
                if part[other] < 0:
                    order[found], part[other], found = other, parts - 1, found + 1


def breadth_first(W: Sparse) -> tuple[Array, Array]:
    """The nodes in the order of their visits, and the number of each node's connected component.

    >>> from scipy import sparse
    >>> [part.tolist() for part in breadth_first(sparse.csr_array([[0, 0, 1], [0, 0, 0], [1, 0, 0]]))]
    [[0, 2, 1], [0, 1, 0]]
    """
    order, part = np.empty(W.shape[0], np.int32), np.full(W.shape[0], -1, np.int32)
    _visit(*csr_parts(W)[:2], order, part)
    return order, part

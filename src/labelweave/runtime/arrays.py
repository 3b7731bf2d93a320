"""Names for array types, and small operations on arrays that every layer needs."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array: TypeAlias = NDArray[Any]
Sparse: TypeAlias = Any  # a scipy.sparse.csr_array; SciPy ships no types
Matrix: TypeAlias = Any  # an Array or a Sparse


def csr_parts(matrix: Sparse) -> tuple[Array, Array, Array]:
    """Row starts, columns and values, with fixed index types so that kernels compile once."""
    return (matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False), matrix.data)


def entry_rows(matrix: Sparse) -> Array:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def reciprocal(values: Array) -> Array:
    """1 / values, with 0 where a value is 0."""
    return np.divide(1.0, values, out=np.zeros(values.shape, np.result_type(values, 1.0)), where=values != 0)


def inverse_order(order: Array) -> Array:
    """The place of each number in a permutation."""
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order), dtype=np.int32)
    return place


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges of these starts and lengths, end to end.

    >>> spans(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]
    """
    return np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())


def spaced(count: int, most: int) -> Array:
    """Up to ``most`` of ``count`` nodes, evenly spaced in their canonical order."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def as_dense(X: Matrix) -> Array:
    return X.toarray() if sparse.issparse(X) else X

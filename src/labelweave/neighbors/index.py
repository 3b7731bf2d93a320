"""The nearest rows of a matrix, for its own rows and for new ones."""

from typing import Any

import numpy as np

from labelweave.inputs.distinct import distinct_rows, fingerprints
from labelweave.inputs.features import check_matrix
from labelweave.inputs.settings import check_choice, check_count, check_number
from labelweave.neighbors.frame import Frame
from labelweave.neighbors.lazy import LazyPoints, Points, held, in_file
from labelweave.neighbors.search import RECALL, search_points
from labelweave.runtime.arrays import Array, Matrix
from labelweave.runtime.errors import InputError


class NeighborIndex:
    """Rows prepared for nearest-neighbour search.

    The search is exact where that is cheap. Otherwise it measures its own recall on a sample
    and goes on until ``recall`` is met, if need be by measuring every pair.

    Parameters
    ----------
    X : array, sparse matrix or data frame of shape (n, d)
    metric : {"euclidean", "cosine"}
        Cosine distance is 1 minus the cosine. A zero row is at distance 1 from every other row.
    recall : float
        The least share of true neighbours to find. 1 makes every search exact.
    copy : bool
        Keep a copy of the rows. Without one, a memory-mapped ``X`` is read in blocks at each search,
        and ``X`` must not change while the index is in use.

    Attributes
    ----------
    measured_recall : float
        The recall on the sample when the index's own rows were last searched; 1 if exact.

    Examples
    --------
    >>> index = NeighborIndex([[0.0], [1.0], [3.0]])
    >>> index.neighbors(1)[1].ravel().tolist()
    [1, 0, 1]
    >>> index.query([[2.5]], 2)[1].tolist()
    [[2, 1]]
    """

    def __init__(self, X: Any, metric: str = "euclidean", recall: float = RECALL, *, copy: bool = True) -> None:
        X = check_matrix(X)
        self._prepare(X, np.arange(X.shape[0]), fingerprints(X), metric, recall)
        if copy:
            self.hold()

    @classmethod
    def of_rows(cls, X: Matrix, which: Array, prints: Array, metric: str) -> "NeighborIndex":
        """An index of the rows ``which`` of a checked matrix, given their fingerprints. It makes no copy."""
        index = cls.__new__(cls)
        index._prepare(X, which, prints, metric, RECALL)
        return index

    def _prepare(self, X: Matrix, which: Array, prints: Array, metric: str, recall: float) -> None:
        check_choice("metric", metric, ("euclidean", "cosine"))
        self.recall = 1.0 if recall == 1 else check_number("recall", recall, below=1)
        first, self.point_of_row = distinct_rows([prints])
        self.frame = Frame(X, which[first], metric)
        # There is one point for each set of equal rows.
        self.points: Points = (
            LazyPoints(self.frame, X, which[first]) if self.frame.dense else self.frame.place(X, which[first])
        )
        self.measured_recall = 1.0
        self._found: tuple[Array, Array] | None = None
        self._expected = 1

    def __len__(self) -> int:
        return len(self.point_of_row)

    def hold(self) -> Matrix:
        """The points, copied into memory from now on. Until then they are read from the matrix when needed."""
        self.points = held(self.points)
        return self.points

    def _searched(self) -> Points:
        return self.points if in_file(self.points) else self.hold()

    def neighbors(self, k: int) -> tuple[Array, Array]:
        """Distances to each row's ``k`` nearest other rows, and those rows, nearest first."""
        squared, indices = self.squared_neighbors(self._check_k(k, len(self) - 1))
        return self.frame.distances(squared), indices.astype(np.intp)

    def query(self, queries: Any, k: int) -> tuple[Array, Array]:
        """Distances from each new row to its ``k`` nearest rows of the index, and those rows."""
        queries = check_matrix(queries, "queries")
        if queries.shape[1] != self.frame.width:
            raise InputError(f"The queries have {queries.shape[1]} columns but the index has {self.frame.width}.")
        squared, indices = self.squared_query(self.frame.place(queries), self._check_k(k, len(self)))
        return self.frame.distances(squared), indices.astype(np.intp)

    def expect(self, k: int) -> None:
        """Make the next search of the index's own rows wide enough for a later request of ``k``."""
        self._expected = max(self._expected, k)

    def squared_neighbors(self, k: int) -> tuple[Array, Array]:
        """``neighbors`` in the frame's units, squared. The widest search so far is reused."""
        if self._found is None or self._found[0].shape[1] < k:
            wide = min(max(k, self._expected), len(self) - 1)
            length = min(wide + 1, self.points.shape[0])
            *found, self.measured_recall = search_points(points := self._searched(), points, length, self.recall)
            squared, indices = (part[self.point_of_row] for part in self._to_rows(found[0], found[1], wide + 1))
            others = indices != np.arange(len(self))[:, None]
            others[others.all(1), -1] = False  # among many copies, a row may be missing from its own list
            self._found = squared[others].reshape(len(self), wide), indices[others].reshape(len(self), wide)
        return self._found[0][:, :k], self._found[1][:, :k]

    def squared_query(self, points: Matrix, k: int) -> tuple[Array, Array]:
        """``query`` for points that are already in the frame, in its units, squared."""
        rows = self._searched()
        return self._to_rows(*search_points(points, rows, min(k, rows.shape[0]), self.recall)[:2], k)

    def _to_rows(self, squared: Array, points: Array, length: int) -> tuple[Array, Array]:
        """Replace each point in the lists by the rows that it stands for, up to ``length`` rows."""
        rows = np.argsort(self.point_of_row, kind="stable").astype(np.int32)
        if len(rows) == self.points.shape[0]:
            return squared, rows[points]
        copies = np.bincount(self.point_of_row)
        taken = np.diff(np.minimum(copies[points].cumsum(1), length), axis=1, prepend=0).ravel()
        starts = (copies.cumsum() - copies)[points].ravel() - (taken.cumsum() - taken)
        places = np.repeat(starts, taken) + np.arange(len(points) * length)
        return np.repeat(squared.ravel(), taken).reshape(-1, length), rows[places].reshape(-1, length)

    @staticmethod
    def _check_k(k: int, most: int) -> int:
        if check_count("k", k) > most:
            raise InputError(f"k is {k}, but there are only {most} rows to choose from. Ask for fewer.")
        return int(k)

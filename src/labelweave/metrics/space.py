"""One view in principal coordinates, and the family of metrics that whiten it more or less."""

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms

from labelweave.linalg.dense import inner, principal_axes, product
from labelweave.metrics.columns import column_factors
from labelweave.neighbors.collection import Collection
from labelweave.neighbors.lazy import held, over_blocks, placed_lazily
from labelweave.runtime.arrays import Array, Matrix, Sparse
from labelweave.runtime.threads import over_ranges, serial_blas

RANK = 256
_SAMPLE = 6000
_SAMPLE_CELLS = 1_000_000  # for the sizes of dense columns
_FAR = 3.0  # rows count for the axes as at most this many times as long as nine rows in ten
_OUTSIDE = 3.0
_FILLED, _KEPT = 0.125, 0.9
_SOFT = 0.3  # near the centre, within this share of the typical radius, directions are not sharp


class Space:
    """A view's nodes on their leading principal axes, after columns in mixed units are rescaled.

    Attributes
    ----------
    coordinates : float32 array of shape (nodes, rank)
    radii : array of shape (nodes,)
        Distances from the centre, counting what the axes miss.
    variances : array of shape (rank,)
    words : matrix or None
        The nodes themselves, where they are mostly empty and the axes miss their rare columns.
    dependence : float
        About 1 if the columns are independent, as in pure noise, and more the more they correlate.
    """

    @serial_blas()
    def __init__(self, collection: Collection, view: str, rank: int = RANK) -> None:
        self.frame, points = collection.index(view).frame, collection.lazy_points(view)
        count, dense = points.shape[0], not sparse.issparse(points)
        rows = max(_SAMPLE_CELLS // points.shape[1], 256)
        self.factors = column_factors(points[:: -(-count // rows)] if dense else points)
        sample = self._scaled(points[:: -(-count // _SAMPLE)] if dense else points)
        lengths = row_norms(sample)  # from the frame's centre, which outliers do not move
        limit = _FAR * np.quantile(lengths, 0.9) or 1.0
        sample = sample * (limit / np.maximum(lengths, limit)).astype(np.float32)[:, None]
        self.mean = np.asarray(sample.mean(0, dtype=np.float64), np.float32)
        if dense:
            varying = np.flatnonzero(sample.any(0))
            axes, variances = principal_axes(np.ascontiguousarray((sample - self.mean)[:, varying]), rank)
            self.axes = np.zeros((points.shape[1], max(axes.shape[1], 1)), np.float32)
            self.axes[varying, : axes.shape[1]] = axes
        else:
            sample = sparse.csr_array(sample)
            basis = principal_axes(sample, rank)[0]
            projected = product(sample, basis) - self.mean @ basis
            variances, turn = np.linalg.eigh(inner(projected, projected) / count)
            self.axes, variances = product(basis, turn[:, ::-1].astype(np.float32)), variances[::-1]
        self.variances = variances[variances > 1e-10 * variances.max()] if variances.any() else np.ones(1)
        self.axes = np.ascontiguousarray(self.axes[:, : len(self.variances)])
        self.coordinates, self.radii = self._project(points)
        self.words = self._scaled(held(points)) if self._loses_words(sample) else None
        self.dependence = _dependence(sample, self.mean, self.variances)
        self._usual_radius = float(np.quantile(self.radii, 0.9) or self.radii.max() or 1)

    def _loses_words(self, sample: Matrix) -> bool:
        """Whether most cells are empty, as in word counts, and the axes miss much of the rest."""
        filled = sample.nnz if sparse.issparse(sample) else np.count_nonzero(sample)
        total = row_norms(sample, squared=True).mean() - self.mean @ self.mean
        return filled < _FILLED * sample.shape[0] * sample.shape[1] and self.variances.sum() < _KEPT * total

    def _scaled(self, points: Matrix) -> Matrix:
        if self.factors is None:
            return points
        return sparse.csr_array(points * self.factors) if sparse.issparse(points) else points * self.factors

    def _project(self, points: Matrix) -> tuple[Array, Array]:
        if sparse.issparse(points):
            points = self._scaled(points)
            squares = row_norms(points, squared=True) - 2 * (points @ self.mean) + self.mean @ self.mean
            return product(points, self.axes) - self.mean @ self.axes, np.sqrt(np.maximum(squares, 0))
        coordinates, radii = np.empty((len(points), self.axes.shape[1]), np.float32), np.empty(len(points))

        def fill(places: Array | slice, block: Array) -> None:
            centred = np.clip(self._scaled(block) - self.mean, -1e15, 1e15)
            coordinates[places], radii[places] = centred @ self.axes, row_norms(centred)

        over_blocks(fill, points, 2**20)
        return coordinates, radii

    @serial_blas()
    def place(self, X: Matrix) -> tuple[Array, Array]:
        """``coordinates`` and ``radii`` for new rows of the view."""
        return self._project(placed_lazily(self.frame, X, np.arange(X.shape[0])))

    def beyond(self, radii: Array, weights: Sparse) -> Array:
        """Which rows lie far outside both most nodes and their own neighbours, on which they have ``weights``."""
        usual = np.exp(weights @ np.log(np.maximum(self.radii, self._usual_radius)))
        return radii > _OUTSIDE * np.maximum(usual, self._usual_radius)


def _dependence(sample: Matrix, mean: Array, variances: Array) -> float:
    """The squared covariances between columns, over what chance gives."""
    columns = np.maximum(np.asarray((sample * sample).mean(0), np.float64) - mean.astype(np.float64) ** 2, 0)
    chance = (columns.sum() ** 2 - columns @ columns) / sample.shape[0]
    return float((variances @ variances - columns @ columns) / chance) if chance > 0 else 1.0


class Metric:
    """Part-whitened log-polar coordinates: a row's direction, and the logarithm of its length.

    Axis i is scaled by ``(variance_i + mean variance) ** -power``: 0 keeps the data's own
    metric and 0.5 whitens the leading axes. Log-polar coordinates act like the cosine in many
    dimensions, where that removes hubs, yet keep every neighbourhood intact in few.
    Calling the object maps a space's coordinates to centred points of mean squared length 1.
    """

    def __init__(self, space: Space, power: float) -> None:
        self.power = power
        self.scales = ((space.variances / space.variances.mean() + 1) ** -power).astype(np.float32)
        sample = space.coordinates[:: -(-len(space.coordinates) // _SAMPLE)]
        self.softening = _SOFT**2 * float(np.median(row_norms(sample * self.scales, squared=True))) or 1.0
        self.centre, self.size = np.zeros(len(self.scales) + 1, np.float32), 1.0
        points = self(sample)
        self.centre = points.mean(0, dtype=np.float64).astype(np.float32)
        self.size = float(np.sqrt(row_norms(points - self.centre, squared=True).mean())) or 1.0

    def __call__(self, coordinates: Array) -> Array:
        points = np.empty((len(coordinates), len(self.centre)), np.float32)

        def fill(start: int, stop: int) -> None:
            part, scaled = points[start:stop], coordinates[start:stop] * self.scales
            lengths = np.sqrt(row_norms(scaled, squared=True) + self.softening)
            np.divide(scaled, lengths[:, None], out=part[:, :-1])
            part[:, -1] = np.log(lengths / np.sqrt(self.softening))
            part -= self.centre
            part /= self.size

        over_ranges(fill, len(points), 2**19 // points.shape[1])
        return points

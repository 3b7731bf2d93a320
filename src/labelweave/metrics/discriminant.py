"""The directions that tell soft groups of points apart."""

from functools import reduce
from operator import iadd

import numpy as np
from scipy import linalg
from sklearn.utils.extmath import row_norms

from labelweave.linalg.dense import inner, product
from labelweave.runtime.arrays import Array
from labelweave.runtime.threads import over_ranges

_SHRINKAGE = 1.0  # added to the within-group covariance, in units of its mean eigenvalue


class Discriminant:
    """Shrunk linear discriminant analysis of fixed, weighted points, for any soft grouping of them."""

    def __init__(self, points: Array, weights: Array) -> None:
        self.points, self.weights = points, (weights / weights.sum()).astype(np.float32)

        def scatter(start: int, stop: int) -> Array:
            weighted = points[start:stop] * np.sqrt(self.weights[start:stop])[:, None]
            return (weighted.T @ weighted).astype(np.float64)

        self.scatter = reduce(
            iadd, over_ranges(scatter, len(points), max(2**20 // points.shape[1], 16 * points.shape[1]))
        )

    def _moments(self, shares: Array) -> tuple[Array, Array, Array]:
        """The groups' sizes and whitened means, and the Cholesky factor of their common covariance."""
        weighted = shares * self.weights[:, None]
        sizes = np.maximum(weighted.sum(0, dtype=np.float64), 1e-12)
        means = inner(self.points, weighted) / sizes
        within = self.scatter - (means * sizes) @ means.T
        floor = _SHRINKAGE * max(within.trace(), 1e-3 * self.scatter.trace(), 1e-12) / len(within)
        factor = linalg.cholesky(within + floor * np.eye(len(within)), lower=True, check_finite=False)
        return sizes, linalg.solve_triangular(factor, means, lower=True, check_finite=False), factor

    def axes(self, shares: Array) -> Array:
        """Columns that span the groups' means, whitened within groups and scaled to a mean squared length of 1."""
        sizes, means, factor = self._moments(shares)
        means -= (means @ sizes)[:, None]
        basis = linalg.qr(means[:, :-1], mode="economic", check_finite=False)[0]
        axes = linalg.solve_triangular(factor, basis, lower=True, trans="T", check_finite=False)
        return (axes / (np.sqrt(np.sum(axes * (self.scatter @ axes))) or 1)).astype(np.float32)

    def explained(self, shares: Array, axes: Array) -> float:
        """The share of the points' spread along ``axes`` that lies between the groups."""
        weighted = shares * self.weights[:, None]
        sums = inner(product(self.points, axes), weighted)
        return float(np.sum(sums**2 / np.maximum(weighted.sum(0), 1e-12)))

    def log_posterior(self, shares: Array) -> Array:
        """Each point's log probability of each Gaussian group, up to a constant for each point."""
        sizes, means, factor = self._moments(shares)
        slopes = linalg.solve_triangular(factor, means, lower=True, trans="T", check_finite=False)
        offsets = np.log(sizes) - row_norms(means.T, squared=True) / 2
        return product(self.points, slopes.astype(np.float32)) + offsets.astype(np.float32)


def widened(points: Array, axes: Array | None) -> Array:
    """Points in the learned metric: beside their discriminant coordinates, which weigh as much."""
    if axes is None:
        return points
    out = np.empty((len(points), sum(axes.shape)), np.float32)
    over_ranges(
        lambda a, b: np.concatenate([points[a:b], points[a:b] @ axes], 1, out[a:b]), len(out), 2**19 // len(axes)
    )
    return out

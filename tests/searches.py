"""Checks of neighbour searches against every pair's distance, and inputs that are hard to search."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import labelweave as lw


def check_exact(X, k, metric="euclidean", queries=None):
    distances, indices = lw.nearest_neighbors(X, k, queries=queries, metric=metric)
    dense = [A.toarray() if sparse.issparse(A) else A for A in (X if queries is None else queries, X)]
    truth = cdist(*dense, metric)
    if queries is None:
        np.fill_diagonal(truth, np.inf)
    np.testing.assert_allclose(distances, np.sort(truth)[:, :k], rtol=1e-4, atol=1e-6)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, indices, 1), rtol=1e-4, atol=1e-6)
    assert (np.diff(np.sort(indices)) > 0).all()


def recall(X, distances, queries=None):
    asked = np.arange(0, len(distances), 7)
    truth = np.sort(cdist((X if queries is None else queries)[asked], X))
    last = distances.shape[1] - (queries is not None)
    return np.mean(distances[asked] <= truth[:, [last]] * (1 + 1e-4))


def _large_inputs():
    random = np.random.default_rng(0)
    noise = random.normal(size=(6000, 100))
    yield "low rank", random.normal(size=(6000, 8)) @ random.normal(size=(8, 100)) + 0.05 * noise
    yield "no structure", noise
    yield "islands", 20 * noise[random.integers(0, 60, 6000)] + noise
    yield "islands too tight for 16 bits", noise[random.integers(0, 60, 6000)] + 1e-4 * noise
    yield "heavy tails", noise[:, :13] * np.exp(2 * random.normal(size=(6000, 1)))
    yield "ties", (noise[:, :24] > 0.5).astype(float)


LARGE_INPUTS = [pytest.param(X, id=name) for name, X in _large_inputs()]

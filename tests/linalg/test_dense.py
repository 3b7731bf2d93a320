import numpy as np
import pytest
from scipy import sparse

from labelweave.linalg.dense import principal_axes, product


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("shape", [(300, 30), (30, 300), (300, 400), (3, 300)])
@pytest.mark.parametrize("fall", [0.7, 0.2, 0])
def test_principal_axes_match_a_dense_decomposition(form, shape, fall):
    random, rank = np.random.default_rng(0), min(*shape, 25)
    rows = (random.normal(size=(shape[0], rank)) * fall ** np.arange(rank)) @ random.normal(size=(rank, shape[1]))
    rows[:, ::3] = 0
    axes, variances = principal_axes(form(rows.astype("f4")), 8)
    _, sizes, expected = np.linalg.svd(rows, full_matrices=False)
    clear = np.flatnonzero(sizes[:8] > 1e-3 * sizes[0])
    np.testing.assert_allclose(variances[clear], sizes[clear] ** 2 / len(rows), rtol=2e-2)
    np.testing.assert_allclose(abs(expected[clear] @ axes[:, clear]), np.eye(len(clear)), atol=3e-2)
    assert variances[len(clear) :].max(initial=0) < 2e-6 * variances[0]
    assert np.linalg.norm(axes, 2) < 1.01


def test_a_large_sparse_product_is_split_without_change():
    left, right = sparse.random_array((3000, 500), density=0.1, rng=0, format="csr"), np.eye(500, 80) + 1
    np.testing.assert_array_equal(product(left, right), left @ right)


@pytest.mark.parametrize("size", [100, 2000])
def test_repeated_columns_stretch_no_axis(size):
    rows = np.repeat(np.random.default_rng(0).normal(size=(size, 2)), 350, 1).astype("f4")
    axes, variances = principal_axes(rows, 256)
    assert np.linalg.norm(axes, 2) < 1.001
    assert variances[:2].sum() == pytest.approx(np.square(rows, dtype=float).sum() / size, rel=1e-4)


@pytest.mark.parametrize("size", [400, 700])
def test_one_huge_direction_hides_no_other(size):
    random = np.random.default_rng(0)
    signal = random.normal(size=(size, 1))
    rows = random.normal(size=(size, 700)) + signal * random.normal(size=700) + 2e4 * random.choice([-1, 1], (size, 1))
    axes = principal_axes(rows.astype("f4"), 256)[0]
    assert abs(np.corrcoef(rows @ axes[:, 1], signal[:, 0])[0, 1]) > 0.98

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

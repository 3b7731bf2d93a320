import numpy as np
import pytest
import twins
from hypothesis import given
from hypothesis import strategies as st
from samples import blobs
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

import labelweave as lw
from labelweave.graphs import threshold
from labelweave.graphs.weights import joined_both_ways
from labelweave.neighbors import index

X = blobs((40, 40, 40))[0]
SQUARED = twins.squared_distances(X)
BUILDERS = [
    lw.KNNGraph(),
    lw.KNNGraph(3, "adaptive"),
    lw.KNNGraph(3, 0.05),
    lw.MutualKNNGraph(),
    lw.EpsilonGraph(),
    lw.EpsilonGraph("connected"),
    lw.SpanningTreeGraph(),
    lw.KNNGraph(metric="cosine") + lw.SpanningTreeGraph("local"),
]


def assert_graph(W, expected):
    np.testing.assert_allclose(W.toarray(), expected, atol=1e-4)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("width", ["local", "adaptive", 2.0, 0.2])
def test_knn(width, normalize):
    assert_graph(lw.KNNGraph(5, width, normalize=normalize).build(X), twins.knn_graph(SQUARED, 5, width, normalize))


def test_mutual_and_union():
    near = twins.top_k(-SQUARED, 4)
    assert_graph(lw.MutualKNNGraph(4, None).build(X), near & near.T)
    assert_graph(lw.KNNGraph(4, None, normalize=False, symmetrize="union").build(X), near | near.T)


@pytest.mark.parametrize("radius", [0.1, 4.5, 7.0, 100.0])
def test_epsilon(radius):
    assert_graph(lw.EpsilonGraph(radius, 3.0).build(X), np.exp(-SQUARED / 18) * (radius**2 >= SQUARED))


def test_connect_until_connected():
    longest = minimum_spanning_tree(np.nan_to_num(SQUARED, posinf=0)).max()
    assert_graph(lw.EpsilonGraph("connected", None).build(X), longest * (1 + 1e-9) >= SQUARED)


def test_epsilon_refuses_too_many_edges(monkeypatch):
    monkeypatch.setattr(threshold, "_MOST_EDGES", 1000)
    with pytest.raises(lw.InputError, match="smaller"):
        lw.EpsilonGraph(100.0).build(X)


@given(st.integers(1, 8), st.integers(2, 50), st.integers(1, 5), st.booleans())
def test_spanning_tree_is_least(islands, size, width, rounded):
    random = np.random.default_rng(size)
    rows = np.repeat(random.normal(size=(islands, width)) * 9, size, 0) + random.normal(size=(islands * size, width))
    rows = rows.round() if rounded else rows
    lengths = np.linalg.norm(rows[:, None] - rows, axis=2)
    tree = lw.SpanningTreeGraph(None).build(rows)
    assert tree.nnz == 2 * (len(rows) - 1)
    assert connected_components(tree)[0] == 1
    least = minimum_spanning_tree(lengths + 1).sum() - (len(rows) - 1)
    assert (tree.toarray() * lengths).sum() / 2 == pytest.approx(least, rel=1e-5, abs=1e-9)


def test_label_correlation():
    scores = np.random.default_rng(0).random((60, 5))
    scores[:7] = 0.25
    assert_graph(lw.LabelCorrelationGraph(4).build(scores), twins.correlation_graph(scores, 4))


def test_with_two_classes_features_settle_the_ties():
    scores = np.random.default_rng(0).random((120, 2))
    same = scores.argmax(1)[:, None] == scores.argmax(1)
    expected = twins.sym(twins.top_k(-np.where(same, SQUARED, np.inf), 3) / 3)
    assert_graph(lw.LabelCorrelationGraph(3).build(scores, X), expected)


def test_sums_views_and_ready_graphs():
    one, two = (lw.KNNGraph().build(part).toarray() for part in (X[:, :8], X[:, 8:]))
    views = {"one": X[:, :8], "two": X[:, 8:]}
    assert_graph(lw.KNNGraph().build(views), one + two)
    weighted = lw.GraphSum([lw.KNNGraph(view="two"), lw.PrecomputedGraph(one + np.eye(120))], [2, 3])
    assert_graph(weighted.build(views), 2 * two + 3 * one)


def test_graphs_of_one_view_share_one_search(monkeypatch):
    searches, original = [], index.search_points
    monkeypatch.setattr(index, "search_points", lambda *args: searches.append(args) or original(*args))
    (lw.KNNGraph(3) + lw.KNNGraph(20, "adaptive") + lw.MutualKNNGraph()).build(X)
    assert len(searches) == 1


@pytest.mark.parametrize("builder", BUILDERS, ids=repr)
@pytest.mark.parametrize("rows", [X, X[:1], X[:2], np.repeat(X[:4], 20, 0), np.ones((30, 2))], ids=len)
def test_every_builder_gives_a_graph(builder, rows):
    W = builder.build(rows)
    assert isinstance(W, sparse.csr_array)
    assert W.shape == (len(rows), len(rows))
    assert (W != W.T).nnz == 0
    assert not W.diagonal().any()
    assert (np.isfinite(W.data) & (W.data > 0)).all()


@pytest.mark.parametrize(
    ("builder", "message"),
    [
        (lw.KNNGraph(0), "n_neighbors"),
        (lw.KNNGraph(width="wide"), "adaptive"),
        (lw.KNNGraph(width=-1), "above 0"),
        (lw.KNNGraph(view="other"), "no view"),
        (lw.PrecomputedGraph(np.ones((3, 3))), "3 nodes"),
        (lw.PrecomputedGraph(-np.ones((120, 120))), "Negative"),
        (lw.GraphSum([]), "one or more"),
    ],
)
def test_bad_settings(builder, message):
    with pytest.raises(lw.InputError, match=message):
        builder.build(X)


@pytest.mark.parametrize("distinct", [1, 2, 30])
def test_a_spanning_tree_joins_many_copies_at_no_cost(distinct):
    random = np.random.default_rng(0)
    points = random.normal(size=(distinct, 3))
    rows = np.vstack([points, points[random.integers(distinct, size=600)]])
    W = lw.SpanningTreeGraph(None).build(rows)
    edges = sparse.triu(W, format="coo")
    assert (edges.nnz, connected_components(W)[0]) == (len(rows) - 1, 1)
    least = minimum_spanning_tree(cdist(points, points)).sum()
    assert np.linalg.norm(rows[edges.row] - rows[edges.col], axis=1).sum() == pytest.approx(least)


@pytest.mark.parametrize("size", [1, 2, 5000])
def test_both_directions_are_joined_as_scipy_would(size):
    directed = sparse.random_array((size, size), density=min(4 / size, 0.7), rng=0, format="csr")
    directed.data[::5] = 0
    mixed = 0.2 * (directed + directed.T) + 0.6 * directed.multiply(directed.T).sqrt()
    for shares, expected in {
        (0, 1): directed.maximum(directed.T),
        (1, 0): directed.minimum(directed.T),
        (0.2, 0.2, 0.6): mixed,
    }.items():
        found = joined_both_ways(directed, *shares)
        assert found.has_canonical_format
        assert found.nnz == expected.count_nonzero()
        assert abs(found - expected).max() < 1e-15

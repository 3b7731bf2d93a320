"""The default clusterer."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import row_norms
from sklearn.utils.validation import check_is_fitted

from labelweave.clustering.base import BaseClusterer
from labelweave.clustering.counting import estimate_count
from labelweave.clustering.division import Nodes, discriminant_axes, divide
from labelweave.clustering.geometry import Geometry, density_graph, quick_cut, scattered
from labelweave.clustering.islands import around_strays, strays
from labelweave.clustering.spectrum import Affinity
from labelweave.graphs.base import check_builder
from labelweave.graphs.laplacian import row_normalized
from labelweave.graphs.surroundings import Surroundings
from labelweave.inputs.settings import check_count, is_auto
from labelweave.metrics.discriminant import widened
from labelweave.metrics.linking import RECALL, link, with_unit_degree
from labelweave.neighbors.collection import Collection
from labelweave.neighbors.index import NeighborIndex
from labelweave.runtime import progress
from labelweave.runtime.arrays import Array, Matrix, Sparse, entry_rows

_POINTS = "points"
_USUAL_COUNT = 10  # stands in for the number of clusters until that is known


class Clusterer(BaseClusterer):
    """Cluster rows with a metric, a similarity and, if need be, a number of clusters chosen from the data.

    docs/clustering.md explains the steps. :class:`BaseClusterer` has further results.

    Parameters
    ----------
    n_clusters : int or None
        None, or "auto", estimates it.
    graph : graph builder, "precomputed" or None
        A graph to use beside the features, such as ``PrecomputedGraph(links)``. With "precomputed",
        ``X`` is a square matrix of similarities, or a dict of them, and the clusters are its communities.
    random_state : int, generator or None
        The same number gives the same clusters, in any order of the rows.

    Attributes
    ----------
    confidence_ : array of shape (n,)
        The share of each row's edges that stay in its cluster; 0 for an outlier. It is not a probability.
    method_ : str
        What found the clusters: "components", "graph", "max_flow" or "mixture".
    weights_ : dict
        Under "views", each view's share; under "whitening", each view's power from 0 to 0.5.

    Examples
    --------
    >>> model = Clusterer(2).fit([[0], [1], [2], [3], [4], [30], [31], [32]])
    >>> model.labels_.tolist(), model.predict([[28]]).tolist()
    ([0, 0, 0, 0, 0, 1, 1, 1], [1])
    >>> [rows.tolist() for rows in model.typical_rows(1)]
    [[2], [6]]
    """

    weights_: dict[str, dict[str, float]]

    def __init__(self, n_clusters: int | str | None = None, *, graph: Any = None, random_state: Any = 0) -> None:
        self.n_clusters = n_clusters
        self.graph = graph
        self.random_state = random_state

    def _fit(self, views: dict[str, Matrix]) -> None:
        random = self._random()
        wanted = None if is_auto("n_clusters", self.n_clusters) else self.n_clusters
        index = around = None
        if self._precomputed:
            layout, node_of_row = self._lay_out(views, None)
            nodes, self.weights_ = Nodes(Affinity.of(with_unit_degree(layout.W))), {"views": {}, "whitening": {}}
            count = None if wanted is None else self._check_clusters(wanted, len(node_of_row))
        else:
            builder = None if self.graph is None else check_builder(self.graph)
            collection = Collection(views, merge=not (builder and builder.follows_rows))
            count = None if wanted is None else self._check_clusters(wanted, len(collection))
            given = with_unit_degree(builder.build(collection)) if builder else None
            nodes, index = self._measure(collection, max(count or _USUAL_COUNT, 2), given, random)
            node_of_row, around = collection.node_of_row, Surroundings([(_POINTS, index)])
            if nodes.plain is not None and not nodes.flat:
                around.far |= scattered(nodes.plain, index)

        def divide_kept(kept: Array) -> Array:
            assert count
            groups, self.method_ = divide(nodes.among(kept), count, random)
            return groups

        with progress.stage("Clustering"):
            if count is None:
                kept = np.flatnonzero(~strays(nodes.affinity.part, _USUAL_COUNT, around))
                count = estimate_count(nodes.among(kept), random)
            self.method_ = "components"
            self._conclude(*around_strays(nodes.affinity, around, count, divide_kept), node_of_row)
        self._describe(nodes, index, node_of_row)

    def _measure(
        self, collection: Collection, count: int, given: Sparse | None, random: np.random.Generator
    ) -> tuple[Nodes, NeighborIndex]:
        with progress.stage("Choosing the metric"), progress.unheard():
            geometry = self._geometry = Geometry(collection, count, random)
        powers = {view: geometry.metrics[view].power if geometry.metrics else 0.0 for view in geometry.weights}
        self.weights_ = {"views": geometry.weights, "whitening": powers}
        points = geometry.points()
        # Plain distances may be of any size, so they need a frame.
        index = NeighborIndex(points, recall=RECALL) if geometry.flat else NeighborIndex.of_nodes(points, RECALL)
        W = density_graph(index) if geometry.flat and len(index) > 1 else link(index)
        if given is not None:
            given = given * (quick_cut(W, count, random) / quick_cut(given, count, random))
        affinity = Affinity.of(W if given is None else W + given)
        return Nodes(affinity, points, geometry.plain(), geometry.flat, given), index

    def _describe(self, nodes: Nodes, index: NeighborIndex | None, node_of_row: Array) -> None:
        """Rate each node's place in its cluster, and prepare for new rows."""
        W, groups, count = nodes.affinity.A, self._groups, self.n_clusters_
        inside = sparse.csr_array((W.data * (groups[entry_rows(W)] == groups[W.indices]), W.indices, W.indptr), W.shape)
        confidence = np.minimum(inside.sum(1) / np.maximum(W.sum(1), 1e-300), 1) * ~self._aside
        if nodes.points is None:
            remoteness = -inside.sum(1)
        else:
            assert index
            members = sparse.csr_array((~self._aside, (groups, np.arange(len(groups)))), (count, len(groups)), float)
            centres = row_normalized(members).astype(np.float32) @ nodes.points
            remoteness = row_norms(nodes.points - centres[groups], squared=True)
            self._axes = None
            if self.method_ == "mixture" and not nodes.flat:  # in so much noise, plain neighbours would vote badly
                self._axes = discriminant_axes(nodes.points[~self._aside], groups[~self._aside])
                index = NeighborIndex.of_nodes(widened(nodes.points, self._axes), RECALL)
            self._surroundings = Surroundings([(_POINTS, index)])
        # Nodes on a border come last, since the centre of a curved cluster may lie in another.
        order = np.lexsort([remoteness, -np.minimum(confidence, 0.9), groups])
        self._ranked_rows = np.unique(node_of_row, return_index=True)[1][order]
        self.confidence_ = confidence[node_of_row]

    def _in_fitted_space(self, views: dict[str, Matrix]) -> Mapping[str, Matrix]:
        return {_POINTS: widened(self._geometry.points(views), self._axes)}

    def typical_rows(self, n: int = 5) -> list[Array]:
        """For each cluster, up to ``n`` different rows that are nearest its centre, the most typical first.

        In a precomputed graph they are the nodes with the most weight inside their cluster.
        """
        check_is_fitted(self, "labels_")
        starts = np.bincount(self._groups).cumsum()[:-1]
        return [rows[: check_count("n", n)] for rows in np.split(self._ranked_rows, starts)]

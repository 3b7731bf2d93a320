"""The default ranker."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from labelweave.graphs.surroundings import NEIGHBORS, Surroundings, vote_weights
from labelweave.inputs.features import check_views
from labelweave.labeling.weave.picking import choose_blend
from labelweave.labeling.weave.preparation import prepare
from labelweave.linalg.dense import product
from labelweave.metrics.blend import Blend
from labelweave.metrics.linking import RECALL, link, link_points, with_unit_degree
from labelweave.neighbors.index import NeighborIndex
from labelweave.ranking.base import BaseRanker
from labelweave.ranking.diffusion import Diffusion
from labelweave.ranking.examples import Examples, joined
from labelweave.ranking.measure import smooth_axes
from labelweave.ranking.nearest import nearest_nodes
from labelweave.runtime import progress
from labelweave.runtime.arrays import Array, Matrix, Sparse, spaced
from labelweave.runtime.errors import InputError
from labelweave.runtime.threads import serial_blas

_TRIALS = 32
_FEW = 4 * NEIGHBORS  # nodes below which a graph is too dense to learn from, and takes fewer neighbours


class Ranker(BaseRanker):
    """Find the rows that are most like some examples, by diffusion in a metric chosen from the data.

    docs/search.md explains the steps. :class:`BaseRanker` has ``search`` and ``search_like``. If the
    collection has several views, a query may have only some of them.

    Parameters
    ----------
    graph : graph builder, "precomputed" or None
        A graph to use beside the features, such as ``PrecomputedGraph(links)``. With "precomputed",
        ``X`` is a square matrix of similarities, or a dict of them.

    Attributes
    ----------
    weights_ : dict
        Under "views", each view's share; under "whitening", the power from 0 to 0.5 of each view in use.
    agreement_ : float
        A short list comes from a partial solve. This is its share of a full solve's best 100, on trial queries.

    Examples
    --------
    >>> ranker = Ranker().fit([[0], [1], [2], [3], [30], [31], [32], [33]])
    >>> ranker.search([[33]], k=2)[1].tolist()
    [[7, 6]]
    >>> sorted(ranker.search_like(like=[0, 1], unlike=[4], k=2)[1].tolist())
    [2, 3]
    """

    def __init__(self, graph: Any = None) -> None:
        self.graph = graph

    @serial_blas()
    def _fit(self, views: dict[str, Matrix], y: Any) -> Array:
        self._spaces, W, node_of_row = prepare(views, self.graph)
        size = int(node_of_row.max()) + 1
        self._plain, self._far = None, np.zeros(0, int)
        self.weights_: dict[str, dict[str, float]] = {"views": {}, "whitening": {}}
        nodes = spaced(size, 2 * _TRIALS + 1)[1::2] if size > 1 else np.zeros(1, int)
        if self._spaces:
            own = self._measure(size)
            W = own if W is None else with_unit_degree(own + W)
            # Trial queries are like new rows: they enter at a node's neighbours, not at the node.
            trials = self._weights(self._points[nodes], self._points, skipped=int(size > NEIGHBORS))
        else:
            trials = Examples.among(nodes, size, None).weights
        with progress.stage("Trying queries"):
            self._diffusion = Diffusion(W, trials)
        self.agreement_ = self._diffusion.agreement
        return node_of_row

    def _measure(self, size: int) -> Sparse:
        """Choose the nodes' points, and return their graph."""
        with progress.stage("Choosing the metric"), progress.unheard():
            blend = self._blend = choose_blend(self._spaces)
        self.weights_ = {
            "views": {view: blend.weights.get(view, 0.0) for view in self._spaces},
            "whitening": {view: metric.power for view, metric in blend.metrics.items()},
        }
        coordinates = {view: space.coordinates for view, space in self._spaces.items()}
        self._plain, points = self._side_by_side(coordinates), blend(coordinates)
        if size < _FEW:
            self._axes, self._points = np.eye(points.shape[1], dtype=np.float32), points
            return link_points(points, max(size // 3, 2))
        index = NeighborIndex.of_nodes(points, RECALL)
        self._axes = smooth_axes(points, link(index, taper=True))
        self._far = np.flatnonzero(Surroundings([("points", index)]).far)
        self._points = product(points, self._axes)
        return link_points(self._points, taper=True)

    def _side_by_side(self, coordinates: Mapping[str, Array]) -> Array:
        if len(coordinates) == 1:
            return next(iter(coordinates.values()))
        scales = {view: (w / self._spaces[view].variances.sum()) ** 0.5 for view, w in self._blend.weights.items()}
        return joined([coordinates[view] * np.float32(scale) for view, scale in scales.items()], 1)

    @staticmethod
    def _weights(queries: Array, points: Array, skipped: int = 0) -> Sparse:
        count = min(NEIGHBORS, max(len(points) // 4, 1))
        squared, nodes = nearest_nodes(queries, points, count + skipped)
        return vote_weights(squared[:, skipped:], nodes[:, skipped:], len(points))

    def _checked(self, X: Any) -> dict[str, Matrix]:
        if not (isinstance(X, Mapping) and set(map(str, X)) < set(self._spaces)):
            return super()._checked(X)
        views = check_views(X)
        for name, given in X.items():
            fitted, width = self.view_columns_[str(name)], self._spaces[str(name)].frame.width
            named = isinstance(fitted, list) and hasattr(given, "columns")
            if views[str(name)].shape[1] != width or (named and list(map(str, given.columns)) != fitted):
                raise InputError(f"View {name!r} must have the same {width} columns as in fit, in the same order.")
        return views

    def _place(self, views: dict[str, Matrix]) -> tuple[Sparse, Matrix]:
        coordinates = {view: self._spaces[view].place(rows)[0] for view, rows in views.items()}
        if not (absent := self._blend.weights.keys() - views.keys()):
            weights = self._weights(self._blend(coordinates) @ self._axes, self._points)
            return weights, self._side_by_side(coordinates)
        shares = {view: self._blend.weights.get(view, 0.0) for view in views}
        partial = Blend(
            self._spaces,
            {view: self.weights_["whitening"].get(view, 0.0) for view in views},
            shares if any(shares.values()) else dict.fromkeys(views, 1.0),
        )
        own = {view: space.coordinates for view, space in self._spaces.items()}
        weights = self._weights(partial(coordinates), partial(own))
        guessed = {view: weights.astype(np.float32) @ own[view] for view in absent}
        return weights, self._side_by_side(coordinates | guessed)

    def _spread(self, sources: Sparse, k: int, examples: int = 1) -> Array:
        """Outliers take their neighbours' scores, so they count as not reached, unless the query is among them."""
        fields = self._diffusion.best(sources, k, examples)
        if len(self._far):
            fields[np.ix_(sources[:, self._far].sum(1) == 0, self._far)] = 0
        return fields

    def _each(self, examples: Examples, part: slice, k: int) -> Array:
        return self._spread(examples.weights if len(examples) == 1 else examples.weights[part], k)

    def _together(self, examples: Examples, k: int) -> Array:
        return self._spread(examples.summed(), k, len(examples))[0]

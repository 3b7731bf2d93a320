"""The default labelling method."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from labelweave.graphs.base import GraphBuilder
from labelweave.graphs.laplacian import row_normalized
from labelweave.graphs.surroundings import Surroundings
from labelweave.inputs.labels import check_class_prior, encode_labels
from labelweave.inputs.settings import check_count
from labelweave.labeling.base import BaseLabeler
from labelweave.labeling.problem import Labels
from labelweave.labeling.weave.calibration import calibrate
from labelweave.labeling.weave.estimate import AccuracyEstimate, estimate_accuracy, label_weights
from labelweave.labeling.weave.picking import as_rows, pick, smoothed
from labelweave.labeling.weave.plan import make_plan
from labelweave.labeling.weave.preparation import prepare
from labelweave.labeling.weave.rounds import reweave, weave
from labelweave.labeling.weave.scores import class_support
from labelweave.labeling.weave.validation import outvoted
from labelweave.metrics.discriminant import widened
from labelweave.runtime.arrays import Array, Matrix, Sparse
from labelweave.runtime.errors import InputError
from labelweave.runtime.threads import serial_blas

_MOST_CHANGED = 0.25  # of the labels that the metric was learned from, before an update learns it again
_SURE = 0.8


class Influence(NamedTuple):
    """A labelled row, and its share of the heat that arrives at the row being explained."""

    row: int
    label: Any
    share: float


class Labeler(BaseLabeler):
    """Label a collection from a few examples, with nothing to tune. docs/labeler.md gives the method.

    It chooses a metric and weighs the views, spreads the labels over a neighbour graph, and twice
    rebuilds that graph in the metric that the result and a linear model suggest. The same steps,
    run with labels held out, calibrate ``confidence_``. See :class:`BaseLabeler` for the other results.

    Parameters
    ----------
    graph : graph builder or "precomputed", optional
        A graph of your own, such as ``PrecomputedGraph(links)``, that counts as much as the
        features. With "precomputed", ``X`` is a matrix of similarities and there are no features.
    class_prior : dict or sequence, optional
        Each class's share of all rows, if you know it. The result is held close to it.
    unlabeled : optional
        The marker of an unlabelled row, in place of -1.

    Attributes
    ----------
    suspects_ : array of int
        Rows whose given label the rest contradict. They keep that label. Where the other labels are
        predicted well, they are left out of the spreading.
    estimated_accuracy_ : AccuracyEstimate
    held_out_ : two arrays
        The given labels behind that estimate, and the class that each got while it was held out.
    weights_ : dict
        ``weights_["views"]`` and ``weights_["metrics"]`` each map names to shares that sum to 1.
    points_ : array of shape (n, dimensions), or None for a graph alone
        The rows in the learned metric.
    graph_ : sparse matrix of shape (n, n)
        The last graph. Copies of a row are linked to one of them, which has all the other edges.

    Examples
    --------
    >>> model = Labeler().fit([[0], [1], [2], [7], [8], [9]], ["a", None, None, None, None, "b"])
    >>> model.transduction_.tolist()
    ['a', 'a', 'a', 'b', 'b', 'b']
    >>> model.explain(1)[0].row
    0
    """

    def __init__(
        self, graph: GraphBuilder | str | None = None, *, class_prior: Any = None, unlabeled: Any = "auto"
    ) -> None:
        self.graph = graph
        self.class_prior = class_prior
        self.unlabeled = unlabeled

    def _fit(self, views: dict[str, Matrix], codes: Array) -> None:
        self._spaces, self._fixed, self._node_of_row = prepare(views, self.graph)
        self._learn(codes)

    def _learn(self, codes: Array) -> None:
        labels = Labels.on_nodes(codes, self._node_of_row, len(self.classes_))
        prior = None if self.class_prior is None else check_class_prior(self.class_prior, self.classes_)
        plan, start = make_plan(self._spaces, self._fixed, labels, prior)
        self._plan, held, self._learned_from = plan, plan.held, codes
        self._embedding: Array | None = None
        self._doubted = labels.nodes[held.places[held.contradicted]]
        trusted = self._trusted(labels)
        self._woven = woven = weave(plan.ground, trusted, start)
        scores = woven.scores(plan.ground, trusted)

        classes, sizes = labels.targets[held.places].argmax(1), np.bincount(scores.argmax(1), minlength=scores.shape[1])
        right = held.scores.argmax(1) == classes
        self._accuracy = estimate_accuracy(classes, right, held.contradicted, sizes)
        self._calibration = calibrate(held, right, label_weights(classes, sizes), scores, plan.fit)

        self._surroundings = Surroundings([("points", woven.index)]) if woven.index else None
        if self._surroundings:
            radii = {view: space.radii for view, space in self._spaces.items()}
            self._surroundings.far |= self._far_from_centre(radii, row_normalized(woven.spreader.W))
        self.weights_ = {
            "views": plan.view_weights or dict.fromkeys(self.view_columns_, 1 / len(self.view_columns_)),
            "metrics": self._metric_weights(),
        }
        self._publish(scores, labels, codes)

    def _metric_weights(self) -> dict[str, float]:
        """Shares of the last graph: the caller's own, the chosen metric, and what was learned on top of that."""
        if not self._spaces:
            return {"given graph": 1.0}
        half, linear = 0.5 if self._fixed is None else 0.25, self._woven.linear_share
        weights = {name: half * share for name, share in self._plan.power_weights.items()}
        weights |= {"label space": half * (1 - linear), "linear model": half * linear}
        return weights if self._fixed is None else weights | {"given graph": 0.5}

    def _trusted(self, labels: Labels) -> Labels:
        kept = ~(np.isin(labels.nodes, self._doubted) & self._plan.held.reliable)
        return Labels(labels.nodes[kept], labels.targets[kept], labels.size)

    def _far_from_centre(self, radii: Mapping[str, Array], weights: Sparse) -> Array:
        """Log-polar points hide how far out a row lies, so its radius is judged too."""
        assert self._plan.blend
        return np.logical_and.reduce(
            [self._spaces[view].beyond(radii[view], weights) for view in self._plan.blend.weights]
        )

    def _publish(self, scores: Array, labels: Labels, codes: Array) -> None:
        self._codes = codes
        distributions = self._calibration(scores, class_support(self._woven.first.support, scores.argmax(1)))
        self._conclude(distributions, self._woven.reached | labels.mask, labels, self._node_of_row, codes)
        clashing = labels.nodes[labels.targets.max(1) < 1]  # copies of one row with different labels
        self.suspects_ = np.flatnonzero((codes >= 0) & np.isin(self._node_of_row, np.r_[self._doubted, clashing]))

    @property
    def estimated_accuracy_(self) -> AccuracyEstimate:
        return AccuracyEstimate(*self._accuracy)

    @property
    def held_out_(self) -> tuple[Array, Array]:
        held, labels = self._plan.held, Labels.on_nodes(self._learned_from, self._node_of_row, len(self.classes_))
        return self.classes_[labels.targets[held.places].argmax(1)], self.classes_[held.scores.argmax(1)]

    @property
    def points_(self) -> Array | None:
        index = self._woven.index
        return index.points[index.point_of_row[self._node_of_row]] if index else None

    @property
    def graph_(self) -> Sparse:
        rows, nodes = self._row_of_node, self._woven.spreader.W.tocoo()
        copies = np.setdiff1d(np.arange(len(self._codes)), rows)
        originals = rows[self._node_of_row[copies]]
        ends = np.r_[rows[nodes.row], copies, originals], np.r_[rows[nodes.col], originals, copies]
        return sparse.csr_array((np.r_[nodes.data, np.ones(2 * len(copies))], ends), (len(self._codes),) * 2)

    def update(self, y: Any) -> Self:
        """Fit the same rows to new labels. ``y`` holds all labels, old and new, as in ``fit``.

        After a few changes this reuses the graphs and starts from the old solution, and
        ``estimated_accuracy_`` stays as it was. Once the changes add up to a quarter of the labels, or the
        classes differ, the metric is learned again.
        """
        check_is_fitted(self, "transduction_")
        classes, codes = encode_labels(y, len(self._node_of_row), self.unlabeled)
        if self.class_prior is not None:
            check_class_prior(self.class_prior, classes)
        changed = np.count_nonzero(codes != self._learned_from) / np.count_nonzero(self._learned_from >= 0)
        with serial_blas():
            if np.array_equal(classes, self.classes_) and changed < _MOST_CHANGED:
                self._adjust(codes)
            else:
                self.classes_ = classes
                self._learn(codes)
        return self

    def _adjust(self, codes: Array) -> None:
        labels, ground = Labels.on_nodes(codes, self._node_of_row, len(self.classes_)), self._plan.ground
        self._doubted = np.setdiff1d(self._doubted, self._node_of_row[codes != self._codes])
        if not self._trusted(labels).targets.any(0).all():
            self._doubted = self._doubted[:0]
        trusted = self._trusted(labels)
        self._woven = reweave(self._woven, ground, trusted)
        scores = self._woven.scores(ground, trusted)
        # The old fit had not seen the new labels, so for them it serves as the held-out one.
        new = np.flatnonzero((codes >= 0) & (self._codes < 0))
        surprising = new[(self.confidence_[new] > _SURE) & (self.label_distributions_[new].argmax(1) != codes[new])]
        if len(surprising):
            against = trusted.nodes[outvoted(self._woven, trusted)]
            self._doubted = np.union1d(self._doubted, np.intersect1d(self._node_of_row[surprising], against))
        self._publish(scores, labels, codes)

    def explain(self, row: int, n: int = 5) -> list[Influence]:
        """Up to ``n`` labelled rows that did most to give a fitted row its class, strongest first.

        A share is that example's part of all the heat that labels send to the row, so shares that
        sum to far less than 1 mean that other classes pull too. A labelled row explains itself.
        """
        check_is_fitted(self, "transduction_")
        if not isinstance(row, Integral) or not 0 <= int(row) < len(self._codes):
            raise InputError(f"row must be a row number from 0 to {len(self._codes) - 1}, not {row!r}.")
        label, node = self.transduction_[[row]].tolist()[0], self._node_of_row[row]
        if self._codes[row] >= 0:
            return [Influence(int(row), label, 1.0)]
        labels = self._trusted(Labels.on_nodes(self._codes, self._node_of_row, len(self.classes_)))
        source = np.zeros((labels.size, 1))
        source[node] = 1
        # The system is symmetric: what the row sends to each label is what each label sends to it.
        heat = np.maximum(self._woven.spreader.absorbing(labels).solve(source)[:, 0], 0)
        given = np.flatnonzero((self._codes >= 0) & labels.mask[self._node_of_row])
        shares = heat[self._node_of_row[given]] / (heat[self._node_of_row[given]].sum() or 1)
        shares[self.transduction_[given] != label] = 0
        return [Influence(int(given[at]), label, float(shares[at])) for at in np.argsort(-shares)[:n] if shares[at] > 0]

    def suggest(self, n: int = 10) -> Array:
        """The ``n`` rows most worth labelling next: typical rows of different uncertain regions."""
        check_is_fitted(self, "transduction_")
        if self._embedding is None:
            self._embedding = smoothed(self._plan.ground.spreader.W, self._plan.ground.points)
        labelled = np.unique(self._node_of_row[self._codes >= 0])
        need = np.where(self._outliers, 0, 1 - self.confidence_[self._row_of_node] + 1e-6)
        need[labelled] = 0
        with serial_blas():
            nodes = pick(self._embedding, need, check_count("n", n), labelled)
        return as_rows(nodes, self._node_of_row, self._codes < 0, n)

    def _place(self, views: Mapping[str, Matrix]) -> tuple[Sparse, Array]:
        if not self._plan.blend:
            return super()._place(views)
        placed = {view: self._spaces[view].place(views[view]) for view in self._plan.blend.weights}
        points = self._plan.blend({view: coordinates for view, (coordinates, _) in placed.items()})
        weights, far = super()._place({"points": widened(points, self._woven.axes)})
        return weights, far | self._far_from_centre({view: radii for view, (_, radii) in placed.items()}, weights)

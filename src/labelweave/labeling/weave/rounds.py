"""Alternate between labelling a graph and rebuilding it in the metric that the labels suggest."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from labelweave.graphs.components import reached_from
from labelweave.labeling.problem import Labels
from labelweave.labeling.weave.scores import shifted_to, soft_labels, standardized
from labelweave.labeling.weave.spreading import Heat, Spreader
from labelweave.linalg.dense import inner, product
from labelweave.metrics.discriminant import Discriminant, widened
from labelweave.metrics.linking import RECALL, link, modularity
from labelweave.neighbors.index import NeighborIndex
from labelweave.runtime import progress
from labelweave.runtime.arrays import Array, Sparse

ROUNDS = 2
LINEAR_PER_LEAK = 3.0  # the linear model's share, for each unit of modularity that the graph lacks
_MOST_LINEAR, _FADING = 0.75, 0.6
_MIXTURE_STEPS = 6
_RIDGE = 0.3
_SEPARABLE = 0.5
_LABEL_MASS = 0.2  # the given labels together weigh at least this share of all nodes
_SHARPNESS = 4.0
_FIRST_SHARE = 0.3  # of the first graph's scores in the result


@dataclass
class Ground:
    """What the rounds start from.

    Attributes
    ----------
    points : array or None
        The nodes in the chosen metric; None if there is only a graph.
    spreader : Spreader
        On the first graph.
    fixed : sparse matrix or None
        A graph of mean degree 1 that is averaged with every rebuilt one.
    """

    points: Array | None
    spreader: Spreader
    fixed: Sparse | None
    k: int
    breadths: Array
    prior: Array | None


@dataclass
class Woven:
    """The results on the first graph and on the last. ``index`` holds the points widened by ``axes``."""

    first: Heat
    last: Heat
    settled: Array
    spreader: Spreader
    reached: Array
    linear_share: float = 0.0
    axes: Array | None = None
    index: NeighborIndex | None = None

    def scores(self, ground: Ground, labels: Labels) -> Array:
        """The final scores. Nodes that no label reaches get the linear model's guess."""
        scores = shifted_to(self.settled + _FIRST_SHARE * self.first.scores, ground.prior, 4 * _SHARPNESS)
        if not self.reached.all():
            scores[~self.reached] = 0 if ground.points is None else ridge_scores(ground.points, labels)[~self.reached]
        return scores


def mixed(W: Sparse, fixed: Sparse | None) -> Sparse:
    return W if fixed is None else (W + fixed) / 2


def ridge_scores(points: Array, labels: Labels) -> Array:
    """Ridge regression on the labelled points, in which every class has the same total weight."""
    roots = np.sqrt(labels.targets @ (labels.targets.sum(0).mean() / labels.targets.sum(0)))[:, None]
    known = points[labels.nodes] * roots
    matrix = inner(known, known) + _RIDGE * np.eye(points.shape[1])
    moments = inner(known, (labels.targets - 1 / labels.targets.shape[1]) * roots)
    slopes = linalg.cho_solve(linalg.cho_factor(matrix, check_finite=False), moments, check_finite=False)
    return standardized(product(points, slopes.astype(np.float32)), labels)


def _mixture_scores(discriminant: Discriminant, scores: Array, labels: Labels) -> Array:
    """Fit one Gaussian to each class, with a common covariance, to all nodes by EM."""
    shares = soft_labels(standardized(scores, labels), labels, _SHARPNESS)
    for _ in range(_MIXTURE_STEPS):
        scores = discriminant.log_posterior(shares)
        shares = soft_labels(scores, labels, 1)
    return standardized(scores, labels)


def weave(ground: Ground, labels: Labels, start: Array | None = None) -> Woven:
    """Label every node. ``start`` is a guess at the first graph's raw heat."""
    spreader, points = ground.spreader, ground.points
    first, reached = spreader.spread(labels, ground.breadths, start), reached_from(spreader.W, labels.nodes)
    woven = Woven(first, first, spreader.settle(first.scores, labels, ground.prior), spreader, reached)
    if points is None:
        return woven
    weights = np.where(reached, 1.0, 0.0)
    weights[labels.nodes] = max(1, _LABEL_MASS * reached.sum() / len(labels.nodes))
    discriminant = Discriminant(points, weights)
    linear = _mixture_scores(discriminant, first.scores + ridge_scores(points, labels), labels)
    woven.linear_share = min(_MOST_LINEAR, LINEAR_PER_LEAK * (1 - modularity(spreader.W, first.scores.argmax(1))))
    with progress.stage("Learning the metric", ROUNDS) as advance:
        for done in range(ROUNDS):
            share = woven.linear_share * _FADING**done
            guide = (1 - share) * woven.settled + share * linear
            guide[~reached] = linear[~reached]
            shares = soft_labels(standardized(guide, labels), labels, _SHARPNESS)
            woven.axes = discriminant.axes(shares)
            # Where no hyperplanes part the classes, the axes would only distort the graph.
            woven.axes *= min(discriminant.explained(shares, woven.axes) / _SEPARABLE, 1)
            woven.index, woven.spreader = None, spreader  # frees the last round's before the next are made
            woven.index = NeighborIndex.of_nodes(widened(points, woven.axes), RECALL)
            woven.spreader = Spreader(mixed(link(woven.index, ground.k, taper=True), ground.fixed), spreader.damping)
            woven.spreader.order = spreader.order
            woven.last = woven.spreader.spread(labels, ground.breadths, woven.last.raw)
            woven.settled = woven.spreader.settle(woven.last.scores, labels, ground.prior)
            advance()
    return _mend_gaps(woven, labels)


def _mend_gaps(woven: Woven, labels: Labels) -> Woven:
    """Nodes that only one of the two graphs joins to a label take their scores from that one."""
    last = reached_from(woven.spreader.W, labels.nodes)
    woven.settled[~last] = woven.first.scores[~last]
    woven.reached |= last
    return woven


def reweave(woven: Woven, ground: Ground, labels: Labels) -> Woven:
    """The results for slightly different labels, on the same graphs and from the old solutions."""
    first = ground.spreader.spread(labels, ground.breadths, woven.first.raw)
    last = first if woven.index is None else woven.spreader.spread(labels, ground.breadths, woven.last.raw)
    start = woven.settled + 2 * (last.scores - woven.last.scores)
    settled = woven.spreader.settle(last.scores, labels, ground.prior, start)
    reached = reached_from(ground.spreader.W, labels.nodes)
    return _mend_gaps(
        Woven(first, last, settled, woven.spreader, reached, woven.linear_share, woven.axes, woven.index), labels
    )

"""Everything that is decided on a sample of the nodes before all of them are labelled."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from labelweave.graphs.components import reached_from
from labelweave.labeling.problem import Labels
from labelweave.labeling.weave.breadth import class_breadths
from labelweave.labeling.weave.choice import POWERS, try_view, weigh_views
from labelweave.labeling.weave.rounds import Ground, mixed
from labelweave.labeling.weave.spreading import DAMPING, TOLERANCE, Spreader
from labelweave.labeling.weave.validation import HeldOut, hold_out
from labelweave.linalg.sweeps import LANES
from labelweave.metrics.blend import Blend
from labelweave.metrics.linking import NEIGHBORS, RECALL, link, link_points, modularity, with_unit_degree
from labelweave.metrics.space import Space
from labelweave.neighbors.index import NeighborIndex
from labelweave.runtime.arrays import Array, Sparse, spaced
from labelweave.runtime.threads import parallel_map

_SAMPLE = 2000  # unlabelled nodes, or as many as there are labels
_DAMPING_PER_LEAK = 0.1
_LEAST_HEAT, _LEAST_DAMPING = 1e-3, 1e-7


@dataclass
class Plan:
    """The ground for all nodes, how its points were made, and what holding out labels showed."""

    ground: Ground
    blend: Blend | None
    view_weights: dict[str, float]
    power_weights: dict[str, float]
    fit: float
    held: HeldOut


def _neighbors(labels: Labels) -> int:
    """Fewer than usual where a class has few nodes."""
    return int(np.clip(labels.size // labels.targets.shape[1], 3, NEIGHBORS))


def _sample(labels: Labels, whole: bool) -> tuple[Array, Labels]:
    """All labelled nodes and evenly spaced others, with the labels renumbered."""
    free, wanted = np.flatnonzero(~labels.mask), max(_SAMPLE, len(labels.nodes))
    if not whole and len(free) > 1.25 * wanted:
        free = free[spaced(len(free), wanted)]
    nodes = np.sort(np.r_[labels.nodes, free])
    return nodes, Labels(np.searchsorted(nodes, labels.nodes), labels.targets, len(nodes))


def _reaching(W: Sparse, labels: Labels, damping: float) -> tuple[Spreader, Array | None]:
    """A spreader whose damping is lowered until heat arrives nearly everywhere, as along thin shapes it may not.

    A few classes are solved as fast as their sum. Their heat is then returned too, for ``spread`` to start from.
    """
    spreader, reached, by_class = Spreader(W, damping), reached_from(W, labels.nodes), labels.targets.shape[1] <= LANES
    sources = labels.matrix(None if by_class else np.ones((len(labels.nodes), 1))).astype(np.float32)
    while spreader.damping > _LEAST_DAMPING:
        raw = spreader.absorbing(labels).solve(sources, tol=TOLERANCE)
        heat = (raw @ np.ones(raw.shape[1], np.float32))[reached]
        if np.quantile(heat, 0.02) > _LEAST_HEAT * heat.mean():
            return spreader, raw if by_class else None
        spreader.damping /= 8
    return spreader, None


def _beside(
    fixed: Sparse | None, spaces: Mapping[str, Space], views: dict[str, float], nodes: Array, k: int
) -> Sparse | None:
    """The caller's graph, averaged with the cosine graphs of views whose rare words the axes miss."""
    graphs = [
        views[view] * link(NeighborIndex(space.words[nodes], "cosine", RECALL), k)
        for view, space in spaces.items()
        if space.words is not None and views[view]
    ]
    return mixed(with_unit_degree(sum(graphs)), fixed) if graphs else fixed


def make_plan(
    spaces: Mapping[str, Space], fixed: Sparse | None, labels: Labels, prior: Array | None
) -> tuple[Plan, Array | None]:
    """Choose the metric, the damping and the classes' breadths, and test them on held-out labels.

    Also returns a start for the first spreading, if one came up on the way.
    """
    sample, few = _sample(labels, whole=fixed is not None)  # a given graph cannot be thinned
    blend, views, powers, points, W = None, {}, {}, None, fixed
    if spaces:
        tried = parallel_map(
            lambda view: try_view(spaces[view], sample, few, _neighbors(few)), list(spaces), "Choosing a metric"
        )
        trials = dict(zip(spaces, tried, strict=True))
        views = weigh_views(trials, spaces, few)
        powers = dict(
            zip(POWERS, np.sum([views[view] * trial.shares for view, trial in trials.items()], 0).tolist(), strict=True)
        )
        blend = Blend(spaces, {view: trial.power for view, trial in trials.items()}, views)
        points = blend({view: space.coordinates for view, space in spaces.items()})
        fixed = _beside(fixed, spaces, views, sample, _neighbors(few))
        W = mixed(link_points(points[sample], _neighbors(few), taper=True), fixed)
    breadths = class_breadths(Spreader(W), few) if prior is None else prior
    fit = modularity(W, Spreader(W).spread(few, breadths).scores.argmax(1))
    damping = min(DAMPING, _DAMPING_PER_LEAK * (1.002 - fit))
    spreader, start = _reaching(W, few, damping)
    ground = Ground(None if points is None else points[sample], spreader, fixed, _neighbors(few), breadths, prior)
    held = hold_out(ground, few)
    if len(sample) < labels.size:
        assert points is not None
        k = _neighbors(labels)
        fixed = _beside(None, spaces, views, np.arange(labels.size), k)
        spreader, start = _reaching(mixed(link_points(points, k, taper=True), fixed), labels, damping)
        ground = Ground(points, spreader, fixed, k, breadths, prior)
    return Plan(ground, blend, views, powers, fit, held), start

"""All the scorers, and the weights with which their scores are summed."""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import iadd
from typing import Any

import numpy as np
from scipy import linalg, optimize

from labelweave.graphs.components import reached_from
from labelweave.metrics.blend import Blend
from labelweave.metrics.space import Metric, Space
from labelweave.neighbors.collection import Collection
from labelweave.neighbors.search import search_points
from labelweave.runtime.arrays import Array, Matrix, reciprocal
from labelweave.runtime.threads import over_ranges
from labelweave.tagging.evidence.keywords import Keywords
from labelweave.tagging.evidence.regressions import Gaussian, Linear
from labelweave.tagging.evidence.smoothing import Smoothing
from labelweave.tagging.known import Known
from labelweave.tagging.steps import run_steps, slices

POWERS = {"plain": 0.0, "whitened": 0.5}
# The kind of evidence, the metric, and a kernel's sharpness (0 for a linear model).
PLAN = (
    ("linear", "plain", 0.0),
    ("kernel", "plain", 1.0),
    ("graph", "plain", 0.0),
    ("graph", "whitened", 0.0),
    ("graph", "whitened", 1.0),
)
_PRIOR_CELLS = 1.0  # the pull towards equal weights, as a number of cells
_NEGLIGIBLE = 0.02
_SAMPLE = 1000
_OWN_WEIGHT = 0.01  # of a tagged node itself; so with hundreds of them, all count nearly alike
_CHUNK = 16_384


def stack(scores: Sequence[Array], known: Known) -> tuple[Array, Array]:
    """The non-negative weights whose sum of held-out scores fits the known cells best, and each term's share of it."""
    count, factors = len(scores), np.sqrt(known.weights)

    def products(start: int, stop: int) -> Array:
        factor = known.mask[start:stop] * factors
        lines = np.array([(part[start:stop] * factor).ravel() for part in (*scores, known.centred)], np.float64)
        return lines @ lines.T

    matrix = np.sum(over_ranges(products, len(known.nodes), 2**16 // len(factors)), axis=0)
    pull = _PRIOR_CELLS * float(known.spreads.max()) or 1.0
    root = linalg.cholesky(matrix[:-1, :-1] + pull * np.eye(count))
    weights = optimize.nnls(root, linalg.solve_triangular(root, matrix[:-1, -1] + pull / count, trans="T"))[0]
    weights = weights if weights.any() else np.ones(count)
    shares = weights * np.sqrt(matrix.diagonal()[:-1] + 1e-6 * pull)
    shares *= shares > _NEGLIGIBLE * shares.max()
    return weights * (shares > 0), shares / shares.sum()


def _regression(tagged: Array, known: Known, sharpness: float) -> Linear | Gaussian:
    return Gaussian(tagged, known, sharpness) if sharpness else Linear(tagged, known)


def _view_weights(spaces: Mapping[str, Space], known: Known) -> dict[str, float]:
    """Halfway between the views' stacking weights and how much each explains alone."""
    if len(spaces) == 1:
        return dict.fromkeys(spaces, 1.0)
    scores = run_steps(
        lambda space: Gaussian(Metric(space, 0.0)(space.coordinates[known.nodes]), known, 1.0).held_out,
        list(spaces.values()),
        len(known.nodes),
    )
    fits = np.array([np.sum(part * known.centred, axis=0) @ known.weights for part in scores], np.float64)
    sizes = np.array([np.sum(part * part * known.mask, axis=0) @ known.weights for part in scores], np.float64)
    alone = np.maximum(fits, 0) ** 2 * reciprocal(sizes)
    weights = stack(scores, known)[1] + alone * reciprocal(alone.sum(keepdims=True))
    weights *= weights > _NEGLIGIBLE * weights.max()
    return dict(zip(spaces, (weights / weights.sum()).tolist(), strict=True))


class Panel:
    """Graph, linear, kernel and keyword evidence for every tag.

    Attributes
    ----------
    view_weights, weights : dict
        The shares of the views in the distances, and of the kinds of evidence in the scores.
    far, islands : boolean arrays of shape (nodes,)
        Nodes that are far from all others, and nodes that no tagged node reaches.
    """

    def fit(self, collection: Collection, known: Known) -> Array:
        """The fused scores of all nodes, in which no known cell has seen itself."""
        self.spaces = {view: Space(collection, view) for view in sorted(collection.views)}
        self.view_weights = _view_weights(self.spaces, known)
        self.blends = {
            metric: Blend(self.spaces, dict.fromkeys(self.spaces, power), self.view_weights)
            for metric, power in POWERS.items()
        }
        coordinates = {view: space.coordinates for view, space in self.spaces.items()}
        graphs = run_steps(lambda blend: Smoothing(blend(coordinates)), list(self.blends.values()), len(collection))
        self.graphs = dict(zip(self.blends, graphs, strict=True))
        self.far = np.all([graph.surroundings.far for graph in self.graphs.values()], axis=0)
        self.islands = ~reached_from(sum(graph.surroundings.links() for graph in self.graphs.values()), known.nodes)
        columns = {view: collection.lazy_points(view) for view in self.spaces}

        def inputs(nodes: Array | slice, wanted: Sequence[tuple[str, str, float]]) -> list[Matrix]:
            return self._inputs(
                {view: part[nodes] for view, part in columns.items()},
                {view: part[nodes] for view, part in coordinates.items()},
                {name: graph.at(nodes) for name, graph in self.graphs.items() if ("graph", name) in _sources(wanted)},
                wanted,
            )

        def learn(step: tuple[str, str, float]) -> Any:
            (tagged,) = inputs(known.nodes, [step])
            return Keywords(tagged, known) if step[0] == "keywords" else _regression(tagged, known, step[2])

        plan = [*PLAN, *(("keywords", view, 0.0) for view in self.spaces)]
        scorers = run_steps(learn, plan, len(collection), "Learning the tags")
        held_out = self._keep_useful(plan, scorers, known)
        scores = np.empty((len(collection), len(known.shares)), np.float32)

        def fill(nodes: slice) -> None:
            scores[nodes] = self._sum(inputs(nodes, self.plan))

        run_steps(fill, slices(len(scores), min(_CHUNK, len(scores) // 4 + 1)), len(scores), "Scoring")
        for space in self.spaces.values():
            del space.coordinates  # new rows need only the axes
        scores[known.nodes] = np.where(known.mask, held_out, scores[known.nodes])
        return scores

    def collection_shares(self, known: Known) -> Array:
        """Each tag's share of all nodes, with a tagged node standing for those that are nearest to it.

        Examples are often picked, one or two for each tag, so their own shares can be far off.
        """
        graph, count = self.graphs["plain"], len(self.far)
        sample = graph.at(np.s_[:: -(-count // _SAMPLE)])
        nearest = search_points(sample, graph.at(known.nodes), 1)[1][:, 0]
        weights = np.bincount(nearest, minlength=len(known.nodes)) / len(sample) + _OWN_WEIGHT
        return (weights @ known.values) * reciprocal(weights @ known.mask)

    def _keep_useful(self, plan: list[tuple[str, str, float]], scorers: list[Any], known: Known) -> Array:
        """Weigh the scorers, drop those of weight 0, and return the fused held-out scores."""
        parts = [vars(scorer).pop("held_out") for scorer in scorers]
        weights, shares = (values.tolist() for values in stack(parts, known))
        kept = np.flatnonzero(weights).tolist()
        self.plan, self._terms = [plan[at] for at in kept], [(weights[at], scorers[at]) for at in kept]
        self.weights = dict.fromkeys((kind for kind, *_ in plan), 0.0)
        for (kind, *_), share in zip(plan, shares, strict=True):
            self.weights[kind] += share
        return reduce(iadd, (weights[at] * parts[at] for at in kept))

    def _inputs(
        self,
        columns: Mapping[str, Matrix],
        coordinates: Mapping[str, Array],
        smoothed: Mapping[str, Array],
        plan: Sequence[tuple[str, str, float]],
    ) -> list[Matrix]:
        """The points that each step of ``plan`` works on."""
        metrics = {name for kind, name in _sources(plan) if kind in ("linear", "kernel")}
        points = {name: self.blends[name](coordinates) for name in metrics}
        return [{"keywords": columns, "graph": smoothed}.get(kind, points)[name] for kind, name, _ in plan]

    def _sum(self, inputs: list[Matrix]) -> Array:
        terms = zip(self._terms, inputs, strict=True)
        return reduce(iadd, (weight * scorer(points) for (weight, scorer), points in terms))

    def place(self, views: Mapping[str, Matrix]) -> tuple[Array, Array, Array]:
        """The fused scores of new rows, and their ``far`` and ``islands``."""
        columns = {view: space.frame.place(views[view]) for view, space in self.spaces.items()}
        coordinates = {view: space.place(views[view])[0] for view, space in self.spaces.items()}
        placed = [graph.place(self.blends[name](coordinates), self.islands) for name, graph in self.graphs.items()]
        smoothed, far, islands = zip(*placed, strict=True)
        inputs = self._inputs(columns, coordinates, dict(zip(self.graphs, smoothed, strict=True)), self.plan)
        return self._sum(inputs), np.all(far, axis=0), np.all(islands, axis=0)


def _sources(plan: Sequence[tuple[str, str, float]]) -> set[tuple[str, str]]:
    return {(kind, name) for kind, name, _ in plan}

"""Approximate search of dense rows, widened until a sample shows the recall that was asked for.

Queries are grouped into panels of rows that lie close together. A panel starts from the nearest
panels of rows, then follows the neighbour graph, measuring each row it meets against all its
queries at once. Each round follows more links, and no pair is measured twice.
"""

import time
import warnings

import numpy as np

from labelweave.neighbors.exact import exact_lists, rerank
from labelweave.neighbors.lazy import Points
from labelweave.neighbors.lists import empty_lists, listed_rows, looked_up, unpack
from labelweave.neighbors.panels import panel_centres, panel_order
from labelweave.neighbors.recall import measure_recall, sample_queries
from labelweave.neighbors.scan import PANEL, pack, scan
from labelweave.neighbors.sketch import ORDER_WIDTH, Sketch
from labelweave.neighbors.walk import two_way_links, walk
from labelweave.runtime.arrays import Array, inverse_order
from labelweave.runtime.errors import InputWarning
from labelweave.runtime.threads import THREADS, parallel_map

_FIRST_ROWS = 384  # rows that a panel measures before there is a graph to follow
_FAR_OFF = 0.8  # after a first round with less recall, the next beam would not be enough
_MOST_LINKS = 48
_HOPELESS = 0.35  # if the rounds would meet more than this share of all pairs, measuring them all is cheaper
_LONG_WAIT = 60  # seconds
_BEAMS = (8, 12, 16, 20, 24, 32, 48, 64, 96, 128)


class _Side:
    """Queries or rows in panel order. ``rough`` ones are rounded, and cut to ``width`` axes if that is given."""

    def __init__(self, points: Points, sketch: Sketch, rough: bool, width: int | None) -> None:
        short, missed = sketch.shorten(points, width or ORDER_WIDTH)
        leading = np.ascontiguousarray(short[:, :ORDER_WIDTH])
        self.order = panel_order(leading)
        self.centres = panel_centres(leading, self.order)
        self.place = inverse_order(self.order)
        if rough:
            self.points, self.offsets = sketch.rounded(
                short if width else points, missed if width else None, self.place
            )
        else:
            self.points, self.offsets = points[self.order], np.zeros(len(points), np.float32)


class _Search:
    """The lists of all panels, and the rows that each has measured."""

    def __init__(self, queries: _Side, rows: _Side, length: int) -> None:
        self.queries, self.rows, self.length = queries, rows, length
        self.lists = empty_lists(len(queries.points), length)
        starts = min(max(_FIRST_ROWS, 2 * length) // PANEL + 1, len(rows.centres))
        nearest = listed_rows(exact_lists(queries.centres, rows.centres, starts), starts)

        def begin(panel: int) -> Array:
            members = (nearest[panel][:, None] * PANEL + np.arange(PANEL, dtype=np.int32)).ravel()
            members = members[members < len(rows.points)]
            packed, lists = self._open(panel)
            scan(packed, rows.points, rows.offsets, members, lists, length)
            return members

        self.seen = parallel_map(begin, range(len(queries.centres)))

    def _open(self, panel: int) -> tuple[Array, Array]:
        part = slice(panel * PANEL, (panel + 1) * PANEL)
        return pack(self.queries.points[part]), self.lists[part]

    def follow(self, links: Array, beam: int, title: str) -> None:
        """Follow links from the first ``beam`` entries of each list until those stop changing."""

        def extend(panel: int) -> Array:
            packed, lists = self._open(panel)
            return walk(packed, self.rows.points, self.rows.offsets, lists, self.length, beam, links, self.seen[panel])

        self.seen = parallel_map(extend, range(len(self.seen)), title)

    def exhaust(self, title: str) -> None:
        """Measure every pair that is left, and say early if that will take long."""

        def finish(panel: int) -> None:
            packed, lists = self._open(panel)
            rest = np.delete(np.arange(len(self.rows.points), dtype=np.int32), self.seen[panel])
            scan(packed, self.rows.points, self.rows.offsets, rest, lists, self.length)

        panels, start = range(len(self.seen)), time.perf_counter()
        parallel_map(finish, panels[:THREADS])
        if (seconds := (time.perf_counter() - start) * len(panels) / THREADS) > _LONG_WAIT:
            warnings.warn(
                "These rows have too little structure for a fast neighbour search, so every pair is measured. "
                f"That will take about {seconds / 60:,.0f} min.",
                InputWarning,
                stacklevel=2,
            )
        parallel_map(finish, panels[THREADS:], title)

    def is_hopeless(self, sample: Array, nearest: Array, recall: float) -> bool:
        """Whether meeting enough of the ``nearest`` rows of the queries ``sample`` would take most of the pairs.

        The share that has not been met falls about exponentially with the pairs measured.
        """
        share = np.mean([len(rows) for rows in self.seen]) / len(self.rows.points)
        pairs = zip(self.rows.place[nearest], self.queries.place[sample] // PANEL, strict=True)
        met = np.mean([(wanted[:, None] == self.seen[panel]).any(1) for wanted, panel in pairs])
        return bool(share * -np.log(1 - recall) > _HOPELESS * -np.log(1 - min(met, recall)))

    def candidates(self, places: Array | slice, count: int) -> Array:
        """The first ``count`` rows, by their original numbers, for the queries at ``places``."""
        return looked_up(self.rows.order, listed_rows(self.lists[places], count))


def approximate_lists(
    queries: Points, rows: Points, length: int, recall: float, title: str, graph: Array | None = None
) -> tuple[Array, float]:
    """Each query's ``length`` nearest rows, and the recall that was measured.

    ``graph`` holds each row's nearest rows. It is left out when the queries are the rows.
    """
    sample, shortlist = sample_queries(len(queries)), max(32, 2 * length)
    probes, depth = queries[sample], min(3 * shortlist, len(rows))
    truth, nearest = unpack(exact_lists(probes, rows, depth), depth)
    sketch = Sketch(rows)

    def recall_of(search: _Search, kept: int) -> tuple[float, float]:
        candidates = search.candidates(search.queries.place[sample], kept)
        found = unpack(rerank(probes, rows, np.arange(len(probes)), candidates, length), length)[0]
        return measure_recall(found, truth[:, :length], int(graph is None))

    # If rough rows and short lists do not reach the recall, start again with true rows and long lists.
    for rough, held in ((True, shortlist), (False, depth)):
        width = sketch.enough_width(probes, rows, nearest, length, shortlist) if rough else None
        side = _Side(rows, sketch, rough, width)
        search = _Search(side if graph is None else _Side(queries, sketch, rough, width), side, held)
        kept, best, least = held if width else length + 2, 0.0, 0.0
        beams = iter(beam for beam in _BEAMS if beam <= held)
        for beam in beams:
            degree = min(beam, _MOST_LINKS)
            near = listed_rows(search.lists, degree) if graph is None else side.place[graph[side.order, :degree]]
            search.follow(two_way_links(near), beam, title)
            measured, least = recall_of(search, kept)
            hopeless = least < recall and search.is_hopeless(sample, nearest[:, int(graph is None) : length], recall)
            if least >= recall or measured <= best or hopeless:
                break
            if not best and measured < _FAR_OFF:
                next(beams)
            best = measured
        if least < recall and (not rough or hopeless):
            search.exhaust(title)
            measured, least = recall_of(search, kept)
        if least >= recall:
            break
    return rerank(queries, rows, search.queries.order, search.candidates(slice(None), kept), length), measured

"""Rough copies of rows that are quicker to compare: fewer axes, and 16-bit integers."""

import numpy as np

from labelweave.linalg.dense import principal_axes, product
from labelweave.neighbors.lazy import Points, among, over_blocks
from labelweave.runtime.arrays import Array, spaced
from labelweave.runtime.jit import kernel
from labelweave.runtime.simd import prefetch
from labelweave.runtime.threads import serial_blas

_WIDTHS = (32, 64, 96, 128, 192, 256)
_ORDER_WIDTHS = 32, 64  # axes that are enough to group rows into panels: the first, if they hold nearly as much
_NEARLY = 0.85
_SAMPLE = 3000
_LONGEST = 16_000  # of a rounded row, so that differences fit in an int16
_PROBES, _PROBED_ROWS = 128, 50_000
_KEPT = 0.995  # share of true neighbours that must make the shortlist
# What the axes miss of a row is partly shared with its neighbours, so it counts by half.
_REMAINDER_WEIGHT = 0.5


@kernel
def _round(rows: Array, centre: Array, missed: Array, place: Array, radius: float, out: Array, offsets: Array) -> None:
    for at in range(len(rows)):
        row, squared, rounded = rows[at], 2 * missed[at], out[place[at]]
        for line in range(0, min(len(rounded), 256), 32):
            prefetch(out, place[min(at + 6, len(rows) - 1)] * out.shape[1] + line)
        for column in range(len(row)):
            squared += (row[column] - centre[column]) ** 2
        factor = np.float32(_LONGEST / max(radius, np.sqrt(squared)))  # a far row is drawn in
        for column in range(len(row)):
            rounded[column] = np.int32(np.rint((row[column] - centre[column]) * factor))
        offsets[place[at]] = missed[at] * factor * factor


class Sketch:
    """Leading principal axes of ``rows``, from a sample."""

    @serial_blas()
    def __init__(self, rows: Points, most: int = _WIDTHS[-1]) -> None:
        sample = rows[:: max(len(rows) // _SAMPLE, 1)]
        self.widths = [width for width in _WIDTHS if 2 * width <= rows.shape[1]]
        centred = sample - sample.mean(0)
        lengths = np.linalg.norm(centred, axis=1)
        sample = sample[lengths <= 10 * np.median(lengths)]  # outliers would take the axes
        self.mean = sample.mean(0)
        self.radius = 2 * float(np.linalg.norm(sample - self.mean, axis=1).max()) or 1.0
        few, many = _ORDER_WIDTHS
        self.axes, variances = principal_axes(sample - self.mean, min(max([many, *self.widths]), most), passes=1)
        self.order_width = few if variances[:few].sum() > _NEARLY * variances[:many].sum() else many

    @serial_blas()
    def shorten(self, rows: Points, width: int) -> tuple[Array, Array]:
        """Coordinates along the first axes, and an allowance for the squared length that they miss."""
        axes = np.ascontiguousarray(self.axes[:, :width])
        short, missed = np.empty((len(rows), axes.shape[1]), np.float32), np.empty(len(rows), np.float32)

        def fill(places: Array | slice, block: Array) -> None:
            centred = block - self.mean
            short[places] = part = centred @ axes
            missed[places] = np.vecdot(centred, centred) - np.vecdot(part, part)

        over_blocks(fill, rows, 2**19)
        return short, _REMAINDER_WEIGHT * np.maximum(missed, 0)

    def rounded(self, rows: Points, missed: Array | None, place: Array) -> tuple[Array, Array]:
        """Each row and its allowance as integers for ``scan``, in its ``place``. Whole rows miss nothing."""
        out, offsets = np.zeros((len(rows), (rows.shape[1] + 1) // 2 * 2), np.int16), np.empty(len(rows), np.int32)
        centre = self.mean if missed is None else np.zeros(rows.shape[1], np.float32)
        allowances = np.zeros(len(rows), np.float32) if missed is None else missed
        over_blocks(
            lambda at, block: _round(block, centre, allowances[at], place[at], self.radius, out, offsets), rows, 2**20
        )
        return out.view(np.int32), offsets

    def enough_width(self, queries: Array, rows: Points, nearest: Array, wanted: int, shortlist: int) -> int | None:
        """The fewest axes that keep the first ``wanted`` of ``nearest`` among its best ``shortlist``."""
        if not self.widths:
            return None
        probes = spaced(len(queries), min(_PROBES, _PROBED_ROWS // nearest.shape[1] + 8))
        queries, nearest = queries[probes], nearest[probes]
        needed, places = np.unique(nearest, return_inverse=True)
        short, missed = (part[places] for part in self.shorten(among(rows, needed), self.axes.shape[1]))
        gaps = short - product(queries - self.mean, self.axes)[:, None]
        for width in self.widths:
            head, tail = gaps[..., :width], short[..., width:]
            estimates = np.vecdot(head, head) + _REMAINDER_WEIGHT * np.vecdot(tail, tail) + missed
            if (estimates[:, :wanted] <= np.sort(estimates)[:, [shortlist - 1]]).mean() >= _KEPT:
                return width
        return None

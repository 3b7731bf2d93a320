"""Order rows so that each run of ``PANEL`` rows lies close together."""

import numpy as np

from labelweave.neighbors.scan import PANEL
from labelweave.runtime.arrays import Array
from labelweave.runtime.jit import kernel
from labelweave.runtime.threads import over_ranges, parallel_map

_SAMPLE = 256
_PASSES = 5
_TASKS = 8


@kernel
def _heights(rows: Array, members: Array) -> Array:
    """Each member's position along the line between the two centres of a sampled 2-means."""
    step, width = max(len(members) // _SAMPLE, 1), rows.shape[1]
    count = len(members) // step
    mean, direction = np.zeros(width, np.float32), np.zeros(width, np.float32)
    heights = np.zeros(len(members), np.float32)
    heights[0] = 1
    for at in range(count):
        row = rows[members[at * step]]
        for column in range(width):
            mean[column] += row[column] / np.float32(count)
    for turn in range(_PASSES + 1):
        for column in range(width):
            direction[column] = 0
        for at in range(count):
            row, side = rows[members[at * step]], np.float32(heights[at * step] > 0)
            for column in range(width):
                direction[column] += side * (row[column] - mean[column])
        for at in range(0, len(members), step if turn < _PASSES else 1):
            row, height = rows[members[at]], np.float32(0)
            for column in range(width):
                height += (row[column] - mean[column]) * direction[column]
            heights[at] = height
    return heights


def _halves(rows: Array, members: Array) -> list[Array]:
    """Cut at the panel boundary nearest to the 2-means boundary, but not far off centre."""
    panels = -(-len(members) // PANEL)
    if panels == 1:
        return [members]
    heights = _heights(rows, members)
    least = max(panels // 5, 1)
    cut = PANEL * min(max(round(np.count_nonzero(heights < 0) / PANEL), least), panels - least)
    members = members[heights.argpartition(cut)]
    return [members[:cut], members[cut:]]


def _split_fully(rows: Array, members: Array) -> list[Array]:
    parts = _halves(rows, members)
    return parts if len(parts) == 1 else [leaf for part in parts for leaf in _split_fully(rows, part)]


def panel_order(rows: Array) -> Array:
    """A permutation from repeated bisection, in which only the last panel can be short."""
    parts = [np.arange(len(rows), dtype=np.int32)]
    for _ in range(_TASKS.bit_length() - 1):
        parts = [half for pair in parallel_map(lambda part: _halves(rows, part), parts) for half in pair]
    return np.concatenate(parallel_map(lambda part: np.concatenate(_split_fully(rows, part)), parts))


@kernel
def _centres(rows: Array, order: Array, out: Array) -> None:
    for panel in range(len(out)):
        members = order[panel * PANEL : (panel + 1) * PANEL]
        for member in members:
            for column in range(rows.shape[1]):
                out[panel, column] += rows[member, column] / np.float32(len(members))


def panel_centres(rows: Array, order: Array) -> Array:
    """The mean of each run of ``PANEL`` rows in ``order``."""
    out = np.zeros((-(-len(rows) // PANEL), rows.shape[1]), np.float32)
    over_ranges(lambda a, b: _centres(rows, order[a * PANEL :], out[a:b]), len(out), 256)
    return out

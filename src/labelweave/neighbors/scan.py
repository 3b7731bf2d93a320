"""Distances from a panel of queries to candidate rows.

Distances are sums of squared differences. The usual ``|x|^2 + |y|^2 - 2 x.y`` cancels badly in
float32 when rows are close to each other and far from the origin.
"""

import numpy as np

from labelweave.neighbors.lists import distance_at, offer
from labelweave.runtime.arrays import Array
from labelweave.runtime.jit import kernel
from labelweave.runtime.simd import (
    HAS_512_BITS,
    add_squared_gaps,
    as_float32,
    at_most,
    load,
    prefetch,
    splat,
    store,
    trailing_zeros,
)

PANEL = 64 if HAS_512_BITS else 16  # queries side by side: six rows of them fill the registers
_TILE = 6


@kernel
def pack(queries: Array) -> Array:
    """Up to ``PANEL`` queries transposed, aligned to a cache line."""
    size = queries.shape[1] * PANEL
    room = np.zeros(size + 16, queries.dtype)
    panel = room[(64 - np.int64(room.ctypes.data) % 64) // 4 :]
    for first in range(0, queries.shape[1], 64):
        for lane in range(len(queries)):
            for column in range(first, min(first + 64, queries.shape[1])):
                panel[column * PANEL + lane] = queries[lane, column]
    return panel


@kernel
def scan(panel: Array, rows: Array, offsets: Array, candidates: Array, lists: Array, length: int) -> None:
    """Offer each candidate to the list of each query in a panel.

    Rows hold float32, or pairs of int16 viewed as int32, which is twice as fast.
    ``offsets[row]``, of the same type, is added to every squared distance to that row.
    """
    limits = np.full(PANEL, -1, np.float32)
    for lane in range(len(lists)):
        limits[lane] = distance_at(lists, lane, length)
    tile = np.empty(_TILE * PANEL, np.float32)
    last, width = len(candidates) - 1, rows.shape[1]
    for first in range(0, last + 1, _TILE):
        a, b, c = candidates[first], candidates[min(first + 1, last)], candidates[min(first + 2, last)]
        d, e = candidates[min(first + 3, last)], candidates[min(first + 4, last)]
        f = candidates[min(first + 5, last)]
        to_a, to_b, to_c = splat(offsets[a], PANEL), splat(offsets[b], PANEL), splat(offsets[c], PANEL)
        to_d, to_e, to_f = splat(offsets[d], PANEL), splat(offsets[e], PANEL), splat(offsets[f], PANEL)
        for line in range(0, width, 16):
            for ahead in range(first + _TILE, min(first + 2 * _TILE, last + 1)):
                prefetch(rows, candidates[ahead] * width + line)
            for column in range(np.uint64(line), np.uint64(min(line + 16, width))):
                lanes = load(panel, np.int64(column) * PANEL, PANEL)
                to_a = add_squared_gaps(to_a, lanes, rows[a, column])
                to_b = add_squared_gaps(to_b, lanes, rows[b, column])
                to_c = add_squared_gaps(to_c, lanes, rows[c, column])
                to_d = add_squared_gaps(to_d, lanes, rows[d, column])
                to_e = add_squared_gaps(to_e, lanes, rows[e, column])
                to_f = add_squared_gaps(to_f, lanes, rows[f, column])
        for place, squared in enumerate((to_a, to_b, to_c, to_d, to_e, to_f)):
            store(tile, place * PANEL, as_float32(squared))
        for place in range(min(_TILE, last + 1 - first)):
            closer = at_most(load(tile, place * PANEL, PANEL), load(limits, 0, PANEL))
            while closer:
                lane = int(np.int64(trailing_zeros(closer)))
                closer &= closer - np.uint64(1)
                offer(lists, lane, tile[place * PANEL + lane], candidates[first + place])
                limits[lane] = distance_at(lists, lane, length)

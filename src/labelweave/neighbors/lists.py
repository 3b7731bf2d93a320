"""Sorted lists of each query's best candidates.

An entry packs a squared distance (float32 bits, which sort as integers) above a row number, so
one integer comparison orders by distance and breaks ties by row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from labelweave.runtime.arrays import Array, spans
from labelweave.runtime.jit import kernel
from labelweave.runtime.simd import clamp, load, store
from labelweave.runtime.threads import over_ranges

_STEP = 8
EMPTY = 0x7F800000_FFFFFFFF  # infinitely far, row -1


def empty_lists(count: int, length: int) -> Array:
    """Lists with room for ``length`` entries, in columns 1 onwards. Column 0 is a floor."""
    first = np.full(1 + -(-length // _STEP) * _STEP, EMPTY, np.int64)
    first[0] = 0
    return _by_blocks(lambda part, out: np.copyto(out, part), np.broadcast_to(first, (count, len(first))), np.int64)


def _by_blocks(fill: Callable[[Array, Array], Any], source: Array, kind: type) -> Array:
    out: Array = np.empty(source.shape, kind)
    over_ranges(lambda start, stop: fill(source[start:stop], out[start:stop]), len(out), 2**17 // out.shape[1])
    return out


def listed_rows(lists: Array, length: int) -> Array:
    """The rows of each list's first ``length`` entries."""
    return _by_blocks(lambda part, out: np.copyto(out, part, "unsafe"), lists[:, 1 : length + 1], np.int32)


def looked_up(table: Array, rows: Array) -> Array:
    """``table[rows]`` for int32 lists of rows, on all cores."""
    return _by_blocks(lambda part, out: table.take(part, out=out, mode="wrap"), rows, np.int32)


def unpack(lists: Array, length: int) -> tuple[Array, Array]:
    """The squared distances and rows of each list's first ``length`` entries."""
    bits = _by_blocks(lambda part, out: np.copyto(out, part >> 32, "unsafe"), lists[:, 1 : length + 1], np.int32)
    return bits.view(np.float32), listed_rows(lists, length)


def with_copies(squared: Array, points: Array, rows: Array, copies: Array, length: int) -> tuple[Array, Array]:
    """Replace each listed point by its ``copies``, which follow each other in ``rows``, up to ``length`` in a list."""
    taken = np.diff(np.minimum(copies[points].cumsum(1), length), axis=1, prepend=0).ravel()
    listed = rows[spans((copies.cumsum() - copies)[points].ravel(), taken)]
    return np.repeat(squared.ravel(), taken).reshape(len(points), -1), listed.reshape(len(points), -1)


def renumbered(lists: Array, rows: Array) -> Array:
    """Lists of places in ``rows``, which is sorted, as lists of those rows."""
    entries = lists[:, 1:]
    real = entries != EMPTY
    entries[real] += (rows - np.arange(len(rows)))[entries[real].astype(np.int32)]
    return lists


@kernel
def offer(lists: Array, query: int, squared: float, row: int) -> None:
    """Put a row in its place in a list, without a branch. The last entry drops off."""
    entry = (np.int64(np.float32(squared).view(np.int32)) << 32) | row
    first = query * lists.shape[1] + 1
    for at in range(first + lists.shape[1] - 1 - _STEP, first - 1, -_STEP):
        store(lists, at, clamp(entry, load(lists, at - 1, _STEP), load(lists, at, _STEP)))


@kernel
def distance_at(lists: Array, query: int, rank: int) -> np.float32:
    """The squared distance of a list's entry at ``rank``, counted from 1."""
    return np.int32(lists[query, rank] >> 32).view(np.float32)

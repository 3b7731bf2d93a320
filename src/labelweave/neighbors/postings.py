"""Search sparse rows through the lists of rows that use each column.

Only rows that share a column with the query, and the shortest rows, can be nearest. Columns that
nearly every row uses make that quadratic, so on large inputs each list is cut to its heaviest
entries, as far as a sample shows that the recall allows.
"""

import numpy as np

from labelweave.neighbors.lists import distance_at, empty_lists, listed_rows, offer, unpack
from labelweave.neighbors.recall import measure_recall, sample_queries
from labelweave.runtime.arrays import Array, Sparse, csr_parts, entry_rows
from labelweave.runtime.jit import kernel
from labelweave.runtime.threads import over_ranges

_CHEAP = 3e8  # visits to list entries that an exact search may take
Parts = tuple[Array, Array, Array]


@kernel
def _shortlist(queries: Parts, postings: Parts, cut: int, lengths: Array, shortest: Array, lists: Array) -> None:
    (starts, columns, values), (first, holders, weights) = queries, postings
    dots, met = np.zeros(len(lengths)), np.zeros(len(lengths), np.bool_)
    touched, size = np.empty(len(lengths) + 1, np.int32), lists.shape[1] - 1
    for query in range(len(lists)):
        count, own = 0, 0.0
        for at in range(starts[query], starts[query + 1]):
            value, begin = np.float64(values[at]), first[columns[at]]
            own += value * value
            for entry in range(begin, min(first[columns[at] + 1], begin + cut)):
                row = touched[count] = holders[entry]
                count += not met[row]
                met[row] = True
                dots[row] += value * weights[entry]
        for row in shortest:
            touched[count] = row
            count += not met[row]
        limit = np.float32(np.inf)
        for row in touched[:count]:
            squared = np.float32(max(own + lengths[row] - 2 * dots[row], 0.0))
            dots[row], met[row] = 0.0, False
            if squared <= limit:
                offer(lists, query, squared, row)
                limit = distance_at(lists, query, size)


@kernel
def _measure(queries: Parts, rows: Parts, width: int, candidates: Array, lists: Array) -> None:
    (starts, columns, values), (row_starts, row_columns, row_values) = queries, rows
    spread = np.zeros(width)
    for query in range(len(lists)):
        own = 0.0
        for at in range(starts[query], starts[query + 1]):
            spread[columns[at]] = values[at]
            own += spread[columns[at]] ** 2
        for row in candidates[query]:
            if row >= 0:
                gaps, shared, common = 0.0, 0.0, 0
                for at in range(row_starts[row], row_starts[row + 1]):
                    value = spread[row_columns[at]]
                    gaps += (value - row_values[at]) ** 2
                    shared += value * value
                    common += value != 0
                apart = common < starts[query + 1] - starts[query]
                offer(lists, query, np.float32(gaps + apart * max(own - shared, 0.0)), row)
        for at in range(starts[query], starts[query + 1]):
            spread[columns[at]] = 0.0


def sparse_lists(queries: Sparse, rows: Sparse, length: int, recall: float, title: str) -> tuple[Array, float]:
    """Each query's ``length`` nearest rows, and the recall that was measured."""
    by_column, row_parts = rows.T.tocsr(), csr_parts(rows)
    sizes = np.diff(by_column.indptr)[queries.indices]
    postings, everything = csr_parts(by_column), rows.shape[0]
    lengths = rows.astype(np.float64).power(2).sum(1)
    shortest = np.argsort(lengths, kind="stable")[:length].astype(np.int32)

    def search(asked: Sparse, cut: int, title: str = "") -> Array:
        lists, (starts, *entries) = empty_lists(asked.shape[0], length), csr_parts(asked)

        def run(start: int, stop: int) -> None:
            part = (starts[start : stop + 1], *entries)
            rough = empty_lists(stop - start, length if cut == everything else 6 * length)
            _shortlist(part, postings, cut, lengths, shortest, rough)
            _measure(part, row_parts, rows.shape[1], listed_rows(rough, rough.shape[1]), lists[start:stop])

        over_ranges(run, len(lists), 128, title)
        return lists

    if recall < 1 and sizes.sum() > _CHEAP:
        heaviest_first = np.lexsort([-np.abs(by_column.data), entry_rows(by_column)])
        postings = (postings[0], postings[1][heaviest_first], postings[2][heaviest_first])
        probes, cut = queries[sample_queries(queries.shape[0], recall)], 256
        truth = unpack(search(probes, everything), length)[0]
        while np.minimum(sizes, cut).sum() < sizes.sum() / 2:
            measured, least = measure_recall(unpack(search(probes, cut), length)[0], truth, int(queries is rows))
            if least >= recall:
                return search(queries, cut, title), measured
            cut *= 2
    return search(queries, everything, title), 1.0

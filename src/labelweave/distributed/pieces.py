"""Shards, a Dask array or a matrix as pieces that workers load for themselves."""

from os import PathLike
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from labelweave.distributed import cells
from labelweave.distributed.regions import Regions
from labelweave.inputs.distinct import fingerprints
from labelweave.inputs.features import check_matrix
from labelweave.io.shards import Shards, Span, check_finite
from labelweave.neighbors.frame import Frame
from labelweave.remote.workers import Workers, default_client
from labelweave.runtime.arrays import Array, Matrix
from labelweave.runtime.errors import InputError

Rows: TypeAlias = Any  # Shards, a Dask array or a checked matrix; each has a shape
Place: TypeAlias = tuple[str, int]  # the name of the whole, and the number in it of a piece's first row


class Piece(NamedTuple):
    """Consecutive rows. ``source`` is a span of a file, or the future of a matrix."""

    source: Any
    place: Place
    count: int  # type: ignore[assignment]

    def own(self, rows: Array) -> Array:
        """Those of the whole's rows that lie here, numbered from the first."""
        rows = rows - self.place[1]
        return rows[(rows >= 0) & (rows < self.count)]


def is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def names_files(X: Any) -> bool:
    paths = X if isinstance(X, list | tuple) else [X]
    return bool(paths) and all(isinstance(path, str | PathLike) for path in paths)


def is_spread(X: Any) -> bool:
    """Whether the rows are somewhere else than in this process."""
    return isinstance(X, Shards) or is_dask(X) or names_files(X)


def client_for(client: Any, *inputs: Any) -> Any:
    """The client that was given, or for a Dask array the default one, if there is one."""
    return default_client() if client is None and any(map(is_dask, inputs)) else client


def open_rows(X: Any, name: str = "X") -> Rows:
    """Check what can be checked without loading rows that are elsewhere."""
    if not is_spread(X):
        return check_matrix(X, name)
    if not is_dask(X):
        X = X if isinstance(X, Shards) else Shards.warning_of_omissions(X)
        X.check_has_numbers()
    elif not hasattr(X, "chunks"):
        raise InputError(f"{name} is a Dask collection, but not an array. Give its Parquet files, or to_dask_array().")
    elif X.ndim != 2 or X.dtype.kind not in "biuf" or 0 in X.shape:
        raise InputError(f"{name} must be a table of numbers with one row per item, not {X.dtype} {X.shape}.")
    elif np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    if X.shape[0] >= 2**31:
        raise InputError(f"{name} has {X.shape[0]:,} rows, and the limit is {2**31 - 1:,}.")
    return X


def load_whole(X: Any, name: str = "X") -> Any:
    """The rows in this process, for work without a client."""
    if not is_spread(X):
        return X
    X = open_rows(X, name)
    return X.compute() if is_dask(X) else X.matrix()


def pieces_of(X: Rows, most: int, workers: Workers, name: str = "X") -> list[Piece]:
    """Pieces of 1 to ``most`` rows, in order."""
    if isinstance(X, Shards):
        workers.check_sees(X.files[0])
        sources: list[Any] = X.spans(most)
        counts = [span.stop - span.start for span in sources]
    elif is_dask(X):
        counts = [min(most, size - start) for size in X.chunks[0] for start in range(0, size, most)]
        sources = workers.blocks(X.rechunk((tuple(counts), -1)))
    else:
        starts = range(0, X.shape[0], most)
        sources = [workers.hold(X[start : start + most], home) for home, start in enumerate(starts)]
        counts = [min(most, X.shape[0] - start) for start in starts]
    firsts = np.cumsum([0, *counts[:-1]]).tolist()
    return [Piece(source, (name, first), count) for source, first, count in zip(sources, firsts, counts, strict=True)]


def _load(source: Any, place: Place) -> Matrix:
    if isinstance(source, Span):
        return check_matrix(source.matrix())
    if not sparse.issparse(source):
        source = np.ma.filled(source.astype(float), np.nan) if np.ma.isMaskedArray(source) else source
        check_finite(source, *place)
    return check_matrix(source, place[0])


def sampled(source: Any, place: Place, chosen: Array, probes: Array) -> tuple[Matrix, Matrix]:
    """Check a piece. Returns its rows ``chosen`` and two that differ, if any do; and its rows ``probes``."""
    X = _load(source, place)
    digests = fingerprints(X)["digest"]
    # Among many copies, a random sample may hold one point only, which shows nothing of the scale.
    if len(np.unique(digests[chosen])) < 2:
        chosen = np.union1d(chosen, [0, (digests != digests[0]).argmax()])
    return X[chosen], X[probes]


def split_piece(source: Any, place: Place, frame: Frame, regions: Regions) -> dict[int, cells.Cell]:
    """A piece's rows by region."""
    return cells.split(_load(source, place), place[1], frame, regions)

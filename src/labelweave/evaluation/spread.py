"""A comparison over rows that stay on the workers: methods get the graphs of a distributed search."""

from typing import Any

from labelweave.distributed.graphs import build_each
from labelweave.distributed.pieces import open_rows
from labelweave.graphs.base import check_builder, total
from labelweave.inputs.labels import encode_labels
from labelweave.labeling.fusion.base import graph_pair
from labelweave.remote.workers import Workers
from labelweave.runtime.errors import InputError


def as_graphs(workers: Workers, X: Any, y: Any, task: str, options: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The graphs that stand for ``X``, and the task's options for them."""
    advice = "With shards or a Dask array, methods get only the graphs. Compare on a part that fits one machine."
    if task == "tag":
        raise InputError(f"Tags are learned from features. {advice}")
    if options.get("held_out"):
        raise InputError(f"Rows that are held out must be kept from the search. {advice}")
    graph = options.get("graph", "shared")
    if isinstance(graph, str) and graph != "shared":
        raise InputError(f"graph cannot be {graph!r}. {advice}")
    X = open_rows(X)
    encode_labels(y, X.shape[0], options.get("unlabeled", "auto"))  # so that a fault shows before the search
    graphs = build_each(workers, X, graph_pair() if isinstance(graph, str) else check_builder(graph))
    ready = {f"graph {number}": W for number, W in enumerate(graphs, 1)} if task == "label" else total(graphs)
    return ready, options | {"graph": "precomputed"}

"""The one reader: files and folders of any kind to ids, features and labels."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from labelweave.features.recipe import Recipe
from labelweave.inputs.features import ONLY_VIEW
from labelweave.io.cells import as_texts, fold, name_key
from labelweave.io.formats import read_source
from labelweave.io.labels import read_labels, tidy_labels
from labelweave.io.matching import match_sources
from labelweave.io.options import ReadOptions
from labelweave.io.shards import Shards
from labelweave.io.source import Source, pick
from labelweave.io.views import empty_rows, make_views
from labelweave.runtime.arrays import Array, Sparse
from labelweave.runtime.errors import InputError, first_few
from labelweave.runtime.progress import stage


@dataclass(repr=False)
class Data:
    """A collection, ready for an estimator: ``Estimator(**data.graph_setting).fit(data.X, data.labels)``.

    Attributes
    ----------
    ids : list of str
    features : matrix, dict of matrices by view, or None if there is only a graph
    graph : csr_array or None
        The user's own graph, from an edge list.
    columns : dict of lists of str
        Column names by view, where they have names. A lone matrix is the view "features".
    labels : list of str or None
        From the label file, or else from the data; "" where a row has none.
    tags : array of shape (n, tags) or None
        1, 0, or -1 for not known.
    tag_names : list of str or None
    images, texts, table : list of paths, list of str, data frame; each may be None
        The items themselves, row by row, for showing to a person.
    empty : boolean array of shape (n,)
        Rows with nothing to go on: no filled cell and no known word.
    notes : list of str
        What was decided, filled or skipped, as sentences.
    recipe : Recipe
        Makes the same features of new data. Pass it to ``save``, and later to ``read_data``.
    """

    ids: list[str]
    features: Any
    graph: Sparse | None
    columns: dict[str, list[str]]
    labels: list[str] | None
    tags: Array | None
    tag_names: list[str] | None
    images: list[Path] | None
    texts: list[str] | None
    table: Any
    empty: Array
    notes: list[str]
    recipe: Recipe

    @property
    def X(self) -> Any:
        """What to fit on: the features, or the graph if there are none."""
        return self.graph if self.features is None else self.features

    @property
    def views(self) -> dict[str, Any]:
        """The features by view, even if there is just one."""
        if self.features is None:
            return {}
        return self.features if isinstance(self.features, dict) else {ONLY_VIEW: self.features}

    @property
    def graph_setting(self) -> dict[str, Any]:
        """The ``graph=`` argument that makes an estimator use the user's graph; empty without one."""
        from labelweave.graphs.precomputed import PrecomputedGraph

        if self.graph is None:
            return {}
        return {"graph": "precomputed" if self.features is None else PrecomputedGraph(self.graph)}

    def __repr__(self) -> str:
        shapes = [f"{name}: {view.shape[1]:,} columns" for name, view in self.views.items()]
        edges = [] if self.graph is None else [f"{self.graph.nnz // 2:,} edges"]
        return f"Data({', '.join([f'{len(self.ids):,} rows', *shapes, *edges])})"


def read_data(
    *paths: str | PathLike[str],
    labels: str | PathLike[str] | None = None,
    options: ReadOptions | None = None,
    recipe: Recipe | None = None,
    **settings: Any,
) -> Data:
    """Read a collection from tables, arrays, edge lists, or folders of images, texts or shards.

    Parameters
    ----------
    *paths
        Several paths are several views of the same items, matched by id.
    labels
        A table with the columns id and label.
    options, **settings
        How to read: a ``ReadOptions``, or its fields by name, such as ``label_column="topic"``.
    recipe
        From an earlier call or a saved model. The features are then made exactly as they were there.
    """
    if not paths:
        raise InputError("Give at least one file or folder of data.")
    options = replace(options or ReadOptions(), **settings)
    if recipe and len(paths) != len(recipe.parts):
        raise InputError(f"The model takes {len(recipe.parts)} inputs with features, but {len(paths)} are given.")
    options = replace(options, id_column=options.id_column or (recipe.id_column if recipe else None))
    sources = []
    for position, path in enumerate(map(Path, paths)):
        with stage(f"Reading {path.name}"):
            sources.append(read_source(path, options, (recipe.parts[position].roles or None) if recipe else None))
    if recipe is None:
        check_names_exist(sources, options, labels is not None)
    return _collect(sources, labels, options, recipe)


def read_keys(shards: Shards, labels: str | PathLike[str] | None = None) -> Data:
    """The ids and labels of shards. The features stay where they are: ``Data.features`` is ``shards``."""
    shards.check_has_numbers()
    source, options = shards.keys(), shards.options
    check_names_exist([shards.head or source], options, labels is not None)
    source.graph = sparse.csr_array((len(source.ids),) * 2)  # stands in for the features
    data = replace(_collect([source], labels, options, None), features=shards, graph=None, table=None)
    if labels and shards.head:
        _drop_copies_of_labels(shards.head, (data.labels or [])[: len(shards.head.ids)], options)
        shards.follow_head()
        data.notes += [note for note in shards.notes if note not in data.notes]
    return data


def _collect(
    sources: list[Source], labels: str | PathLike[str] | None, options: ReadOptions, recipe: Recipe | None
) -> Data:
    sources = match_sources(sources)
    remarks: list[str] = []
    given = _labels(sources, labels, options, remarks) if recipe is None or labels else None
    views, columns, recipe, kept = make_views(sources, options, recipe)
    if len(kept) < len(sources[0].ids):
        sources, given = [source.take(kept) for source in sources], pick(given, kept)
    graphs = [source.graph for source in sources if source.graph is not None]
    if not views and not graphs:
        notes = " ".join(note for source in sources for note in source.notes)
        raise InputError(f"{sources[0].path} has no columns to learn from. {notes} Name one with --text-column.")

    def first(name: str) -> Any:
        return next((value for source in sources if (value := getattr(source, name)) is not None), None)

    return Data(
        ids=sources[0].ids,
        features=views[ONLY_VIEW] if set(views) == {ONLY_VIEW} else views or None,
        graph=sum(graphs[1:], graphs[0]) if graphs else None,
        columns=columns,
        labels=given,
        tags=first("tags"),
        tag_names=first("tag_names"),
        images=first("images"),
        texts=first("all_text"),
        table=None if (table := first("table")) is None else table.reset_index(drop=True),
        empty=empty_rows(sources, views),
        notes=[note for source in sources for note in source.notes] + remarks,
        recipe=recipe,
    )


def check_names_exist(sources: list[Source], options: ReadOptions, has_label_file: bool) -> None:
    """A misspelt column must not be passed over, or it would become a feature."""
    present = [name for source in sources if source.table is not None for name in source.table.columns]
    keys = set(map(name_key, [*present, *(name for source in sources for name in source.matrices)]))
    wanted = [*options.text_column, *options.category_column]
    if all(source.table is not None for source in sources):
        wanted += options.ignore_column
        wanted += [options.id_column] if options.id_column and options.id_column != "none" else []
    if options.label_column and not has_label_file and not any(source.labels for source in sources):
        wanted.append(options.label_column)
    if absent := [name for name in wanted if name_key(name) not in keys]:
        listed = f" Its columns are {first_few(map(repr, present), len(present), 12)}." if present else ""
        raise InputError(f"{sources[0].path} has no column {absent[0]!r}.{listed}")


def _labels(
    sources: list[Source], file: str | PathLike[str] | None, options: ReadOptions, notes: list[str]
) -> list[str] | None:
    """A label file adds to a part-filled column, but replaces full columns, arrays and folder names."""
    own = next((source for source in sources if source.labels and any(source.labels)), None)
    remarks: list[str] = []
    found = tidy_labels(own.labels or [], options.unlabeled, remarks) if own else None
    if file is None:
        notes += [f"Labels are from {own.label_origin}.", *remarks] if own else []
        return found
    given = read_labels(file, sources[0].ids, options, [name for source in sources for name in source.skipped])
    named = options.label_column
    if named and not any(source.labels for source in sources) and name_key(named) != name_key(given.column):
        raise InputError(f"Neither {sources[0].path} nor {file} has a column {named!r}.")
    notes += given.notes
    for source in sources:
        _drop_copies_of_labels(source, given.labels, options)
    if own and found and own.table is not None and "" in found:
        notes += [f"Added the labels in {own.label_origin}.", *remarks]
        both = [new or old for new, old in zip(given.labels, found, strict=True)]
        return tidy_labels(both, options.unlabeled or "", notes)
    if own:
        notes.append(f"Used only {Path(file).name} for labels, not {own.label_origin}.")
    return given.labels


def _drop_copies_of_labels(source: Source, labels: list[str], options: ReadOptions) -> None:
    """A column that repeats the label file is the label under another name."""
    rows = np.flatnonzero([label != "" for label in labels])[:500]
    if not source.roles or not len(rows):
        return
    truth, sample = np.array([fold(labels[row]) for row in rows]), source.table.iloc[rows]
    numeric = all(label.lstrip("-+").isdigit() for label in truth)
    unlikely_by_chance = len(rows) * np.log2(len(set(truth))) >= 16
    insisted = set(map(name_key, (*options.text_column, *options.category_column)))
    for name, role in list(source.roles.items()):
        if name_key(name) in insisted or (role == "number" and not (numeric and unlikely_by_chance)):
            continue
        cells = sample[name].to_numpy()
        same = cells == truth.astype(float) if role == "number" else np.array(list(map(fold, as_texts(cells)))) == truth
        if same.mean() >= (1 if role == "number" else 0.8):
            del source.roles[name]
            source.notes.append(f"Left out column {name!r}, which holds the labels.")

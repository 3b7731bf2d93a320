"""The search and the labeller on a GPU, beside plain torch and the CPU. Without a GPU there are no results."""

import numpy as np

import labelweave as lw
from benchmarks.datasets import reveal
from benchmarks.speed.scale import SIZES, enlarged, recall_on
from benchmarks.timing import Result, timed


def brute_force(X, device):
    import torch

    rows = torch.tensor(X, device=device)
    parts = rows.split(max(2**28 // len(rows), 1))
    return torch.cat([torch.cdist(part, rows).topk(11, largest=False).indices for part in parts]).cpu().numpy()


def measure(X, truth, device, card):
    recall, size, y = recall_on(X), f"{len(X):,} x {X.shape[1]} on {card}", reveal(truth, 5)
    seconds, (_, ours) = timed(lambda: lw.nearest_neighbors(X, device=device), 2)
    theirs, found = timed(lambda: brute_force(X, device), 2)
    notes = f"recall {recall(ours):.3f} against {recall(found):.3f}"
    yield Result(f"10-NN graph, {size}", seconds, "torch, every pair", theirs, notes)
    yield Result(f"10-NN graph, {size}", seconds, "the CPU", timed(lambda: lw.nearest_neighbors(X), 2)[0])
    theirs, expected = timed(lambda: lw.Labeler().fit(X, y).transduction_, 2)
    with lw.on_device(device):
        seconds, labels = timed(lambda: lw.Labeler().fit(X, y).transduction_, 2)
    notes = f"accuracy {np.mean(labels == truth):.1%} against {np.mean(expected == truth):.1%}"
    yield Result(f"`Labeler`, {size}", seconds, "the CPU", theirs, notes)


def run(data):
    import torch

    for count in SIZES if torch.cuda.is_available() else ():
        path, truth = enlarged(data, count)
        yield from measure(np.load(path), truth, "cuda", torch.cuda.get_device_name())

"""Measure an approximate search against the exact answer for a sample of its queries."""

import numpy as np

from labelweave.runtime.arrays import Array

_SAMPLE = 384
_STANDARD_ERRORS = 3
_MISSES = 7.5  # whole lists' worth that the recall allows in the sample; ``measure_recall`` holds 2 back


def sample_size(recall: float) -> int:
    """Enough queries to show a recall some way above the one that is asked for."""
    return max(_SAMPLE, round(_MISSES / (1 - recall))) if recall < 1 else 0


def sample_queries(count: int, recall: float) -> Array:
    """Which of ``count`` queries are searched exactly."""
    return np.sort(np.random.default_rng(0).choice(count, min(count, sample_size(recall)), replace=False))


def measure_recall(found: Array, truth: Array, skip: int) -> tuple[float, float]:
    """The share of true neighbours found, and a lower bound on it for all queries.

    Both arguments hold sorted squared distances, so any of several tied rows counts. The first
    ``skip`` columns are the queries themselves.
    """
    shares = (found[:, skip:] <= truth[:, -1:] * (1 + 1e-5)).mean(1)
    # Misses gather in a few hard queries, so a sample that met none of them is given one.
    padded = np.r_[shares, 0.5]
    return float(shares.mean()), float(padded.mean() - _STANDARD_ERRORS * padded.std() / np.sqrt(len(padded)))

"""Spread labels over one graph, then let the boundaries settle."""

from dataclasses import dataclass

import numpy as np

from labelweave.labeling.problem import Labels
from labelweave.labeling.weave.scores import shifted_to, soft_labels, standardized
from labelweave.linalg.solver import BlockSolver
from labelweave.runtime.arrays import Array, Sparse, reciprocal

DAMPING = 0.01
SETTLING_STEPS = 4
MASS_POWER = 0.5
TOLERANCE = 1e-3
_FAINT = 0.3  # a node's total heat is raised to this share of the median, so that far nodes still count
_SHARPNESS = 6.0
_SIZE_PENALTY = 0.5  # 1 is the penalty of modularity; 0 lets one class swallow the rest
_STILL = 0.02
_ANCHOR, _PER_LABEL = 0.15, 10.0
_REACH, _PER_CLASS = 0.08, 10.0


@dataclass
class Heat:
    """What spreading gives: standardised scores, and the raw solution that a later call can start from.

    ``support`` is each node's total heat over the median.
    """

    scores: Array
    support: Array
    raw: Array


class Spreader:
    """Propagation on a graph of mean degree 1. ``damping`` is the share of heat that is lost at each step."""

    def __init__(self, W: Sparse, damping: float = DAMPING) -> None:
        self.W, self.damping = W, damping
        self.degrees = np.maximum(W.sum(1), 1e-12)
        self.order: Array | None = None

    def solver(self, damping: Array | float) -> BlockSolver:
        """The solver of ``L + damping D``."""
        solver = BlockSolver(self.W, self.degrees * (1 + damping), order=self.order)
        self.order = solver.order
        return solver

    def absorbing(self, labels: Labels) -> BlockSolver:
        """The solver in which labelled nodes soak up heat, so that they shield each other."""
        return self.solver(self.damping + labels.mask)

    def spread(self, labels: Labels, breadths: Array, start: Array | None = None) -> Heat:
        """Solve ``(L + damping D + JD) F = Y``, and scale each class to its breadth.

        This behaves like Poisson learning when labels are few, and like Laplace learning when they
        are many. Dividing by the count of a class's labels keeps that count from acting as a prior.
        """
        sources = np.zeros((labels.size, labels.targets.shape[1]), np.float32)
        sources[labels.nodes] = labels.targets
        raw = self.absorbing(labels).solve(sources, start, TOLERANCE)
        counts = labels.targets.sum(0)
        per_label = np.maximum(self.degrees.astype(np.float32) @ raw, 1e-30) / counts
        # How much heat a lone label keeps is chance, but from several labels it says how large the class is.
        heat = np.maximum(raw, 0) * (breadths / counts / per_label ** max(MASS_POWER, 1 / counts.mean())).astype("f4")
        totals = heat @ np.ones(len(counts), np.float32)
        support = totals / np.median(totals[totals > 0])
        heat *= np.maximum(_FAINT * reciprocal(np.maximum(support, 1e-6)), 1)[:, None]
        return Heat(standardized(heat, labels), support, raw)

    def settle(self, scores: Array, labels: Labels, prior: Array | None, start: Array | None = None) -> Array:
        """Alternately harden the scores and smooth them, which moves boundaries into sparse regions.

        Smoothing reaches less far when classes are small, and counts for less when labels are many.
        It stops early once few nodes move, as from a ``start`` that has nearly settled.
        """
        anchor = np.float32(_ANCHOR + _PER_LABEL * len(labels.nodes) / labels.size)
        solver, degrees = self.solver(_REACH + _PER_CLASS * scores.shape[1] / labels.size), self.degrees.astype("f4")
        settled = shifted_to(scores if start is None else start, prior, _SHARPNESS)
        still = _STILL * anchor if start is None else _STILL
        classes = settled.argmax(1)
        for _ in range(SETTLING_STEPS):
            shares = soft_labels(settled, labels, _SHARPNESS)
            shares -= _SIZE_PENALTY * (degrees @ shares) / degrees.sum()
            shares *= degrees[:, None]
            smooth = standardized(solver.solve(shares, tol=0.02), labels)
            settled = shifted_to(standardized(anchor * scores + smooth, labels), prior, _SHARPNESS)
            before, classes = classes, settled.argmax(1)
            if np.mean(classes != before) < still:
                break
        return settled

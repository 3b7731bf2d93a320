"""Score each given label as if it had not been given, and find the ones that the rest contradict."""

from dataclasses import dataclass

import numpy as np

from labelweave.labeling.problem import Labels
from labelweave.labeling.weave.rounds import Ground, Woven, weave
from labelweave.labeling.weave.scores import class_support, row_maxima, soft_labels
from labelweave.runtime.arrays import Array
from labelweave.runtime.threads import parallel_map

FOLDS = 4
_WORTH_THREADS = 8000  # nodes times classes; on fewer, threads only fight over the GIL
_CLEAR, _GLARING = 0.6, 1.3  # leads, in units of the typical winning score
_USABLE, _RELIABLE = 0.8, 0.9  # how well the other labels are predicted


@dataclass
class HeldOut:
    """Results for the labels at ``places`` among all labels, each from a fit without it.

    If the method is ``reliable`` on this data, a contradicted label is more likely wrong than the method.
    """

    places: Array
    scores: Array
    support: Array
    contradicted: Array
    reliable: bool


def lead_over(scores: Array, classes: Array) -> Array:
    """How far the best score is above that of the given class, in units of the typical winning score."""
    return row_maxima(scores) - scores[np.arange(len(scores)), classes]


def outvoted(woven: Woven, labels: Labels) -> Array:
    """For each label, whether its neighbours take another class in spite of it."""
    votes = woven.spreader.W[labels.nodes] @ soft_labels(woven.settled, labels, 6.0)
    return np.sum(votes * labels.targets, axis=1) < votes.sum(1) / 2


def hold_out(ground: Ground, labels: Labels) -> HeldOut:
    """Run the whole method once for each fold of the labels. A class's only label is never held out."""
    classes, counts = labels.targets.argmax(1), np.count_nonzero(labels.targets == 1, axis=0)
    places = np.flatnonzero((labels.targets.max(1) == 1) & (counts[classes] > 1))
    fold = np.full(len(classes), -1)
    fold[places[np.argsort(classes[places], kind="stable")]] = np.arange(len(places)) % FOLDS
    scores, first = np.zeros((2, *labels.targets.shape), np.float32)
    support, against = np.zeros((2, len(classes)))

    def run(number: int) -> tuple[Array, Array]:
        kept = fold != number
        fewer, hidden = Labels(labels.nodes[kept], labels.targets[kept], labels.size), labels.nodes[~kept]
        woven = weave(ground, fewer)
        found = woven.scores(ground, fewer)
        scores[~kept], first[~kept] = found[hidden], woven.first.scores[hidden]
        support[~kept] = class_support(woven.first.support, found.argmax(1))[hidden]
        return kept, outvoted(woven, fewer)

    folds = np.unique(fold[places]).tolist()
    small = labels.size * len(counts) < _WORTH_THREADS
    for kept, votes in map(run, folds) if small else parallel_map(run, folds, "Checking the labels"):
        against[kept] += votes
    # A label that wins over its own neighbours whenever it is used may stand for a part of its class.
    doubtful = (first.argmax(1) != classes) & (against > 0) & (counts[classes] > 2)
    contradicted = doubtful & (lead_over(scores, classes) > _CLEAR)
    rest = places[~contradicted[places]]
    reliability = np.mean(scores[rest].argmax(1) == classes[rest]) if len(rest) else 0
    if reliability < _RELIABLE:  # the method errs often here, so only the plainest cases are worth a look
        contradicted &= (lead_over(scores, classes) > _GLARING) & (reliability >= _USABLE)
    # A class keeps most of its labels, however they disagree.
    contradicted &= (np.bincount(classes, contradicted, len(counts)) <= counts / 2)[classes]
    return HeldOut(places, scores[places], support[places], contradicted[places], bool(reliability >= _RELIABLE))

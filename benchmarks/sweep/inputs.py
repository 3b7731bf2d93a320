"""Seeded inputs with structure, made by rule so that nothing can have been tuned to them."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import sparse

from benchmarks.datasets import reveal


def curved(random, truth, width):
    """Overlapping classes of six dimensions each, bent into ``width`` columns."""
    classes = truth.max() + 1
    codes = random.normal(size=(classes, 24))[truth] * 0.55
    for label in range(classes):
        own = truth == label
        codes[own] += random.normal(size=(own.sum(), 6)) @ random.normal(size=(6, 24)) / 2.5
    X = np.tanh(codes @ random.normal(size=(24, 64)) / 5).astype("f4") @ random.standard_normal((64, width), "f4")
    return X + random.standard_normal(X.shape, "f4")


def words(random, truth, vocabulary=30_000):
    """Counts of 40 words a row: half from Zipf's law, half from one of the class's five topics."""
    chances = 1 / np.arange(10, vocabulary + 10)
    common = random.choice(vocabulary, (len(truth), 20), p=chances / chances.sum())
    topics = random.integers(vocabulary, size=(5 * (truth.max() + 1), 300))
    topic = 5 * truth + random.integers(5, size=len(truth))
    own = topics[topic[:, None], (300 * random.random((len(truth), 20)) ** 2).astype(int)]
    places = np.arange(len(truth), dtype="i4").repeat(40), np.hstack([common, own]).ravel().astype("i4")
    return sparse.csr_array((np.ones(len(places[0]), "f4"), places), (len(truth), vocabulary))


def spirals(random, truth):
    turn = random.uniform(1, 4, len(truth))
    angle = turn + 2 * np.pi * truth / (truth.max() + 1)
    return turn[:, None] * np.c_[np.cos(angle), np.sin(angle)] + random.normal(0, 0.12, (len(truth), 2))


def copies(random, truth):
    """A tenth as many distinct rows, some of them repeated thousands of times."""
    classes = truth.max() + 1
    variants = len(truth) // 10 // classes + 1
    distinct = curved(random, np.arange(variants * classes) % classes, 96)
    return distinct[(variants * random.random(len(truth)) ** 4).astype(int) * classes + truth]


def as_texts(counts):
    spelled = np.random.default_rng(0).integers(97, 123, (counts.shape[1], 7), "u1").view("S7")[:, 0].astype(str)
    return [" ".join(spelled[row]) for row in np.split(counts.indices, counts.indptr[1:-1])]


def as_images(rows):
    small = (127 + 25 * rows).clip(0, 255).astype("u1").reshape(-1, 4, 8, 3)
    return [Image.fromarray(pixels).resize((128, 96), Image.Resampling.BICUBIC) for pixels in small]


# Each shape has its classes, its share of the rows, and its features.
SHAPES = {
    "dense": (12, 1, lambda random, truth: curved(random, truth, 96)),
    "sparse": (12, 1, words),
    "wide": (12, 0.25, lambda random, truth: curved(random, truth, 4096)),
    "2-D": (4, 1, spirals),
    "100 classes": (100, 1, lambda random, truth: curved(random, truth, 96)),
    "copies": (12, 1, copies),
}


@dataclass
class Input:
    """One collection, in each form that some job takes."""

    shape: str
    rows: int

    def __post_init__(self):
        self.classes, share, features = SHAPES[self.shape]
        random = np.random.default_rng(20)
        self.truth = random.permutation(int(self.rows * share)) % self.classes
        self.X = features(random, self.truth)
        self.y = reveal(self.truth, 2 if self.classes > 50 else 5)
        self.queries = self.X[:100] * 1.01
        # Each class has its own tag and the next one's. A tenth of the rows are tagged.
        own = np.eye(self.classes, dtype="i1")[self.truth]
        self.Y = np.where(((np.arange(len(own)) % 10 > 0) & (self.y < 0))[:, None], -1, own | np.roll(own, 1, 1))
        self.texts = as_texts(self.X) if self.shape == "sparse" else None
        self.images = as_images(self.X[::20]) if self.shape == "dense" else None

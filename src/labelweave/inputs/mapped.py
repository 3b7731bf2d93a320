"""Large arrays that lie in a file, and are read a block at a time."""

import mmap
from typing import Any

import numpy as np

from labelweave.runtime.arrays import Matrix

KEPT_TYPES = (np.float64, np.float32, np.uint8)  # what the kernels are compiled for
SMALL_TYPES = (np.float16, np.bool_, np.int8, np.int16, np.uint16)  # float32 holds these exactly
_LARGE = 2**23  # cells; a copy of fewer is cheaper than reading them several times


def is_mapped(X: Any) -> bool:
    """Whether ``X`` is a large matrix of numbers in a memory map, or a view of one."""
    if type(X) not in (np.ndarray, np.memmap) or X.ndim != 2 or X.size < _LARGE or X.dtype.kind not in "biuf":
        return False
    while isinstance(X, np.ndarray):
        X = X.base
    return isinstance(X, mmap.mmap)


def workable(block: Matrix) -> Matrix:
    """Rows of a checked matrix, in C order and a type that kernels take. Only a mapped one may need a copy."""
    if not isinstance(block, np.ndarray):
        return block
    kind = block.dtype.type
    return np.ascontiguousarray(
        block, kind if kind in KEPT_TYPES else np.float32 if kind in SMALL_TYPES else np.float64
    )

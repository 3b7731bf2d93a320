"""Time work, measure its memory, and print the result."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Result:
    """One row of the table."""

    work: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    notes: str = ""

    def __str__(self) -> str:
        theirs = f"{self.peer_seconds:.3g} s | {self.peer_seconds / self.seconds:.1f}x" if self.peer_seconds else " | "
        return f"| {self.work} | {self.seconds:.3g} s | {self.peer} | {theirs} | {self.notes} |"


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The best time of ``repeats`` runs, so that compiling does not count, and the last result."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
    return best, result


def memory(kind: str) -> float:
    """A figure of this process in GB, such as its peak "VmHWM" (Linux)."""
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(kind))
    return int(line.split()[1]) * 1024 / 1e9


def _with_peak(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    return work(*arguments), memory("VmHWM")


def in_fresh_process(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """The result of a module-level function, and the whole process's peak memory in GB (Linux)."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_with_peak, work, *arguments).result()

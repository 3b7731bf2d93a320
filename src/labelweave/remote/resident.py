"""What a worker keeps from one task to the next, and what it has to tell the caller."""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

_lock = threading.Lock()
_kept: dict[str, tuple[object, Any]] = {}

Remark = tuple[str, type[Warning]]


def resident(kind: str, key: object, make: Callable[[], Any]) -> Any:
    """What ``make`` returned for this key. A process keeps one thing of each kind. Call it inside ``alone``."""
    if kind not in _kept or _kept[kind][0] != key:
        _kept.pop(kind, None)  # so that the old and the new are never in memory together
        _kept[kind] = key, make()
    return _kept[kind][1]


def evict(kind: str) -> None:
    """Free the thing of this kind."""
    _kept.pop(kind, None)


@contextmanager
def alone() -> Iterator[list[Remark]]:
    """Have this worker's resident things to oneself. The list then receives the warnings of the block."""
    remarks: list[Remark] = []
    with _lock, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield remarks
    remarks += [(str(one.message), one.category) for one in caught if issubclass(one.category, UserWarning)]


def repeat_warnings(remarks: Iterable[Remark]) -> None:
    """Give the workers' warnings to the caller, each once."""
    for message, category in dict.fromkeys(remarks):
        warnings.warn(message, category, stacklevel=3)

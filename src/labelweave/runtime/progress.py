"""Report how far long steps have come, to whoever is listening."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias

Stage: TypeAlias = AbstractContextManager[Callable[[], None]]
Listener: TypeAlias = Callable[[str, int | None], Stage]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_SILENT: Stage = nullcontext(lambda: None)


def stage(title: str, steps: int | None = None) -> Stage:
    """A context that yields a function to call, from any thread, after each of ``steps`` steps."""
    listener = _listener.get()
    return listener(title, steps) if listener and title else _SILENT


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send the stages that start in this context to ``listener``."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def unheard() -> AbstractContextManager[None]:
    """Keep the stages that start in this context from any listener."""
    return listening(None)

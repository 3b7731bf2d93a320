"""End a command at once on Ctrl-C, without leaving half-written files.

Python raises ``KeyboardInterrupt`` only between its own instructions, and then waits for other
threads. One library call on a large input can take many seconds, so a thread of its own watches.
"""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

STATUS = 130  # by which shells know that a program was interrupted
_GRACE = 0.7  # seconds
_undoings: list[Callable[[], object]] = []
unstopped = threading.RLock()  # hold this over a short step that a stop must not cut or overtake


@contextmanager
def finally_or_on_stop(undo: Callable[[], object]) -> Iterator[None]:
    """Call ``undo`` at the end of the block, or from another thread if the process is stopped within it."""
    _undoings.append(undo)
    try:
        yield
    finally:
        undo()
        _undoings.remove(undo)


def stop_on_interrupt() -> None:
    """From now on, Ctrl-C ends this process. Only a program's entry point may call this."""
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:  # ignored, as in a background job
        return
    heard, told = socket.socketpair()
    told.setblocking(False)
    signal.set_wakeup_fd(told.detach())
    signal.signal(signal.SIGINT, _leave_it_to_the_watcher)
    threading.Thread(target=_watch, args=[heard], daemon=True).start()


def wind_down_on_interrupt() -> None:
    """From now on, Ctrl-C raises ``KeyboardInterrupt`` again, and ends the process only a moment later."""
    if signal.getsignal(signal.SIGINT) is _leave_it_to_the_watcher:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _leave_it_to_the_watcher(*_: object) -> None:
    """Python tells the watcher only of signals that have a handler."""


def _watch(heard: socket.socket) -> None:
    while heard.recv(1) != bytes([signal.SIGINT]):
        pass
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        time.sleep(_GRACE)
    unstopped.acquire()
    for undo in [*reversed(_undoings), lambda: print("Stopped.", file=sys.stderr, flush=True)]:
        with suppress(OSError):
            undo()
    os._exit(STATUS)

"""Progress bars on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from threading import Lock

from labelweave.runtime.progress import listening
from labelweave.runtime.stopping import finally_or_on_stop

_NOTICEABLE = 0.1  # seconds


@contextmanager
def progress_bars() -> Iterator[None]:
    """Show the library's stages on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bars = Progress(console=Console(stderr=True), transient=True)

    @contextmanager
    def show(title: str, steps: int | None) -> Iterator[Callable[[], None]]:
        # A counted stage appears only once it has lasted: most are over before they could be read.
        start, done, lock = time.monotonic(), count(1), Lock()
        shown = [] if steps else [bars.add_task(escape(title), total=None)]

        def advance() -> None:
            with lock:
                completed = next(done)
                if not shown and time.monotonic() - start > _NOTICEABLE:
                    shown.append(bars.add_task(escape(title), total=steps, completed=completed))
                for task in shown:
                    bars.update(task, completed=completed)

        try:
            yield advance
        finally:
            for task in shown:
                bars.remove_task(task)

    bars.start()
    with finally_or_on_stop(bars.stop), listening(show):  # stopping gives the terminal its cursor back
        yield

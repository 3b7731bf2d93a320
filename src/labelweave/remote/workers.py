"""Connect to a Dask scheduler, send it tasks, and wait for them."""

import os
import queue
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeAlias
from uuid import uuid4
from weakref import WeakSet

from labelweave import __version__
from labelweave.runtime.devices import chosen_device, on_device
from labelweave.runtime.errors import InputError, install_advice
from labelweave.runtime.progress import stage

Future: TypeAlias = Any  # a distributed.Future

PATIENCE = 5.0  # seconds for a scheduler to answer, and for its first worker to appear
_DESERTED = 120.0  # seconds that a run waits once all its workers have gone
_current: ContextVar["Workers | None"] = ContextVar("workers", default=None)


def _call(work: Callable[..., Any], device: str | None, *arguments: Any) -> Any:
    with on_device(device):
        return work(*arguments)


def _same(value: Any) -> Any:
    return value


def unseen(path: object, worker: str = "A worker") -> InputError:
    """The error for a path that the caller can open and a worker cannot."""
    return InputError(
        f"{worker} cannot see {path}. Put it on storage that all machines mount under the same path as this one."
    )


class Workers:
    """The workers behind one client. Tasks must be pure: those of a lost worker are run again.

    Attributes
    ----------
    threads : dict
        How many tasks each worker runs at once, by its address.
    sent : int
        The number of tasks so far.
    """

    def __init__(self, client: Any, device: str | None) -> None:
        self.client, self.device, self.sent = client, device, 0
        self._futures: WeakSet[Future] = WeakSet()
        self.address = client.scheduler.address
        deadline = time.monotonic() + PATIENCE
        while not (threads := client.nthreads()):
            if time.monotonic() > deadline:
                raise InputError(
                    f"The Dask scheduler at {self.address} has no workers. Start some with: dask worker {self.address}"
                )
            time.sleep(0.1)
        self.threads: dict[str, int] = dict(sorted(threads.items()))
        self._check_versions()

    def __str__(self) -> str:
        return f"{len(self.threads)} Dask worker{'s' * (len(self.threads) > 1)}"

    def _check_versions(self) -> None:
        name = "labelweave:__version__"
        versions = self.client.run(resolve_name, name, on_error="return")
        try:
            versions[self.address] = self.client.run_on_scheduler(resolve_name, name)
        except ImportError as error:
            versions[self.address] = error
        for address, version in versions.items():
            if isinstance(version, ImportError | str) and version != __version__:
                raise InputError(
                    f"Dask at {address} lacks labelweave {__version__}. Install that version, with the extra dask, "
                    "on the scheduler and on every worker."
                )

    def check_sees(self, path: Path) -> None:
        """Refuse, before any work is done, a path that some worker lacks."""
        for address, found in self.client.run(os.path.exists, str(path.absolute()), on_error="ignore").items():
            if not found:
                raise unseen(path.absolute(), f"The worker {address}")

    def submit(self, work: Callable[..., Any], *arguments: Any, home: int | None = None) -> Future:
        """Start ``work(*arguments)``, in which futures stand for their results.

        Tasks with the same ``home`` prefer the same worker, and consecutive homes are spread over all.
        """
        places = list(self.threads)
        where = {} if home is None else {"workers": [places[home % len(places)]], "allow_other_workers": True}
        key = f"{getattr(work, 'func', work).__name__.strip('_')}-{uuid4().hex}"
        with warnings.catch_warnings():
            # Dask advises scattering large arguments, but scattered data is lost with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._keep(self.client.submit(_call, work, self.device, *arguments, key=key, **where))

    def hold(self, value: Any, home: int | None = None) -> Future:
        """A future of ``value``, for many tasks to share. The scheduler keeps a copy."""
        return self.submit(_same, value, home=home)

    def blocks(self, array: Any) -> list[Future]:
        """Futures of a Dask array's chunks. They are our own, so dropping them spares a persisted array."""
        from dask import delayed

        chunks = [delayed(_same, pure=False)(chunk) for chunk in array.to_delayed().ravel()]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return list(map(self._keep, self.client.compute(chunks)))

    def _keep(self, future: Future) -> Future:
        self._futures.add(future)
        self.sent += 1
        return future

    def finish(self, futures: Iterable[Future], title: str = "", steps: int | None = None) -> Iterator[Future]:
        """Yield futures as they finish, and raise the first error.

        ``futures`` is drawn on only as workers come free. A generator that submits them therefore
        keeps no more inputs in memory than are about to be used.
        """
        done: queue.SimpleQueue[Future] = queue.SimpleQueue()
        waiting, running, most = iter(futures), 0, sum(self.threads.values()) + 1
        with stage(title, steps) as advance:
            while True:
                while (running < most or isinstance(futures, Sequence)) and (future := next(waiting, None)) is not None:
                    future.add_done_callback(done.put)
                    running += 1
                if not running:
                    return
                future, running = self._next(done), running - 1
                if future.status in ("error", "cancelled"):
                    future.result()
                advance()
                yield future

    def _next(self, done: "queue.SimpleQueue[Future]") -> Future:
        last_seen = time.monotonic()
        while True:
            with suppress(queue.Empty):
                return done.get(timeout=2)
            if self.client.status != "running":
                raise InputError(f"The connection to the Dask scheduler at {self.address} was lost.")
            if self.client.nthreads():
                last_seen = time.monotonic()
            elif time.monotonic() - last_seen > _DESERTED:
                raise InputError(f"All workers of the Dask scheduler at {self.address} have gone. See their logs.")

    def gather(self, futures: Sequence[Future], title: str = "") -> list[Any]:
        """The results, in order."""
        for _ in self.finish(futures, title, len(futures)):
            pass
        return self.client.gather(list(futures))

    def cancel(self) -> None:
        """Drop the tasks that wait and the results that are held. A running task ends unheeded."""
        # Client.cancel would cost the client its connection where a released task depends on a cancelled one.
        for future in list(self._futures):
            future.release()


def _client_at(address: str) -> Any:
    from distributed import Client

    # With anything but a network address, Dask would start a cluster of its own.
    if address.rpartition("://")[0] == "inproc" or not address.rpartition(":")[2].rstrip("/").isdecimal():
        raise InputError(f"A scheduler's address looks like tcp://host:8786, not {address!r}.")
    try:
        return Client(address, timeout=PATIENCE, set_as_default=False)
    except (OSError, ValueError, TypeError, OverflowError) as error:
        cause = str(error.__cause__ or error).rpartition(": ")[2].rstrip(".") or type(error).__name__
        raise InputError(
            f"No Dask scheduler answers at {address} ({cause}). Check the address, or start one with: dask scheduler"
        ) from None


@contextmanager
def connect(client: Any, device: str | None = None) -> Iterator[Workers]:
    """The workers of a ``distributed.Client``, or of the scheduler at an address.

    Their tasks run on ``device``, or else on the caller's chosen one. Leaving the block, also by an
    error or Ctrl-C, cancels them.
    """
    if isinstance(client, Workers):
        yield client
        return
    if not (find_spec("dask") and find_spec("distributed")):
        raise InputError(f"Work on many machines needs Dask: {install_advice('dask')}")
    from concurrent.futures import CancelledError

    from distributed import Client, KilledWorker

    with ExitStack() as stack:
        if isinstance(client, str):
            stack.callback((client := _client_at(client)).close)
        elif not isinstance(client, Client):
            raise InputError(f"client must be a distributed.Client or an address, not {type(client).__name__}.")
        elif client.status != "running" or client.asynchronous:
            raise InputError("The Dask client is closed or asynchronous. Give an open, ordinary one.")
        workers = Workers(client, device or chosen_device())
        stack.callback(workers.cancel)
        try:
            yield workers
        except KilledWorker:
            raise InputError("Several workers died on the same task, most likely for lack of memory.") from None
        except CancelledError:
            raise InputError(f"The work was cancelled, or the scheduler at {workers.address} was lost.") from None


def default_client() -> Any:
    """Dask's current default client, or None."""
    if find_spec("distributed"):
        from distributed import Client

        with suppress(ValueError):
            return Client.current()
    return None


def current_workers() -> Workers | None:
    """The workers of the innermost ``on_workers``."""
    return _current.get()


@contextmanager
def on_workers(client: Any) -> Iterator[Workers | None]:
    """Compute the embeddings in this block on a client's workers. None changes nothing."""
    with ExitStack() as stack:
        if client is not None:
            stack.callback(_current.reset, _current.set(stack.enter_context(connect(client))))
        yield current_workers()

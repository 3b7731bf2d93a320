"""Time every public estimator and command, and print a row for each job and shape of input.

Each time is measured in a forked process, which is stopped at a limit. Needs Linux.
"""

import argparse
import multiprocessing
import os
import resource
import signal
import warnings
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

import labelweave as lw
from benchmarks.sweep.calls import CALLS, PEERS
from benchmarks.sweep.commands import COMMANDS, run_command, write_files
from benchmarks.sweep.inputs import SHAPES, Input
from benchmarks.timing import memory, timed
from labelweave import cli

SHORT = 0.25  # seconds; quicker work is timed twice more


class Measured(NamedTuple):
    seconds: float
    gigabytes: float = np.nan  # what a call added to its process, or a command's peak
    notes: str = ""


def _measure(work, given, warm_up, pipe):
    os.setpgid(0, 0)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            if warm_up:
                work(warm_up)
            caught.clear()
            Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
            before = memory("VmRSS")
            seconds, result = timed(lambda: work(given), 1)
            added = memory("VmHWM") - before
            seconds = seconds if seconds > SHORT else min(seconds, timed(lambda: work(given), 2)[0])
        notes = sorted({warning.category.__name__ for warning in caught})
        if isinstance(result, np.ndarray) and result.shape == given.truth.shape:
            notes.insert(0, f"{np.mean(result == given.truth):.0%} right")
        command = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
        pipe.send(Measured(seconds, added if warm_up else command, ", ".join(notes)))
    except Exception as error:
        pipe.send(Measured(np.nan, notes=f"{type(error).__name__}: {str(error)[:90]}"))


def measure(work, given, warm_up, limit):
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    (child := context.Process(target=_measure, args=(work, given, warm_up, theirs))).start()
    theirs.close()
    try:
        return ours.recv() if ours.poll(limit) else Measured(np.inf, notes=f"stopped at {limit:g} s")
    except EOFError:
        return Measured(np.nan, notes="crashed")
    finally:
        os.killpg(child.pid, signal.SIGKILL)
        child.join()


def show(job, shape, ours, peer="", theirs=()):
    ratios = ", ".join(f"{other.seconds / own.seconds:.2g}" for own, other in zip(ours, theirs, strict=False))
    faults = [own.notes for own in ours[:-1] if np.isnan(own.seconds)]
    notes = [*faults, ours[-1].notes, *(f"peer: {other.notes}" for other in theirs[-1:] if other.notes)]
    cells = [job, shape, *(f"{own.seconds:.3g}" for own in ours), f"{ours[-1].seconds / ours[-2].seconds:.1f}"]
    cells += [f"{ours[-1].gigabytes:.2f}", peer, ratios, "; ".join(dict.fromkeys(filter(None, notes)))]
    print("|", " | ".join(cells), "|", flush=True)


def sweep_calls(jobs, shape, inputs, limit):
    def at_each_size(work):
        return [measure(work, given, inputs[0], limit) for given in inputs]

    of_peer = cache(lambda peer: at_each_size(PEERS[peer]) if peer else ())
    lw.Labeler().fit(inputs[-1].X, inputs[-1].y)  # loads the kernels for large inputs, once for all children
    for job in jobs:
        if shape in (call := CALLS[job]).shapes:
            show(job, shape, at_each_size(call.work), call.peer, of_peer(call.peer))


def sweep_commands(commands, shape, inputs, limit):
    with TemporaryDirectory() as root:
        files = [write_files(given, Path(root, str(given.rows))) for given in inputs] if commands else []
        for command in commands:
            if command != "demo" or shape == "dense":
                runs = zip(files, inputs, strict=True)
                results = [measure(partial(run_command, command, file), given, None, limit) for file, given in runs]
                show(f"labelweave {command}", shape, results)


def main():
    estimators = {name for name in lw.__all__ if hasattr(getattr(lw, name), "fit")}
    if missing := (estimators - CALLS.keys()) | (set(cli.COMMANDS) - COMMANDS.keys()):
        raise SystemExit(f"The sweep has no job for {', '.join(sorted(missing))}.")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", nargs="*", choices=CALLS, default=CALLS, metavar="NAME", help="all by default")
    parser.add_argument("--commands", nargs="*", choices=COMMANDS, default=COMMANDS, help="all by default")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=SHAPES)
    parser.add_argument("--rows", nargs="+", type=int, default=[240, 2400, 24_000], help="two or more sizes")
    parser.add_argument("--limit", type=float, default=20, help="seconds")
    asked = parser.parse_args()
    sizes = [f"{rows:,} rows, s" for rows in asked.rows]
    heads = ["Job", "Shape", *sizes, "Growth", "GB", "Peer", "Its time over ours", "Notes"]
    print("|", " | ".join(heads), "|\n" + "|---" * len(heads) + "|")
    for shape in asked.shapes:
        inputs = [Input(shape, rows) for rows in asked.rows]
        sweep_calls(asked.calls, shape, inputs, asked.limit)
        sweep_commands(asked.commands, shape, inputs, asked.limit)


if __name__ == "__main__":
    main()

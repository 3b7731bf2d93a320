"""Ctrl-C ends a command wherever it is, and leaves the old files as they were."""

import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")

# The table's writer is replaced by one that starts both kinds of output, and then never returns to Python.
STUCK = """
import sys, numba, numpy as np, pandas as pd
from pathlib import Path
from labelweave.cli import main
from labelweave.io.atomic import new_folder

@numba.njit("void(f8[:])", nogil=True)
def forever(cell):
    while cell[0] >= 0:
        cell[0] = np.sin(cell[0]) ** 2

def write(frame, draft, **_):
    draft.write_text("half")
    with new_folder(Path("shards")) as folder:
        (folder / "0.npy").touch()
        print("writing", flush=True)
        forever(np.ones(1))

pd.DataFrame.to_csv = write
sys.exit(main())
"""


def test_a_command_stops_inside_compiled_code(tmp_path):
    (tmp_path / "data.csv").write_text("x,label\n0,a\n1,\n8,\n9,b\n")
    (tmp_path / "out.csv").write_text("old")
    line = [sys.executable, "-c", STUCK, "label", "data.csv", "--label-column", "label", "-o", "out.csv"]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    heed = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731  (a background job's shell ignores it)
    with subprocess.Popen(line, cwd=tmp_path, preexec_fn=heed, **streams) as process:
        try:
            assert process.stdout.readline() == "writing\n"
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.2)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60) == ("", "Stopped.\n")
        finally:
            process.kill()
    assert process.returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data.csv", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"

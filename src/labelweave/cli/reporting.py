"""The ``--report`` option of several commands."""

import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from labelweave.cli.bars import progress_bars
from labelweave.cli.common import summarise
from labelweave.runtime.errors import InputError, install_advice

ReportFile = Annotated[Path | None, Parameter(help="Where to write one .html page that shows the result in pictures.")]


def check_report(path: Path | None, others: Iterable[Path | None]) -> None:
    """Refuse, before any work is done, a report that could not be written. ``others`` are the command's files."""
    from labelweave.io.output import check_output

    check_output(path, others, endings=(".html", ".htm"))
    if path and not find_spec("matplotlib"):
        raise InputError(f"--report needs the library matplotlib: {install_advice('plot')}")


def write_report(path: Path | None, page: str, *results: Any) -> None:
    """If a report was asked for, write the page that this function of ``report.pages`` makes of the results."""
    if path is None:
        return
    from labelweave.report import pages

    with progress_bars():
        getattr(pages, page)(*results).write(path)
    with redirect_stdout(sys.stderr):  # some commands' standard output is a table
        summarise([f"Wrote {path}."])

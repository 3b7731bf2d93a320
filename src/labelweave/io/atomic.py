"""Write a file or a folder completely or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labelweave.runtime.errors import InputError
from labelweave.runtime.stopping import finally_or_on_stop, unstopped


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a new path beside ``path``; what is written there replaces it if no error occurs."""
    path = path.resolve()
    draft = path.with_name(f".{path.stem}.{secrets.token_hex(4)}{path.suffix}")
    with finally_or_on_stop(lambda: draft.unlink(missing_ok=True)):
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yield a hidden folder beside ``path``, which must be absent or empty, and which it becomes if no error occurs."""
    target = path.resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{path} exists, and is not an empty folder. Remove it, or choose another name.")
    if not target.parent.is_dir():
        raise InputError(f"The folder {path.parent} does not exist. Create it, or choose another.")
    (draft := target.with_name(f".{target.name}.{secrets.token_hex(4)}")).mkdir()
    with finally_or_on_stop(lambda: shutil.rmtree(draft, ignore_errors=True)):
        yield draft
        with unstopped:
            if target.exists():
                target.rmdir()
            draft.rename(target)

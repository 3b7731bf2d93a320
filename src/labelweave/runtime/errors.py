"""The exception and warning that speak to the user."""

import sys
from collections.abc import Iterable
from itertools import islice


class InputError(ValueError):
    """The input cannot be used. The message says where the fault is and what to change."""


class InputWarning(UserWarning):
    """The input was used, but may not mean what it was taken to mean."""


def install_advice(extra: str) -> str:
    """How to add an extra. It names this Python, since ``pip`` alone may belong to another.

    >>> install_advice("plot").endswith('-m pip install "labelweave[plot]"')
    True
    """
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    return f'{python} -m pip install "labelweave[{extra}]"'


def first_few(items: Iterable[object], total: int, limit: int = 5) -> str:
    """List the start of ``items`` for a message.

    >>> first_few(range(9), 9, limit=2)
    '0, 1 and 7 more'
    """
    shown = ", ".join(str(item) for item in islice(items, limit))
    return shown if total <= limit else f"{shown} and {total - limit:,} more"

"""Declaring work."""

from __future__ import annotations

import ctypes
from typing import SupportsFloat

from . import _interposer


def work(unit: str, amount: SupportsFloat = 1) -> None:
    """Add to the work done, in the job and in the current region. All ranks' amounts add up."""
    if not isinstance(unit, str):
        raise TypeError(f'work needs a unit, as in work("sample", 32), not {unit!r}')
    _interposer.work(unit.encode(errors="backslashreplace"), ctypes.c_double(float(amount)))

"""The interposer's functions. Without it, they do nothing."""

from __future__ import annotations

import ctypes
from collections.abc import Callable

_process = ctypes.CDLL(None)


def _find(name: str) -> Callable[..., int]:
    return getattr(_process, f"pwrwrap_{name}", lambda *_: 0)


begin, reopen, end = map(_find, ("region_begin", "region_reopen", "region_end"))
pause, resume, work = map(_find, ("pause", "resume", "work"))

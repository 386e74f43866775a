"""Finds the parts of pwrwrap that are not Python."""

from __future__ import annotations

import shutil
from pathlib import Path


def find(*patterns: str) -> Path | None:
    """Below the prefix that has this file in share/pwrwrap/python; after pip, that on the PATH."""
    prefixes = [Path(__file__, "../../../../..").resolve()]
    if command := shutil.which("pwrwrap"):
        prefixes.append(Path(command).resolve().parent.parent)
    paths = (path for prefix in prefixes for pattern in patterns for path in prefix.glob(pattern))
    return next(paths, None)

"""The node's energy between a start and a stop. It needs neither MPI nor the pwrwrap command.

    from pwrwrap.meter import Meter

    with Meter() as meter:
        solve()
    reading = meter.read()
    print(reading.joules, reading.domains["package-0"].value)

See pwrwrap_meter_open(3).
"""

from __future__ import annotations

import ctypes
import enum
import functools
import itertools
import threading
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from . import _installation

__all__ = ["Flag", "Meter", "MeterError", "Reading", "Value"]

_LIBRARY = "libpwrwrap.so.0"


class MeterError(Exception):
    """A meter cannot be opened, or was used out of order."""


class Flag(enum.IntFlag):
    """How far a figure can be trusted."""

    IN_TOTAL = 1
    ESTIMATED = 2
    INTEGRATED = 4
    TOO_SHORT = 8
    TOO_LONG = 16
    GAP = 32


@dataclass(frozen=True)
class Value:
    """A domain's joules, a counter's events, or an engine's mean use. NaN if it was unreadable."""

    kind: str
    source: str
    value: float
    flags: Flag


@dataclass(frozen=True)
class Reading:
    """One span. notes say which sensors and counters are unavailable, and why."""

    seconds: float
    joules: float
    flags: Flag
    domains: dict[str, Value]
    counters: dict[str, Value]
    engines: dict[str, Value]
    notes: list[str]


class _Value(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_char_p) for name in ("name", "kind", "source")),
        ("value", ctypes.c_double),
        ("flags", ctypes.c_uint),
    )


class _Reading(ctypes.Structure):
    _fields_ = (
        ("seconds", ctypes.c_double),
        ("joules", ctypes.c_double),
        ("flags", ctypes.c_uint),
        *(
            (name, ctypes.POINTER(ctypes.POINTER(_Value)))
            for name in ("domains", "counters", "engines")
        ),
        ("notes", ctypes.c_char_p),
    )


@functools.lru_cache(maxsize=None)  # noqa: UP033 (functools.cache needs Python 3.9)
def _library() -> ctypes.CDLL:
    """That of the installation; else the loader's."""
    patterns = (f"{folder}/{_LIBRARY}" for folder in ("lib", "lib64", "lib/*-linux-*"))
    library = ctypes.CDLL(str(_installation.find(*patterns) or _LIBRARY))
    library.pwrwrap_meter_open.restype = ctypes.c_void_p
    library.pwrwrap_meter_error.restype = ctypes.c_char_p
    library.pwrwrap_meter_read.restype = ctypes.POINTER(_Reading)
    return library


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _values(pointers: Iterator[Any]) -> dict[str, Value]:
    entries = (pointer.contents for pointer in itertools.takewhile(bool, pointers))
    return {
        _text(e.name): Value(_text(e.kind), _text(e.source), e.value, Flag(e.flags))
        for e in entries
    }


class Meter:
    """An open meter. As a context manager it starts and stops, and can be used again.

    events is as for pwrwrap --events; the default is cycles, instructions and cache misses.
    """

    def __init__(self, events: str = "") -> None:
        self._library = _library()
        self._lock = threading.Lock()  # ctypes lets other threads run during a call
        self._handle = ctypes.c_void_p(self._library.pwrwrap_meter_open(events.encode()))
        if not self._handle:
            raise MeterError(_text(self._library.pwrwrap_meter_error()))
        self._close = weakref.finalize(self, self._library.pwrwrap_meter_close, self._handle)
        self._close.atexit = False  # exit handlers and daemon threads may still use it

    def start(self) -> None:
        """Begin a new span."""
        with self._lock:
            if self._library.pwrwrap_meter_start(self._handle) < 0:
                raise MeterError("the meter is closed")

    def stop(self) -> None:
        """End the span."""
        with self._lock:
            if self._library.pwrwrap_meter_stop(self._handle) < 0:
                raise MeterError("the meter is not running")

    def read(self) -> Reading:
        """The last span or, while the meter runs, the span so far."""
        with self._lock:
            pointer = self._library.pwrwrap_meter_read(self._handle)
            if not pointer:
                raise MeterError("the meter is closed, or was never started")
            raw = pointer.contents
            return Reading(
                raw.seconds,
                raw.joules,
                Flag(raw.flags),
                _values(raw.domains),
                _values(raw.counters),
                _values(raw.engines),
                _text(raw.notes).splitlines(),
            )

    def close(self) -> None:
        """Release the sensors now, and not only when the object goes."""
        with self._lock:
            self._close()
            self._handle = ctypes.c_void_p()

    def __enter__(self) -> Meter:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

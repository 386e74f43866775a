"""Name the parts of a program, so that pwrwrap reports the energy of each.

    with pwrwrap.region("solve"):
        ...

    @pwrwrap.region("assemble")
    def assemble(): ...

Run without pwrwrap, all of this does nothing. For a meter that needs no pwrwrap, see pwrwrap.meter.
To look at a run afterwards, see load and pwrwrap.plot.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, ContextDecorator
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from . import _interposer, _visits
from ._decorator import Decorator
from ._work import work

if TYPE_CHECKING:
    import os

    from ._run import Run

__all__ = [
    "LoadError",
    "load",
    "pause",
    "paused",
    "region",
    "region_begin",
    "region_end",
    "resume",
    "work",
]

_Function = TypeVar("_Function", bound="Callable[..., Any]")


def load(path: str | os.PathLike[str], **options: object) -> Run:
    """The tables of a run as pandas frames: run.ranks, run.phases, run.power and so on.

    path is the run's folder, or a file from pwrwrap-report --format sqlite. The options are those
    of pwrwrap-report, such as price=0.25. Raises LoadError. Only this function needs pandas.
    """
    from . import _run

    return _run.load(path, options)


class LoadError(Exception):
    """A run cannot be read. The text says why."""


def _encode(name: str) -> bytes:
    if not isinstance(name, str):
        raise TypeError(f'a region needs a name, as in region("solve"), not {name!r}')
    return name.encode(errors="backslashreplace")


def region_begin(name: str) -> None:
    """Open a region on this thread. Regions nest."""
    _interposer.begin(_encode(name))


def region_end(name: str) -> None:
    """Close the region of that name."""
    _interposer.end(_encode(name))


def pause() -> None:
    """Attribute the whole rank to "(paused)" until resume()."""
    _interposer.pause()


def resume() -> None:
    """End a pause, also the one that --start-paused began."""
    _interposer.resume()


class _Scope(Decorator, ContextDecorator):
    def __call__(self, function: _Function) -> _Function:
        wrapper: _Function = self._decorate(function)
        return wrapper


class region(_Scope):
    """A region as a context manager or a decorator. An exception ends it too.

    On a coroutine it lasts from the start to the end, but for the time of other tasks' regions. On
    a generator it covers the generator's own code, and not what its caller does between two items.
    """

    def __init__(self, name: str) -> None:
        self._name = _encode(name)

    def __enter__(self) -> None:
        _visits.enter(_visits.Visit(self._name))

    def __exit__(self, *_: object) -> None:
        _visits.leave_named(self._name)

    def _cover(self, is_counted: bool) -> AbstractContextManager[None]:
        return _visits.Suspendable(self._name, is_counted)


class paused(_Scope):
    """A pause as a context manager or a decorator. Of several at once, the last to end resumes."""

    _open: ClassVar[list[paused]] = []

    def __enter__(self) -> None:
        self._open.append(self)
        pause()

    def __exit__(self, *_: object) -> None:
        self._open.pop()
        if not self._open:
            resume()

    def _cover(self, is_counted: bool) -> AbstractContextManager[None]:
        return self

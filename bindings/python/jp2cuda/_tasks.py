"""Work that may wait for a file, on one of the library's I/O threads."""

import functools
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar

from . import _native
from ._errors import Error

T = TypeVar("T")


class Task(Generic[T]):
    """It starts at once. With `in_place` the calling thread does the work, and a failure is still kept for result()."""

    def __init__(self, work: Callable[[], T], in_place: bool = False) -> None:
        self.done = False
        self._process, self._running = os.getpid(), threading.Lock()
        self._running.acquire()
        self._outcome: list[Any] = []
        self._cleanups: list[Callable[[], object]] = []
        if in_place:
            self._run(work, Exception)
        else:
            _native.run_on_io_thread(functools.partial(self._run, work, BaseException))

    def result(self) -> T:
        """Waits, and gives it once. Ctrl-C ends the wait."""
        if self._process != os.getpid():
            raise Error("this work was started before a fork, and goes on only in the parent process", "forked")
        self._running.acquire()
        if isinstance(self._outcome[0], BaseException):
            raise self._outcome.pop()  # under no name, since its traceback leads back here
        result: T = self._outcome.pop()
        return result

    def abandon(self, cleanup: Callable[[], object] = lambda: None) -> None:
        """It does not wait. `cleanup` is called when the work has ended."""
        self._cleanups.append(cleanup)
        if self.done:
            self._clean_up()

    def _run(self, work: Callable[[], T], caught: type[BaseException]) -> None:
        try:
            self._outcome.append(work())
        except caught as error:
            self._outcome.append(error)
        self.done = True
        self._running.release()
        self._clean_up()

    def _clean_up(self) -> None:
        with suppress(IndexError):  # both threads may get here, and only one takes it
            self._cleanups.pop()()
            self._outcome.clear()


def interruptibly(work: Callable[[], T], sources: list[Any]) -> T:
    """For a call of the library's that reads the sources. If one may stall, the main thread stays free for Ctrl-C."""
    if threading.get_ident() != threading.main_thread().ident or not _native.may_stall(sources):
        return work()
    task = Task(work)
    try:
        return task.result()
    finally:
        task.abandon()

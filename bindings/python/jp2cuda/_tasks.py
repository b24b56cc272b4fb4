"""Work that may wait for a file, on one of the library's I/O threads."""

import queue
import threading
from collections.abc import Callable
from typing import Any, TypeVar, cast

from . import _native

T = TypeVar("T")


def must_stay_free(sources: list[Any]) -> bool:
    """Whether another thread must read them. If one may stall, the main thread stays free for Ctrl-C."""
    return threading.get_ident() == threading.main_thread().ident and _native.may_stall(sources)


def interruptibly(work: Callable[[], T], sources: list[Any]) -> T:
    """For a call of the library's that reads the sources."""
    if not must_stay_free(sources):
        return work()
    outcome: queue.SimpleQueue[tuple[Any, BaseException | None]] = queue.SimpleQueue()

    def run() -> None:
        try:
            outcome.put((work(), None))
        except BaseException as error:
            outcome.put((None, error))

    _native.run_on_io_thread(run)
    result, failure = outcome.get()
    try:
        if failure:
            raise failure
    finally:
        failure = None  # its traceback leads back here
    return cast(T, result)

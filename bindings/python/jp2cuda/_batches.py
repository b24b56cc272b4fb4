"""One batch after another, opened, read and decoded ahead of the caller's loop."""

import functools
import itertools
from collections import deque
from collections.abc import Generator, Iterable
from typing import Any

from . import _native
from ._arguments import Region
from ._errors import warn
from ._items import Item, Items
from ._jobs import Jobs
from ._readers import abandon_readers
from ._stack import Output, read_stack, start_stack
from ._tasks import Task


class Batch:
    """It starts at once, and keeps its failure and its warnings until it is due."""

    def __init__(self, items: Items, selection: _native.Selection, output: Output, salvage: bool) -> None:
        self._sources, self._jobs = items.sources, Jobs(items.label, salvage)
        held: list[tuple[str, type[Warning]]] = []
        self._warnings, self._jobs.warn = held, lambda text, category: held.append((text, category))
        # Files that share a position must not be read while the caller's code runs. The others are one job, since a
        # second would wait for room.
        work = read_stack if items.share_positions else functools.partial(start_stack, chunk=len(items.sources))
        self._task = Task(
            functools.partial(work, self._jobs, items.sources, items.regions, selection, output),
            in_place=items.share_positions or items.in_memory,
        )

    def finish(self) -> Any:
        try:
            array = self._task.result()
            self._jobs.finish()
        finally:
            for text, category in self._warnings:
                warn(text, category)
        return array

    def cancel(self) -> None:
        abandon_readers(self._sources)
        self._task.abandon(self._jobs.close)


def read_ahead(
    items: Iterable[Item],
    size: int,
    ahead: int,
    min_size: int,
    region: Region | None,
    selection: _native.Selection,
    output: Output,
    salvage: bool,
) -> Generator[Any, None, None]:
    started: deque[Batch] = deque()
    failure = None
    listed, rest = isinstance(items, list | tuple), iter(items)

    def finish_oldest() -> Any:
        array = started[0].finish()
        started.popleft()
        return array

    try:
        for first in itertools.count(0, size):
            try:
                taken = itertools.islice(rest, size)
                own = Items(list(taken) if listed else taken, region, selection, first)
                if len(own.sources) < min_size:
                    break
                started.append(Batch(own, selection, output, salvage))
            except Exception as error:
                failure = error
                break
            if len(started) > ahead:
                yield finish_oldest()
        while started:
            yield finish_oldest()
        if failure:
            raise failure
    finally:
        failure = None  # its traceback leads back here
        while started:
            started.pop().cancel()

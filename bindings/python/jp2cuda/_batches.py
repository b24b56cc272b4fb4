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
from ._stack import Output, read_stack
from ._tasks import Task

MIN_AHEAD = 2  # batches, unless the caller says how many
MAX_OPENING = 8  # batches, since each has an I/O thread until it is submitted


class Batch:
    """It starts at once, and keeps its failure and its warnings until it is due."""

    def __init__(self, items: Items, selection: _native.Selection, output: Output, salvage: bool) -> None:
        self._sources, self._jobs = items.sources, Jobs(items.label, salvage)
        held: list[tuple[str, type[Warning]]] = []
        self._warnings, self._jobs.warn = held, lambda text, category: held.append((text, category))
        # Files that share a position must not be read while the caller's code runs.
        at_once = items.share_positions
        work = functools.partial(read_stack, self._jobs, items.sources, items.regions, selection, output, wait=at_once)
        self._task = Task(work, in_place=at_once)

    @property
    def is_opening(self) -> bool:
        return not self._task.done

    @property
    def is_ready(self) -> bool:
        return self._task.done and self._jobs.finished

    @property
    def depth_limit(self) -> int:
        return self._jobs.depth_limit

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
    ahead: int | None,
    min_size: int,
    region: Region | None,
    selection: _native.Selection,
    output: Output,
    salvage: bool,
) -> Generator[Any, None, None]:
    started: deque[Batch] = deque()
    opening: list[Batch] = []
    failure = None
    listed, rest = isinstance(items, list | tuple), iter(items)
    depth_limit = 0  # in items, as the library tells it

    def finish_oldest() -> Any:
        nonlocal depth_limit
        array = started[0].finish()
        depth_limit = started.popleft().depth_limit
        return array

    def has_enough() -> bool:
        """Rather than wait for the oldest, it starts as many as the decoder can work on."""
        opening[:] = [batch for batch in opening if batch.is_opening]
        if len(started) <= (MIN_AHEAD if ahead is None else ahead):
            return False
        if ahead is not None or (len(started) - 1) * size >= depth_limit or started[0].is_ready:
            return True
        return len(opening) >= MAX_OPENING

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
            opening.append(started[-1])
            while has_enough():
                yield finish_oldest()
        while started:
            yield finish_oldest()
        if failure:
            raise failure
    finally:
        failure = None  # its traceback leads back here
        while started:
            started.pop().cancel()

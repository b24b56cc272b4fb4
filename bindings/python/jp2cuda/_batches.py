"""One batch after another, opened, read and decoded ahead of the caller's loop."""

import itertools
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from typing import Any, NamedTuple

from . import _native
from ._arguments import Region
from ._device_array import join
from ._errors import FileWarning, RequestError, warn
from ._items import AnyItem, Items
from ._jobs import Jobs
from ._output import Output
from ._stack import Stack

MIN_AHEAD = 2  # batches, unless the caller says how many
MAX_OPENING = 8  # batches, since each has an I/O thread until it is submitted
USUAL_OPENING_MS = 2


class Run(NamedTuple):
    """Pictures that follow each other in a decoded array."""

    array: Any
    rows: range
    items: Items


class Loader:
    """Items are decoded in groups. Each group is a batch, until an item is skipped."""

    def __init__(
        self,
        items: Iterable[AnyItem],
        size: int,
        ahead: int | None,
        region: Region | None,
        selection: _native.Selection,
        output: Output,
        salvage: bool,
    ) -> None:
        self._items, self._size, self._ahead, self._region = items, size, ahead, region
        self._selection, self._output, self._salvage = selection, output, salvage
        self._waiting: deque[Items] = deque()  # for their regions to be chosen
        self._started: deque[tuple[Stack, Items]] = deque()
        self._opening: deque[_native.Stack] = deque()
        self._depth_limit = 0  # in items, as the library tells it
        self._skipped = 0

    def batches(self, drop_last: bool, with_labels: bool) -> Generator[Any, None, None]:
        runs: list[Run] = []
        wanted = self._size
        with closing(self._decoded(whole_only=drop_last and not self._output.skip_bad)) as decoded:
            for array, rows, items in decoded:
                while rows:
                    runs.append(Run(array, rows[:wanted], items))
                    rows, wanted = rows[wanted:], wanted - len(runs[-1].rows)
                    if not wanted:
                        wanted = self._size
                        yield _take_batch(runs, with_labels)
                del array  # so that its memory can serve the next batch
        if runs and not drop_last:
            yield _take_batch(runs, with_labels)

    def _groups(self, whole_only: bool) -> Iterator[Items]:
        """After a skip, a short group brings the next ones back in step with the batches, which saves copying them."""
        listed, rest, first = isinstance(self._items, list | tuple), iter(self._items), 0
        while True:
            taken = itertools.islice(rest, self._size - (first - self._skipped) % self._size)
            group = Items(list(taken) if listed else taken, self._region, self._selection, first, self._output.skip_bad)
            if len(group.sources) < (self._size if whole_only else 1):
                return
            first += len(group.sources)
            yield group

    def _opened_ahead(self, groups: Iterator[Items]) -> Iterator[Items]:
        """Where functions choose the regions, the next groups' pictures are opened meanwhile."""
        most = MIN_AHEAD if self._ahead is None else min(self._ahead, 1)
        try:
            for group in groups:
                self._waiting.append(group)
                is_opening = most > 0 and group.open_ahead(self._output.decoder)
                yield from self._take_waiting(most if is_opening else 0)
        except Exception:
            yield from self._take_waiting()
            raise
        yield from self._take_waiting()

    def _take_waiting(self, keep: int = 0) -> Iterator[Items]:
        while len(self._waiting) > keep:
            yield self._waiting.popleft()

    def _decoded(self, whole_only: bool) -> Generator[Run, None, None]:
        groups, failure = self._opened_ahead(self._groups(whole_only)), None
        try:
            while True:
                try:
                    if (group := next(groups, None)) is None:
                        break
                    self._start(group)
                except Exception as error:
                    failure = error
                    break
                while self._has_enough():
                    yield from self._finish_oldest()
            while self._started:
                yield from self._finish_oldest()
            if failure:
                raise failure
        finally:
            failure = None  # its traceback leads back here
            for group in self._take_waiting():
                group.cancel()
            while self._started:
                self._started.pop()[0].cancel()

    def _start(self, group: Items) -> None:
        """Files that share a position must not be read while the caller's code runs, so they are decoded at once."""
        group.choose_regions(self._output.decoder)
        jobs = Jobs(group.label, self._salvage)
        stack = Stack(jobs, group.sources, group.regions, self._selection, self._output, group.forms)
        if group.share_positions:
            stack.run()
        else:
            stack.work.start()
        self._started.append((stack, group))
        self._opening.append(stack.work)

    def _has_enough(self) -> bool:
        """Rather than wait for the oldest, it starts as many as the decoder can work on."""
        opening, started = self._opening, self._started
        while opening and not opening[0].is_opening:
            self._depth_limit = opening.popleft().depth_limit or self._depth_limit
        if len(started) <= (MIN_AHEAD if self._ahead is None else self._ahead):
            return False
        oldest = started[0][0].work
        if self._ahead is not None or oldest.is_ready:
            return True
        self._depth_limit = oldest.depth_limit or self._depth_limit
        if opening and (not self._depth_limit or len(opening) >= MAX_OPENING):
            return not opening[0].wait_until_open(USUAL_OPENING_MS) or self._has_enough()
        return (len(started) - 1) * self._size >= self._depth_limit

    def _finish_oldest(self) -> Iterator[Run]:
        stack, group = self._started[0]
        array = stack.finish()
        self._started.popleft()
        skipped = stack.work.skipped | group.failures
        self._skipped += len(skipped)
        for number in sorted(skipped):
            warn(f"{group.label(number)[1]} is skipped: {skipped[number]}", FileWarning)
        for before, end in itertools.pairwise([-1, *sorted(skipped), len(group.sources)]):
            yield Run(array, range(before + 1, end), group)


def _take_batch(runs: list[Run], with_labels: bool) -> Any:
    """It empties the list."""
    first = runs[0].array
    for array, rows, items in runs:
        if array.shape[1:] != first.shape[1:]:
            error = RequestError(f"its shape is {array.shape[1:]}, and the first picture's {first.shape[1:]}")
            raise Jobs(items.label).blame(rows.start, error)
    batch = first if len(runs) == 1 and len(runs[0].rows) == len(first) else join([run[:2] for run in runs])
    labels = [label for _, rows, items in runs for label in map(items.labels.get, rows)] if with_labels else None
    runs.clear()
    return (batch, labels) if with_labels else batch

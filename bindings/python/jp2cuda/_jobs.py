"""The work of one call, in the library."""

import functools
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self, TypeAlias

from . import _native
from ._arguments import Regions
from ._decoders import pixel_limit
from ._errors import SALVAGE, DamageWarning, Error, FileWarning, warn, with_advice
from ._readers import abandon_readers
from ._sources import identity_of
from ._tasks import interruptibly

# Items are opened and submitted this many at a time, so that the first are decoded while the rest are opened.
CHUNK = 512

ONE = range(1)
BROKEN_HEADERS = ("invalid", "truncated")  # the codes of such a failure to open

# For an item's number, the index that the caller knows it by and its name in messages.
Label: TypeAlias = Callable[[int], tuple[int | None, str]]
Place: TypeAlias = tuple[int, int, int, int]  # the offset, and the strides of row, column and channel


def open_many(
    sources: list[Any],
    ranges: Sequence[tuple[int, int]] = (),
    picture: int | None = None,
    decoder: _native.Decoder | None = None,
) -> tuple[list[_native.Image], list[tuple[int, str]]]:
    try:
        return interruptibly(functools.partial(_native.open_many, sources, ranges, picture, decoder), sources)
    except BaseException as error:
        if not isinstance(error, Error):
            abandon_readers(sources)
        raise


class Jobs:
    """Leaving the `with` block cancels what is left, and waits until nothing more can be written.

    In each method, `numbers` has the number of each of the items given, for its label.
    """

    def __init__(
        self, label: Label = lambda _: (None, ""), salvage: bool = False, way_to_salvage: str = SALVAGE
    ) -> None:
        self._label, self._salvage, self._way_to_salvage = label, bool(salvage), way_to_salvage
        self._running: deque[tuple[Sequence[int], _native.Job]] = deque()
        self.warn: Callable[[str, type[Warning]], object] = warn

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def open(
        self,
        numbers: Sequence[int],
        sources: list[Any],
        ranges: Sequence[tuple[int, int]] = (),
        picture: int | None = None,
        decoder: _native.Decoder | None = None,
    ) -> list[_native.Image]:
        """If there is a decoder, its threads help."""
        with self.naming_failures(numbers):
            images, notes = open_many(sources, ranges, picture, decoder)
        for index, text in notes:
            self.warn(self._named(numbers[index], text), FileWarning)
        return images

    def open_for_windows(
        self, numbers: Sequence[int], sources: list[Any], decoder: _native.Decoder
    ) -> list[_native.Image]:
        """A source that is given several times is opened once, so that its windows share its tiles."""
        firsts: dict[Hashable, int] = {}
        twins = [firsts.setdefault(identity_of(source), place) for place, source in enumerate(sources)]
        places = list(firsts.values())
        opened = self.open([numbers[place] for place in places], [sources[place] for place in places], decoder=decoder)
        images = dict(zip(places, opened, strict=True))
        return [images[place] for place in twins]

    def open_parts(
        self,
        numbers: Sequence[int],
        sources: list[Any],
        ranges: Sequence[tuple[int, int]] = (),
        decoder: _native.Decoder | None = None,
    ) -> tuple[list[_native.Image], Sequence[int]]:
        """For tiles or frames, of which one with broken headers is damage to the whole, and salvage leaves it out.

        Also returns the places in `sources` of those that are open.
        """
        try:
            return self.open(numbers, sources, ranges, decoder=decoder), range(len(sources))
        except Error as error:
            if error.code not in BROKEN_HEADERS:
                raise
            if not self._salvage:
                error.code = "damaged"
                raise with_advice(error, self._way_to_salvage) from None
        images, kept = [], []
        for place, source in enumerate(sources):
            try:
                images += self.open([numbers[place]], [source], ranges[place : place + 1])
                kept.append(place)
            except Error as error:
                if error.code not in BROKEN_HEADERS:
                    raise
                warn(str(error), DamageWarning)
        return images, kept

    def check(
        self,
        numbers: Sequence[int],
        images: list[_native.Image],
        selection: _native.Selection,
        regions: Regions,
    ) -> None:
        """Before memory is taken: refuses too many pixels, and missing tiles."""
        with self.naming_failures(numbers):
            limits = pixel_limit(), self._salvage
            interruptibly(functools.partial(_native.check_images, images, selection, regions, *limits), images)

    def shapes(
        self,
        numbers: Sequence[int],
        images: list[_native.Image],
        selection: _native.Selection,
        regions: Regions,
    ) -> list[tuple[int, int, int, int, int]]:
        with self.naming_failures(numbers):
            return _native.shapes(images, selection, regions)

    def submit(
        self,
        numbers: Sequence[int],
        decoder: _native.Decoder,
        images: list[_native.Image],
        selection: _native.Selection,
        regions: Regions,
        destination: _native.Destination,
        places: Sequence[Place],
    ) -> None:
        with self.naming_failures(numbers):
            self._running.append((numbers, decoder.submit(images, selection, regions, destination, places)))
        while len(self._running) > 1 and self._running[0][1].finished:
            self._finish_oldest()

    def finish(self) -> None:
        while self._running:
            self._finish_oldest()

    def close(self) -> None:
        for _, job in self._running:
            job.cancel()
        while self._running:
            self._running.popleft()[1].close()

    def blame(self, number: int, error: Error) -> Error:
        error.index = self._label(number)[0]
        error.args = (self._named(number, error.args[0]),)
        return error

    @contextmanager
    def naming_failures(self, numbers: Sequence[int]) -> Iterator[None]:
        try:
            yield
        except Error as error:
            if error.index is not None:
                self.blame(numbers[error.index], error)
            if error.code == "damaged" and not self._salvage:
                with_advice(error, self._way_to_salvage)
            raise

    def _finish_oldest(self) -> None:
        numbers, job = self._running[0]
        with self.naming_failures(numbers):
            notes = job.wait(self._salvage)
        self._running.popleft()[1].close()
        for index, text, damaged in notes:
            self.warn(self._named(numbers[index], text), DamageWarning if damaged else FileWarning)

    def _named(self, number: int, text: str) -> str:
        name = self._label(number)[1]
        return f"{name}: {text}" if name else text

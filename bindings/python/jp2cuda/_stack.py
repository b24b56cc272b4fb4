"""Pictures that are decoded together, into one allocation."""

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _native
from ._arguments import SAMPLE_TYPES, Regions
from ._decoders import decoder_for, gpu_of, pixel_limit
from ._errors import RequestError
from ._jobs import Jobs
from ._memory import allocate, picture_shape
from ._output import Output
from ._readers import abandon_readers
from ._sources import unify
from ._tasks import must_stay_free

AS_THEY_ARE = _native.ItemForms([], [])


def common_type(types: Iterable[np.dtype[Any]]) -> np.dtype[Any]:
    return SAMPLE_TYPES[functools.reduce(_native.common_type, map(SAMPLE_TYPES.index, types))]


class Stack:
    """It keeps its failure and its warnings until finish()."""

    def __init__(
        self,
        jobs: Jobs,
        sources: list[Any],
        regions: Regions,
        selection: _native.Selection,
        output: Output,
        forms: _native.ItemForms = AS_THEY_ARE,
    ) -> None:
        if not sources:
            raise RequestError("there are no pictures to stack")
        if len(regions) > 1 and any(regions):
            sources = unify(sources)
        self._jobs, self._sources, self._output, self._numbers = jobs, sources, output, range(len(sources))
        target = self._fit_out(regions, selection) if output.borrowed else None
        arguments = self._sources, selection, regions, pixel_limit(), jobs.salvage, output.form, forms, target
        self.work = jobs.call(self._numbers, _native.Stack, output.decoder, *arguments)

    def _fit_out(self, regions: Regions, selection: _native.Selection) -> _native.Target:
        """The first picture tells the shape. Only all of them can tell the type, if `out` has none."""
        known = self._numbers[: None if self._output.dtype is None else 1]
        sources = self._sources[: len(known)]
        images, shapes = self._jobs.prepare(known, sources, selection, regions[: len(known)], self._output.decoder)
        opened = dict(zip(map(id, sources), images, strict=True))
        self._sources = list(map(opened.get, map(id, self._sources), self._sources))
        smallest = common_type(SAMPLE_TYPES[shape[3]] for shape in set(shapes))
        return self._output.fit(len(self._numbers), shapes[0][:3], smallest)

    def run(self) -> None:
        if must_stay_free(self._sources):
            self.work.start()
        self._wait()

    def finish(self) -> Any:
        """After run(), or after its work has been started. It is None if every item was skipped."""
        self._wait()
        self._jobs.tell(self._numbers, self.work.notes)
        memory, shape = self._jobs.call(self._numbers, self.work.result)
        self._output.note_depths(self.work.depths)
        if memory is None and not self._output.borrowed:
            return None
        return self._output.array(memory, len(self._numbers), *shape)

    def cancel(self) -> None:
        abandon_readers(self._sources)
        self.work.close()

    def _wait(self) -> None:
        try:
            self.work.wait()
        except BaseException:
            self.cancel()
            raise


def read_stack(
    jobs: Jobs,
    sources: list[Any],
    regions: Regions,
    selection: _native.Selection,
    output: Output,
    forms: _native.ItemForms = AS_THEY_ARE,
) -> Any:
    stack = Stack(jobs, sources, regions, selection, output, forms)
    stack.run()
    return stack.finish()


def read_picture(
    jobs: Jobs,
    source: Any,
    regions: Regions,
    selection: _native.Selection,
    device: object = "cpu",
    backend: str = "auto",
) -> Any:
    """One picture, with no axis for items."""
    return read_stack(jobs, [source], regions, selection, Output(device, backend, stacked=False))


def read_windows(
    jobs: Jobs,
    image: _native.Image,
    regions: Regions,
    selection: _native.Selection,
    device: object,
    backend: str,
    dtype: np.dtype[Any] | None = None,
) -> list[Any]:
    """An array for each region, in one allocation. `dtype` is another name for the samples' bits."""
    if not regions:
        return []
    gpu, numbers = gpu_of(device), range(len(regions))
    decoder = decoder_for(backend, gpu)
    with jobs:
        images, shapes = jobs.prepare(numbers, [image] * len(regions), selection, regions, decoder)
        coded = SAMPLE_TYPES[shapes[0][3]]
        sizes = [picture_shape(*shape[:3]) for shape in shapes]
        memory, offsets, views = allocate(decoder, gpu, sizes, coded if dtype is None else dtype)
        destination, contiguous = memory._replace(dtype=coded).destination(), [(at, 0, 0, 0) for at in offsets]
        jobs.start(numbers, _native.Job(decoder, images, selection, regions, destination, contiguous))
        arrays = list(views)
        jobs.finish()
    return arrays

"""The frames of several datasets, reconciled with what those say, and stacked."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from .. import _native
from .._arguments import SAMPLE_TYPES, sample_type_of, selection_of
from .._errors import Error, FileWarning, RequestError, warn
from .._jobs import Jobs
from .._memory import allocate
from .._output import Output
from .._stack import common_type, read_stack
from .dataset import Loaded, Pixels
from .series import in_order, rescale_of, rescaled


class Misfit(NamedTuple):
    """Frames whose sign is not their dataset's."""

    places: npt.NDArray[np.intp]  # among those that are decoded
    depth: int
    dtype: np.dtype[Any]  # with the dataset's sign


class Volume:
    """The frames of one call."""

    def __init__(self, datasets: list[Loaded], series: bool, salvage: bool) -> None:
        self._datasets, self._series = datasets, series
        self._ends = list(itertools.accumulate(len(dataset.numbers) for dataset in datasets))  # of each, in the stack
        self._kept: list[int] = []  # the places of those that the library decodes
        for dataset, end in zip(datasets, self._ends, strict=True):
            self._kept += range(end - len(dataset.sources), end)
        self._jobs = Jobs(self._label, salvage)
        self._warned: set[str] = set()
        for index, dataset in enumerate(datasets):
            for text, category in dataset.warnings:
                self._warn(index, text, category)
        inverted = [dataset.pixels.interpretation == "MONOCHROME1" for dataset in datasets]
        if any(inverted) and not all(inverted):
            self._warn(inverted.index(True), "it is MONOCHROME1, whose least value is white, and others are not")

    def decode(self, sort: bool, rescale: bool, reduce: int, output_for: Callable[..., Output]) -> Any:
        output, count = output_for(), self._ends[-1]
        order = in_order(self._datasets) if sort else range(count)
        rescales = [each for dataset in self._datasets for each in rescale_of(dataset)] if rescale else []
        images = self._open(output.decoder)
        types, misfits = self._reconcile(images)
        selection = selection_of(reduce)
        if not misfits and len(images) == count and None not in rescales:
            if output.dtype is None:
                output = output_for(dtype=common_type(types))
            if sort:
                self._kept, images = list(order), [images[place] for place in order]
            forms = _native.ItemForms([], [rescales[place] or (1, 0) for place in order] if rescale else [])
            return read_stack(self._jobs, images, [], selection, output, forms)

        array = self._stack_on_host(images, types, misfits, reduce, output.decoder)
        if rescale:
            parts = np.split(array, self._ends[:-1])
            array = np.concatenate(list(map(rescaled, self._datasets, parts)))
        return output.copy_of(array[order] if sort else array)

    def _open(self, decoder: _native.Decoder) -> list[_native.Image]:
        sources = list(itertools.chain.from_iterable(dataset.sources for dataset in self._datasets))
        ranges = list(itertools.chain.from_iterable(dataset.ranges for dataset in self._datasets))
        images, kept = self._jobs.open_parts(range(len(sources)), sources, ranges, decoder) if sources else ([], [])
        if not kept and all(dataset.decoded is None for dataset in self._datasets):
            raise Error("none of the frames can be decoded", "damaged")
        if len(kept) < len(sources):
            self._kept = [self._kept[number] for number in kept]
        return images

    def _stack_on_host(
        self,
        images: list[_native.Image],
        types: set[np.dtype[Any]],
        misfits: list[Misfit],
        reduce: int,
        decoder: _native.Decoder,
    ) -> Any:
        """pydicom's frames are reduced by sampling, on the pixels where a dropped level's samples lie."""
        step = 1 << min(reduce, 32)
        others = {i: d.decoded[:, ::step, ::step] for i, d in enumerate(self._datasets) if d.decoded is not None}
        if images:
            decoded = read_stack(self._jobs, images, [], selection_of(reduce), Output("cpu", decoder.backend))
        shape = (decoded if images else next(iter(others.values()))).shape[1:]
        dtype = common_type(types | {sample_type_of(frames.dtype.newbyteorder("=")) for frames in others.values()})
        _, _, (array,) = allocate(decoder, None, [(self._ends[-1], *shape)], dtype)
        array[...] = 0
        if images:
            places = np.asarray(self._kept)
            array[places] = decoded
            for misfit in misfits:
                array[places[misfit.places]] = with_sign(decoded[misfit.places], misfit.depth, misfit.dtype)
        for index, frames in others.items():
            if frames.shape[1:] != shape:
                error = RequestError(f"dataset {index}: its shape is {frames.shape[1:]}, and the others' {shape}")
                error.index = index
                raise error
            array[self._ends[index] - len(frames) : self._ends[index]] = frames
        return array

    def _reconcile(self, images: list[_native.Image]) -> tuple[set[np.dtype[Any]], list[Misfit]]:
        """Compares each dataset with its frames, and returns the types that they need."""
        types: set[np.dtype[Any]] = set()
        misfits: list[Misfit] = []
        bounds = [bisect.bisect_left(self._kept, end) for end in (0, *self._ends)]
        for index, (first, end) in enumerate(itertools.pairwise(bounds)):
            pixels, own = self._datasets[index].pixels, images[first:end]
            if guess := pixels.state_colors(own):
                self._warn(index, guess)
            shapes = self._jobs.shapes(range(first, end), own, selection_of(), [])
            for shape in set(shapes):
                sample_type, depth = shape[3:]
                if SAMPLE_TYPES[sample_type].kind == "f":
                    raise self._jobs.blame(
                        first + shapes.index(shape), Error("DICOM has no half floats", "unsupported")
                    )
                dtype = pixels.dtype(depth)
                types.add(dtype)
                for text in _disagreements(pixels, shape):
                    self._warn(index, text)
                if SAMPLE_TYPES[sample_type].kind != dtype.kind:
                    misfits.append(Misfit(first + np.flatnonzero(np.equal(shapes, shape).all(axis=1)), depth, dtype))
        return types, misfits

    def _label(self, place: int) -> tuple[int, str]:
        index = bisect.bisect_right(self._ends, self._kept[place])
        number = self._datasets[index].numbers[self._kept[place] - self._ends[index]]  # counted from its end
        return (index, f"dataset {index}, frame {number}") if self._series else (number, f"frame {number}")

    def _warn(self, index: int, text: str, category: type[Warning] = FileWarning) -> None:
        """A fault that runs through a series is told of once."""
        if text not in self._warned or category is not FileWarning:
            self._warned.add(text)
            warn(f"dataset {index}: {text}" if self._series else text, category)


def _disagreements(pixels: Pixels, shape: Sequence[int]) -> Iterable[str]:
    if shape[:3] != pixels.size:
        yield f"the codestream's shape is {shape[:3]}, and the dataset says {pixels.size}"
    if pixels.dtype(shape[4]) != pixels.dtype():
        yield f"the codestream has {shape[4]} bits, and the dataset allocates {pixels.bits_allocated}"


def with_sign(samples: npt.NDArray[Any], depth: int, dtype: np.dtype[Any]) -> npt.NDArray[Any]:
    """Some writers put two's complement samples in an unsigned codestream, or the reverse."""
    unused = 8 * dtype.itemsize - depth
    return samples.astype(dtype) << unused >> unused

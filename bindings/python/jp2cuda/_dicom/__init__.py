"""DICOM frames, decoded together."""

import bisect
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from .. import _native
from .._arguments import SAMPLE_TYPES, selection_of
from .._decoders import decoder_for, gpu_of
from .._device_array import upload
from .._errors import Error, FileWarning, RequestError, warn
from .._jobs import Jobs
from .._memory import allocate
from .._stack import Output, common_type, read_stack
from .dataset import Loaded, Pixels, load


class Misfit(NamedTuple):
    """Frames whose sign is not their dataset's."""

    places: npt.NDArray[np.intp]  # among those that are decoded
    depth: int
    dtype: np.dtype[Any]  # with the dataset's sign


def read_dicom(
    source: Any,
    frames: int | slice | Iterable[int] | None = None,
    *,
    salvage: bool = False,
    device: object = "cpu",
    backend: str = "auto",
) -> Any:
    """Gives what pydicom's pixel_array would, with all the frames decoded together. It needs pydicom.

    Where a dataset and its codestreams disagree, the codestreams win, with a warning. On the sign the dataset wins.

    source: a dataset, a path or a file object. A list of them is a series, whose frames are stacked in that order.
    frames: which frames of each dataset, counted from 0. With one index, or one frame in all, the array has no axis
        for frames.
    salvage: give what can be decoded of damaged frames, with a DamageWarning. One whose headers are lost is 0.
    """
    series = isinstance(source, list | tuple)
    wanted = list(frames) if isinstance(frames, Iterable) else frames
    datasets = []
    for index, member in enumerate(source if series else [source]):
        try:
            datasets.append(load(member, wanted, salvage))
        except Error as error:
            if series:
                error.index, error.args = index, (f"dataset {index}: {error}",)
            raise
    count = sum(len(dataset.numbers) for dataset in datasets)
    if not count:
        raise RequestError("there are no frames to read")
    stacked = series or count > 1 or isinstance(wanted, list | slice)
    return Volume(datasets, series, salvage).decode(stacked, device, backend)


class Volume:
    """The frames of one call."""

    def __init__(self, datasets: list[Loaded], series: bool, salvage: bool) -> None:
        self._datasets, self._series = datasets, series
        self._ends = list(itertools.accumulate(len(dataset.numbers) for dataset in datasets))  # of each, in the stack
        self._kept: Sequence[int] = range(self._ends[-1])  # the places of those that are decoded
        self._jobs = Jobs(self._label, salvage)
        self._warned: set[str] = set()
        for index, dataset in enumerate(datasets):
            for text, category in dataset.warnings:
                self._warn(index, text, category)

    def decode(self, stacked: bool, device: object, backend: str) -> Any:
        gpu = gpu_of(device)
        decoder = decoder_for(backend, gpu)
        count = self._ends[-1]
        sources = list(itertools.chain.from_iterable(dataset.sources for dataset in self._datasets))
        ranges = list(itertools.chain.from_iterable(dataset.ranges for dataset in self._datasets))
        images, kept = self._jobs.open_parts(range(count), sources, ranges, decoder)
        if not kept:
            raise Error("none of the frames can be decoded", "damaged")
        self._kept = kept
        dtype, misfits = self._reconcile(images)
        if not misfits and len(kept) == count:
            output = Output(device, backend, dtype=dtype, stacked=stacked)
            return read_stack(self._jobs, images, [], selection_of(), output)

        decoded = read_stack(self._jobs, images, [], selection_of(), Output("cpu", backend))
        shape = (count, *decoded.shape[1:])
        _, _, (array,) = allocate(decoder, None, [shape], dtype, zeroed=True)
        places = np.asarray(kept)
        array[places] = decoded
        for misfit in misfits:
            array[places[misfit.places]] = with_sign(decoded[misfit.places], misfit.depth, misfit.dtype)
        array = array if stacked else array[0]
        return array if gpu is None else upload(array, decoder.backend, gpu)

    def _reconcile(self, images: list[_native.Image]) -> tuple[np.dtype[Any], list[Misfit]]:
        """Compares each dataset with its frames, and returns the type that holds them all."""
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
        return common_type(list(types)), misfits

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

"""DICOM frames, decoded together."""

import functools
from collections.abc import Iterable
from typing import Any

from .._arguments import whole_number
from .._errors import Error, RequestError
from .._output import Output
from .dataset import load
from .volume import Volume


def read_dicom(
    source: Any,
    frames: int | slice | Iterable[int] | None = None,
    *,
    sort: bool = False,
    rescale: bool = False,
    reduce: int = 0,
    out: Any = None,
    salvage: bool = False,
    device: object = "cpu",
    backend: str = "auto",
) -> Any:
    """Gives what pydicom's pixel_array would, with all the frames decoded together. It needs pydicom.

    Where a dataset and its codestreams disagree, the codestreams win, with a warning. On the sign the dataset wins.
    pydicom decodes any dataset of another transfer syntax.

    source: a dataset, a path or a file object. A list of them is a series, whose frames are stacked in that order.
    frames: which frames of each dataset, counted from 0. With one index, or one frame in all, the array has no axis
        for frames.
    sort: stack the frames by their position along the normal of their planes.
    rescale: apply each frame's slope and intercept, or its modality LUT. That gives float32, unless `out` has floats.
    reduce: resolution levels to drop.
    out: the array to fill and return, as for imread_batch.
    salvage: give what can be decoded of damaged frames, with a DamageWarning. One whose headers are lost is 0.
    """
    series, reduce = isinstance(source, list | tuple), whole_number("reduce", reduce)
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
    output_for = functools.partial(Output, device, backend, out=out, stacked=stacked, rescaled=rescale)
    return Volume(datasets, series, salvage).decode(sort, rescale, reduce, output_for)

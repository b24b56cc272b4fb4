"""Whole pictures: one, a batch, or one batch after another."""

from collections.abc import Generator, Iterable, Sequence
from typing import Any, Literal, TypedDict, Unpack, overload

import numpy.typing as npt

from ._arguments import Color, region_of, selection_of, whole_number
from ._batches import Loader
from ._device_array import DeviceArray
from ._items import AnyItem, Items, many
from ._jobs import Jobs
from ._output import Output
from ._sources import Source, name_of, source_of
from ._stack import read_picture, read_stack


class ReadOptions(TypedDict, total=False):
    reduce: int
    layers: int
    region: Sequence[int] | None
    bands: Sequence[int] | int | None
    color: Color
    backend: str
    resize: Sequence[int] | None
    salvage: bool


@overload
def imread(source: Source, *, device: Literal["cpu"] = "cpu", **options: Unpack[ReadOptions]) -> npt.NDArray[Any]: ...
@overload
def imread(source: Source, *, device: Literal["cuda"], **options: Unpack[ReadOptions]) -> DeviceArray: ...
@overload
def imread(
    source: Source,
    reduce: int = 0,
    layers: int = 0,
    region: Sequence[int] | None = None,
    bands: Sequence[int] | int | None = None,
    color: Color = None,
    device: object = "cpu",
    backend: str = "auto",
    *,
    resize: Sequence[int] | None = None,
    salvage: bool = False,
) -> Any: ...
def imread(
    source: Source,
    reduce: int = 0,
    layers: int = 0,
    region: Sequence[int] | None = None,
    bands: Sequence[int] | int | None = None,
    color: Color = None,
    device: object = "cpu",
    backend: str = "auto",
    *,
    resize: Sequence[int] | None = None,
    salvage: bool = False,
) -> Any:
    """Decodes a path, bytes or a file object to (height, width) or (height, width, channels).

    The values are the file's own, in the smallest type that holds them.

    reduce: resolution levels to drop. Each halves the size.
    layers: quality layers to decode. 0 is all.
    region: (x, y, width, height), in full-size pixels. It is clipped to the picture.
    bands: the channels to give, in this order, numbered as they are in the array without it.
    color: None turns YCbCr into RGB, "raw" converts nothing, and "srgb" also applies the colour profile.
    device: "cpu" gives a NumPy array, and "cuda" or "cuda:N" a DeviceArray.
    backend: "cuda", "cpu" for OpenJPEG, or "auto": JP2CUDA_BACKEND if it is set, and else the GPU if there is one.
    resize: the (width, height) to give the picture or its region, with an antialiased bilinear filter.
    salvage: give what can be decoded of a damaged picture, with a DamageWarning. Otherwise damage is an Error.
    """
    own = source_of(source)
    regions = [] if region is None else [region_of(region)]
    selection = selection_of(reduce, layers, bands, color, resize)
    jobs = Jobs(lambda _: (None, name_of(own)), salvage)
    return read_picture(jobs, own, regions, selection, device, backend)


def imread_batch(
    items: Iterable[AnyItem],
    out: Any = None,
    layout: Literal["hwc", "chw"] = "hwc",
    dtype: Any = None,
    mean: npt.ArrayLike | None = None,
    std: npt.ArrayLike | Literal["depth"] | None = None,
    stream: Any = None,
    device: object = "cpu",
    backend: str = "auto",
    *,
    reduce: int = 0,
    layers: int = 0,
    region: Sequence[int] | None = None,
    bands: Sequence[int] | int | None = None,
    color: Color = None,
    resize: Sequence[int] | None = None,
    salvage: bool = False,
) -> Any:
    """Decodes pictures of one shape together, and returns one array with an axis for them in front.

    items: what imread takes, open images and slides, pairs of one of those and its own region, or Items.
    out: the array to fill and return: anything with DLPack or the buffer protocol. It decides the device and the type.
    layout: "hwc" gives (n, height, width, channels), or for gray (n, height, width). "chw" gives
        (n, channels, height, width).
    dtype: an integer type that holds every value, float16, bfloat16 or float32.
    mean, std: the array has (value - mean) / std, by default as float32. Each is in the file's own units, and is one
        number or one for each channel. std="depth" divides each picture by the largest value of its own depth.
    stream: `out` is not written until the work now queued on this CUDA stream has ended. The current stream of the
        library that owns `out` is waited for in any case, unless this is -1.

    With `resize` the pictures may differ in size, and with color="srgb" as well, each has three channels.
    The other arguments are imread's. Decoding has ended when this returns, so any stream may use the array.
    """
    selection = selection_of(reduce, layers, bands, color, resize, mixed=True)
    common = None if region is None else region_of(region)
    batch = Items(many(items), common, selection)
    output = Output(device, backend, out=out, layout=layout, dtype=dtype, mean=mean, std=std, stream=stream)
    batch.choose_regions(output.decoder)
    return read_stack(Jobs(batch.label, salvage), batch.sources, batch.regions, selection, output, batch.forms)


def batches(
    items: Iterable[AnyItem],
    size: int = 256,
    *,
    ahead: int | None = None,
    drop_last: bool = False,
    with_labels: bool = False,
    skip_bad: bool = False,
    layout: Literal["hwc", "chw"] = "hwc",
    dtype: Any = None,
    mean: npt.ArrayLike | None = None,
    std: npt.ArrayLike | Literal["depth"] | None = None,
    stream: Any = None,
    device: object = "cpu",
    backend: str = "auto",
    reduce: int = 0,
    layers: int = 0,
    region: Sequence[int] | None = None,
    bands: Sequence[int] | int | None = None,
    color: Color = None,
    resize: Sequence[int] | None = None,
    salvage: bool = False,
) -> Generator[Any, None, None]:
    """Yields what imread_batch gives for each `size` items, and meanwhile reads and decodes the next batches.

    ahead: how many of those. By default two, and while the loop has to wait, as many as keep the decoder busy.
    with_labels: yields each array with a list of its Items' labels.
    skip_bad: leaves out an item that fails, with a FileWarning, and fills its batch up with the next.

    Each batch is a new array. The last may be smaller, unless `drop_last` is set. Failures and warnings come when their
    batch is due, and an index counts from the first of all the items.
    """
    size, ahead = whole_number("size", size, 1), None if ahead is None else whole_number("ahead", ahead)
    selection = selection_of(reduce, layers, bands, color, resize, mixed=True)
    common = None if region is None else region_of(region)
    output = Output(device, backend, layout=layout, dtype=dtype, mean=mean, std=std, stream=stream, skip_bad=skip_bad)
    return Loader(many(items), size, ahead, common, selection, output, salvage).batches(drop_last, with_labels)

"""An open picture, to read windows and overviews from."""

import functools
import os
import uuid
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from . import _native
from ._arguments import SAMPLE_TYPES, Color, region_of, selection_of, whole_number
from ._errors import RequestError
from ._jobs import ONE, Jobs, Label
from ._lazy_array import LazyArray
from ._memory import picture_shape
from ._readers import Reader
from ._sources import Opened, Source, name_of, source_of
from ._stack import read_picture, read_windows

COLOR_SPACES = (None, "gray", "rgb", "ycbcr", "xyz", "cmyk")  # in the order of jp2cuda_color_space


class Box(NamedTuple):
    type: str  # "xml " or "uuid"
    uuid: uuid.UUID | None
    data: bytes


class Image(LazyArray, Opened):
    """Any threads may read it at once. One that came from a path is pickled as that path."""

    levels: int  # the most that `reduce` can drop
    layers: int
    pictures: int  # in the file
    depth: int  # bits of the deepest channel

    def __init__(
        self,
        source: Source,
        *,
        picture: int | None = None,
        backend: str = "auto",
        request_cost: int = 0,
        salvage: bool = False,
    ) -> None:
        if isinstance(source, Opened):
            raise RequestError("the image is open already")
        self._source = source_of(source, whole_number("request_cost", request_cost, bits=64))
        self._name = name_of(self._source)
        if isinstance(self._source, str):
            self._source = os.path.join(os.getcwd(), self._source)
        self._picture = None if picture is None else whole_number("picture", picture)
        self._backend, self._salvage = backend, salvage

        jobs = Jobs(self._label, salvage)
        (image,) = jobs.open(ONE, [self._source], picture=self._picture)
        ((height, width, channels, sample_type, self.depth),) = jobs.shapes(ONE, [image], selection_of(), [])
        self._image: _native.Image | None = image
        self.shape = picture_shape(height, width, channels)
        self.dtype = SAMPLE_TYPES[sample_type]
        self.tile_shape = (min(image.tile_height, height), min(image.tile_width, width))
        self.levels, self.layers, self.pictures = image.levels, image.layers, image.pictures

    @property
    def color_space(self) -> str | None:
        """Of the array that read() gives: "gray", "rgb", "ycbcr", "xyz" or "cmyk". None if the file does not say."""
        return COLOR_SPACES[self._handle().array_colors[0]]

    @property
    def opacity(self) -> int | None:
        """Which of that array's channels is opacity."""
        return self._handle().array_colors[1]

    @property
    def resolution(self) -> tuple[float, float] | None:
        """Pixels per metre, across and down."""
        resolution = self._handle().resolution
        return resolution if all(resolution) else None

    @property
    def icc_profile(self) -> bytes | None:
        return self._handle().icc_profile

    @property
    def boxes(self) -> list[Box]:
        """The file's XML boxes, and then its UUID boxes."""
        return [
            Box(kind, uuid.UUID(bytes=name) if kind == "uuid" else None, data)
            for kind, name, data in self._handle().boxes
        ]

    def close(self) -> None:
        self._image = self._source = None

    def read(
        self,
        reduce: int = 0,
        layers: int = 0,
        region: Sequence[int] | None = None,
        bands: Sequence[int] | int | None = None,
        color: Color = None,
        device: object = "cpu",
        backend: str | None = None,
        *,
        resize: Sequence[int] | None = None,
        salvage: bool | None = None,
    ) -> Any:
        """The same as imread. `backend` and `salvage` are by default what it was opened with."""
        regions = [] if region is None else [region_of(region)]
        image, selection = self._handle(), selection_of(reduce, layers, bands, color, resize)
        return read_picture(
            self._jobs(self._label, salvage), image, regions, selection, device, backend or self._backend
        )

    def read_windows(
        self,
        windows: Iterable[Sequence[int]],
        reduce: int = 0,
        layers: int = 0,
        bands: Sequence[int] | int | None = None,
        color: Color = None,
        device: object = "cpu",
        backend: str | None = None,
        *,
        resize: Sequence[int] | None = None,
        salvage: bool | None = None,
    ) -> list[Any]:
        """Decodes many regions together, and gives an array for each. The arrays share one allocation."""
        regions = [region_of(window) for window in windows]
        image, selection = self._handle(), selection_of(reduce, layers, bands, color, resize)
        jobs = self._jobs(lambda number: (number, f"window {number}"), salvage)
        return read_windows(jobs, image, regions, selection, device, backend or self._backend)

    def __reduce__(self) -> tuple[Any, ...]:
        source = self._open_source()
        if isinstance(source, Reader):
            raise TypeError("an image that is read from a file object cannot be pickled; open it by its path")
        reopen = functools.partial(Image, picture=self._picture, backend=self._backend, salvage=self._salvage)
        return reopen, (source if isinstance(source, str) else bytes(source),)

    def _label(self, _: int) -> tuple[None, str]:
        return None, self._name

    def _jobs(self, label: Label, salvage: bool | None) -> Jobs:
        return Jobs(label, self._salvage if salvage is None else salvage)

    @property
    def _shares_position(self) -> bool:
        return isinstance(self._source, Reader) and self._source.shares_position

    def _handle(self) -> _native.Image:
        if (image := self._image) is None:
            raise RequestError("the image is closed")
        return image


def open(
    source: Source, *, picture: int | None = None, backend: str = "auto", request_cost: int = 0, salvage: bool = False
) -> Image:
    """Reads the headers of a path, bytes or a file object. The rest is read when it is needed.

    picture: which of a file's several pictures, counted from 0.
    request_cost: one read of the file object takes as long as this many bytes, so smaller gaps are read through.
    salvage: its reads and slices give what can be decoded of a damaged picture, with a DamageWarning.
    """
    return Image(source, picture=picture, backend=backend, request_cost=request_cost, salvage=salvage)

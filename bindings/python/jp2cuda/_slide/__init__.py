"""Whole slides, with OpenSlide's names."""

import functools
import operator
import os
import threading
from collections.abc import Sequence
from typing import Any, Self, TypeAlias

from .. import _native
from .._arguments import Color, selection_of, size_of, whole_number
from .._errors import RequestError
from .._jobs import Jobs
from .._mosaic import FileSource, TiledFile
from .._readers import Reader
from .._sources import Opened, name_of
from .._stack import read_picture
from .._tiff.colors import ColorSpace
from .._tiff.level import check_color_space
from .dicom import DicomPyramid, files_in, is_dicom
from .pyramid import Pyramid
from .tiff import TiffPyramid

SlideSource: TypeAlias = FileSource | Sequence[FileSource]


class Slide(Opened):
    """Tiles that the file leaves out are white, as is all that lies outside the slide.

    Any threads may read it at once. One that came from a path is pickled as that path.
    """

    dimensions: tuple[int, int]  # width and height
    level_count: int
    level_dimensions: tuple[tuple[int, int], ...]
    level_downsamples: tuple[float, ...]
    mpp: float | None  # microns per pixel, at level 0
    icc_profile: bytes | None

    def __init__(
        self, source: SlideSource, *, color_space: ColorSpace = None, salvage: bool = False, backend: str = "auto"
    ) -> None:
        check_color_space(color_space)
        self._is_list = isinstance(source, list | tuple)
        sources: Sequence[Any] = source if isinstance(source, list | tuple) else [source]
        self._given = [TiledFile(each, "the slide") for each in sources]
        own = self._pyramid_of(color_space)
        self._pyramid: Pyramid | None = own
        self._mosaic: _native.Image | None = None  # from the first read on
        self._lock = threading.Lock()
        self._color_space, self._salvage, self._backend = color_space, salvage, backend
        self.dimensions, self.level_count, self.level_dimensions = own.sizes[0], len(own.sizes), tuple(own.sizes)
        self.level_downsamples, self.mpp, self.icc_profile = tuple(own.downsamples), own.mpp, own.icc_profile

    def _pyramid_of(self, color_space: ColorSpace) -> Pyramid:
        if self._is_list:
            return DicomPyramid(self._given, None)
        (file,) = self._given
        path = file.source if isinstance(file.source, str) else None
        if path and os.path.isdir(path):
            return DicomPyramid(files_in(path), None)
        if is_dicom(file):
            return DicomPyramid(files_in(os.path.dirname(path)) if path else [file], file)
        return TiffPyramid(file, color_space)

    def read_region(
        self, location: Sequence[int], level: int, size: Sequence[int], color: Color = None, device: object = "cpu"
    ) -> Any:
        """Gives (height, width, 3).

        location: the (x, y) of its top left corner, at level 0. Between two of the level's pixels, they are blended.
        size: its (width, height), in the level's pixels.
        color: as imread's. "srgb" applies the slide's profile.
        """
        try:
            x, y = map(operator.index, location)
        except (TypeError, ValueError):
            raise RequestError(f"a location is (x, y) in whole pixels, not {location!r:.60}") from None
        if (level := whole_number("level", level)) >= self.level_count:
            raise RequestError(f"there is no level {level}: the slide has {self.level_count}, counted from 0")
        (width, height), scale = size_of("size", size), self.level_downsamples[level]
        return self._read((width, height), (x, y, width * scale, height * scale), color, device)

    def get_thumbnail(self, size: Sequence[int], color: Color = None, device: object = "cpu") -> Any:
        """The whole slide in its own proportions, no larger than (width, height) or than itself."""
        (width, height), (full_width, full_height) = size_of("size", size), self.dimensions
        shrink = max(full_width / width, full_height / height, 1)
        fitted = max(round(full_width / shrink), 1), max(round(full_height / shrink), 1)
        return self._read(fitted, None, color, device)

    def get_best_level_for_downsample(self, downsample: float) -> int:
        """The smallest level that is not smaller than that."""
        return max(sum(own <= downsample for own in self.level_downsamples) - 1, 0)

    def close(self) -> None:
        """Reads that have begun go on. A file object stays open."""
        self._pyramid = self._mosaic = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"jp2cuda.Slide(dimensions={self.dimensions}, level_count={self.level_count})"

    def __reduce__(self) -> tuple[Any, ...]:
        self._open_pyramid()
        paths = [file.path() for file in self._given]
        reopen = functools.partial(Slide, color_space=self._color_space, salvage=self._salvage, backend=self._backend)
        return reopen, (paths if self._is_list else paths[0],)

    def _read(
        self, size: tuple[int, int], box: tuple[float, float, float, float] | None, color: Color, device: object
    ) -> Any:
        channels = self._open_pyramid().channels
        bands = None if channels == 3 else (0, 1, 2) if channels > 3 else (0, 0, 0)
        selection = selection_of(bands=bands, color=color, resize=size, box=box)
        jobs = Jobs(lambda _: (None, name_of(self._given[0].source)), self._salvage)
        return read_picture(jobs, self._handle(), [], selection, device, self._backend)

    def _open_pyramid(self) -> Pyramid:
        if (pyramid := self._pyramid) is None:
            raise RequestError("the slide is closed")
        return pyramid

    @property
    def _shares_position(self) -> bool:
        return any(isinstance(file.source, Reader) and file.source.shares_position for file in self._given)

    def _handle(self) -> _native.Image:
        pyramid = self._open_pyramid()
        for file in pyramid.files:
            file.check_unchanged()
        with self._lock:
            mosaic = self._mosaic = self._mosaic or pyramid.mosaic()
        return mosaic


def open_slide(
    source: SlideSource, *, color_space: ColorSpace = None, salvage: bool = False, backend: str = "auto"
) -> Slide:
    """Reads the headers of a slide whose tiles are JPEG 2000. It needs tifffile or pydicom.

    source: the path or the file object of an SVS or another TIFF file. For a DICOM slide: its folder, the path of any
        of its files, or a list of their paths or file objects.
    color_space: what a TIFF's tiles hold, as for open_tiff.
    salvage: reads give what can be decoded of damaged tiles, with a DamageWarning.
    """
    return Slide(source, color_space=color_space, salvage=salvage, backend=backend)

"""TIFF files whose tiles are JPEG 2000, such as Aperio's slides."""

import functools
import os
from collections.abc import Iterable, Sequence
from typing import Any

from .. import _native
from .._arguments import Color, Region, region_of, whole_number
from .._decoders import decoder_for, gpu_of, pixel_limit
from .._errors import Error, FileWarning, RequestError, parser_failures, warn
from .._lazy_array import LazyArray
from .._memory import picture_shape
from .._readers import Reader, is_seekable, reader_of, version_of
from .._sources import Readable
from .colors import ColorSpace
from .level import Level
from .windows import Windows


class TiffImage(LazyArray):
    """One level of a TIFF's pyramid. Tiles that the file leaves out are 0.

    Any threads may read it at once. One that came from a path is pickled as that path.
    """

    level_shapes: list[tuple[int, int]]  # the height and width of each level
    icc_profile: bytes | None

    def __init__(
        self,
        source: str | os.PathLike[str] | Readable,
        level: int = 0,
        *,
        series: int = 0,
        color: Color = None,
        color_space: ColorSpace = None,
        salvage: bool = False,
        backend: str = "auto",
    ) -> None:
        level, series = whole_number("level", level), whole_number("series", series)
        if color_space not in (None, "rgb", "ycbcr"):
            raise RequestError(f"color_space must be None, 'rgb' or 'ycbcr', not {color_space!r}")
        if isinstance(source, str | os.PathLike):
            self._source = os.path.join(os.getcwd(), os.fsdecode(source))
        elif is_seekable(source):
            self._source = reader_of(source)
        else:
            raise RequestError("a TIFF comes from a path or a seekable file object")

        own = self._level = Level(self._source, series, level, color, color_space)
        self.shape, self.dtype = picture_shape(own.height, own.width, own.planes * own.tile_channels), own.dtype
        self.tile_shape, self.level_shapes, self.icc_profile = own.tile_shape, own.level_shapes, own.icc_profile
        if own.guess and color != "raw":
            advice = 'If the colours are wrong, open it with color="raw"; color_space="ycbcr" confirms the guess'
            warn(f"the TIFF's tiles are taken for YCbCr, {own.guess}. {advice}", FileWarning)
            color_space = "ycbcr"  # so that its copies do not warn again
        self._salvage, self._backend = salvage, backend
        self._choices: dict[str, Any] = {"level": level, "series": series, "color": color, "color_space": color_space}

    def read(self, region: Sequence[int] | None = None, device: object = "cpu", *, salvage: bool | None = None) -> Any:
        """Decodes (x, y, width, height), in this level's pixels, or all of the level."""
        whole = (0, 0, self.shape[1], self.shape[0])
        return self.read_windows([whole if region is None else region], device, salvage=salvage)[0]

    def read_windows(
        self, windows: Iterable[Sequence[int]], device: object = "cpu", *, salvage: bool | None = None
    ) -> list[Any]:
        """Decodes many regions together, and gives an array for each. The arrays share one allocation."""
        source = self._open_source()
        salvage = self._salvage if salvage is None else salvage
        regions = self._clipped(map(region_of, windows))
        if not regions:
            return []
        gpu = gpu_of(device)
        decoder = decoder_for(self._backend, gpu)
        self._check_unchanged(source)
        arrays = Windows(source, self._level, salvage, decoder).read(regions, gpu)
        self._check_unchanged(source)
        return arrays

    def _check_unchanged(self, source: str | Reader) -> None:
        """A path is opened again for each tile, at the offsets that it once had."""
        with parser_failures("the TIFF"):
            has_changed = isinstance(source, str) and version_of(source) != self._level.version
        if has_changed:
            raise Error(f"{source!r} has changed since it was opened", "read_failed")

    def _clipped(self, regions: Iterable[Region]) -> list[Region]:
        (full_height, full_width), limit = self.shape[:2], pixel_limit()
        clipped: list[Region] = []
        for region in regions:
            x, y, width, height = region
            if x >= full_width or y >= full_height:
                error = RequestError(f"the region {region} lies outside the level, which is {full_width}x{full_height}")
                error.index = len(clipped)
                raise error
            if x + width > full_width or y + height > full_height:
                region = x, y, min(width, full_width - x), min(height, full_height - y)
            if limit:
                _native.check_size(*region[2:], limit, host_bytes=0)
            clipped.append(region)
        return clipped

    def __reduce__(self) -> tuple[Any, ...]:
        source = self._open_source()
        if not isinstance(source, str):
            raise TypeError("a TIFF that is read from a file object cannot be pickled; open it by its path")
        return functools.partial(TiffImage, **self._choices, salvage=self._salvage, backend=self._backend), (source,)


def open_tiff(
    source: str | os.PathLike[str] | Readable,
    level: int = 0,
    *,
    series: int = 0,
    color: Color = None,
    color_space: ColorSpace = None,
    salvage: bool = False,
    backend: str = "auto",
) -> TiffImage:
    """Opens one level of a TIFF, BigTIFF or SVS file whose tiles or strips are JPEG 2000. It needs tifffile.

    color: as imread's. None turns YCbCr into RGB, and "raw" gives the tiles' own samples.
    color_space: "rgb" or "ycbcr" says what those are. By default that follows from the tags, the tiles and the writer.
    salvage: reads give what can be decoded of damaged tiles, with a DamageWarning. One whose headers are lost is 0.
    """
    return TiffImage(
        source, level, series=series, color=color, color_space=color_space, salvage=salvage, backend=backend
    )

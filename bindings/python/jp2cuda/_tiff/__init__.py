"""TIFF files whose tiles are JPEG 2000, such as Aperio's slides."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

from .._arguments import Color, Region, region_of, selection_of, whole_number
from .._errors import RequestError
from .._jobs import Jobs
from .._lazy_array import LazyArray
from .._memory import picture_shape
from .._mosaic import FileSource, TiledFile
from .._stack import read_windows
from .colors import ColorSpace
from .directories import Directory, open_series
from .level import Level, check_color_space


class TiffImage(LazyArray):
    """One level of a TIFF's pyramid. Tiles that the file leaves out are 0.

    Any threads may read it at once. One that came from a path is pickled as that path.
    """

    level_shapes: list[tuple[int, int]]  # the height and width of each level
    icc_profile: bytes | None

    def __init__(
        self,
        source: FileSource,
        level: int = 0,
        plane: int | None = None,
        *,
        series: int = 0,
        color: Color = None,
        color_space: ColorSpace = None,
        salvage: bool = False,
        backend: str = "auto",
    ) -> None:
        level, series = whole_number("level", level), whole_number("series", series)
        plane = None if plane is None else whole_number("plane", plane)
        check_color_space(color_space)
        self._selection = selection_of(color=color)
        file = TiledFile(source, "the TIFF")
        with open_series(file, series) as pyramid:
            directory = Directory(pyramid, level, plane)
        own = Level(file, directory, color, color_space)
        self._source = file, own.mosaic()
        self.shape = picture_shape(directory.height, directory.width, directory.planes * own.tile_channels)
        self.dtype, self.tile_shape = own.dtype, directory.tile_shape
        self.level_shapes, self.icc_profile = pyramid.shapes, directory.icc_profile
        if own.guess and color != "raw":
            own.warn_of_guess('open it with color="raw"')
            color_space = "ycbcr"  # so that its copies do not warn again
        self._salvage, self._backend = salvage, backend
        self._choices: dict[str, Any] = {
            "level": level,
            "plane": plane,
            "series": series,
            "color": color,
            "color_space": color_space,
        }

    def read(self, region: Sequence[int] | None = None, device: object = "cpu", *, salvage: bool | None = None) -> Any:
        """Decodes (x, y, width, height), in this level's pixels, or all of the level."""
        whole = (0, 0, self.shape[1], self.shape[0])
        return self.read_windows([whole if region is None else region], device, salvage=salvage)[0]

    def read_windows(
        self, windows: Iterable[Sequence[int]], device: object = "cpu", *, salvage: bool | None = None
    ) -> list[Any]:
        """Decodes many regions together, and gives an array for each. The arrays share one allocation."""
        file, mosaic = self._open_source()
        jobs = Jobs(lambda number: (number, ""), self._salvage if salvage is None else salvage)
        regions = self._clipped(map(region_of, windows))
        file.check_unchanged()
        arrays = read_windows(jobs, mosaic, regions, self._selection, device, self._backend, self.dtype)
        file.check_unchanged()
        return arrays

    def _clipped(self, regions: Iterable[Region]) -> list[Region]:
        full_height, full_width = self.shape[:2]
        clipped: list[Region] = []
        for region in regions:
            x, y, width, height = region
            if x >= full_width or y >= full_height:
                error = RequestError(f"the region {region} lies outside the level, which is {full_width}x{full_height}")
                error.index = len(clipped)
                raise error
            if x + width > full_width or y + height > full_height:
                region = x, y, min(width, full_width - x), min(height, full_height - y)
            clipped.append(region)
        return clipped

    def __reduce__(self) -> tuple[Any, ...]:
        path = self._open_source()[0].path()
        return functools.partial(TiffImage, **self._choices, salvage=self._salvage, backend=self._backend), (path,)


def open_tiff(
    source: FileSource,
    level: int = 0,
    plane: int | None = None,
    *,
    series: int = 0,
    color: Color = None,
    color_space: ColorSpace = None,
    salvage: bool = False,
    backend: str = "auto",
) -> TiffImage:
    """Opens one level of a TIFF, BigTIFF or SVS file whose tiles or strips are JPEG 2000. It needs tifffile.

    plane: of a Z, T or C stack, in the file's order. By default the first, or if they are all channels, all of them.
    color: as imread's. None turns YCbCr into RGB, and "raw" gives the tiles' own samples.
    color_space: "rgb" or "ycbcr" says what those are. By default that follows from the tags, the tiles and the writer.
    salvage: reads give what can be decoded of damaged tiles, with a DamageWarning. One whose headers are lost is 0.
    """
    return TiffImage(
        source, level, plane, series=series, color=color, color_space=color_space, salvage=salvage, backend=backend
    )

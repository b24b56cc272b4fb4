"""One level of a TIFF as a level of a mosaic: what its tiles hold."""

from collections.abc import Sequence
from typing import Self

from .. import _native
from .._arguments import SAMPLE_TYPES, Color, selection_of
from .._errors import Error, FileWarning, RequestError, warn
from .._mosaic import TiledFile, sample_tile
from .colors import BLACK_IS_ZERO, RGB, YCBCR, ColorSpace
from .directories import Directory


def check_color_space(color_space: ColorSpace) -> None:
    if color_space not in (None, "rgb", "ycbcr"):
        raise RequestError(f"color_space must be None, 'rgb' or 'ycbcr', not {color_space!r}")


class Level:
    """It reads the table of tiles, and one tile's headers."""

    def __init__(self, file: TiledFile, directory: Directory, color: Color, color_space: ColorSpace) -> None:
        self._file, self._directory, self._tiles = file, directory, directory.read_tiles(file)
        tile = sample_tile([file], self._tiles)
        self._colors, self.guess = directory.tags.tile_colors(tile.color_space if tile else None, color_space)
        if color != "raw":
            self._check_colors(color)
        self.tile_channels, self.dtype = directory.tile_channels, directory.dtype
        self._coded_dtype = self.dtype  # what the library is told that it writes
        self._depth, self._tile_levels = directory.bits, tile.levels if tile else 0
        if tile:
            _native.state_colors([tile], *self._colors)
            self._follow_tile(tile, color)

    def warn_of_guess(self, way_to_raw: str) -> None:
        advice = f'If the colours are wrong, {way_to_raw}; color_space="ycbcr" confirms the guess'
        warn(f"the TIFF's tiles are taken for YCbCr, {self.guess}. {advice}", FileWarning)

    def mosaic(
        self, smaller: Sequence[Self] = (), downsamples: Sequence[float] = (1,), white: bool = False
    ) -> _native.Image:
        """With this as its first level."""
        levels = [level._described(downsample) for level, downsample in zip((self, *smaller), downsamples, strict=True)]
        samples = self._directory.planes, self.tile_channels, SAMPLE_TYPES.index(self._coded_dtype), self._depth
        background = (1 << self._depth) - 1 if white and self.dtype.kind == "u" else 0
        profile = self._directory.icc_profile or b""
        return _native.open_mosaic([self._file.source], levels, *samples, background, False, profile)

    def _described(self, downsample: float) -> _native.MosaicLevel:
        own = self._directory
        size, tile = (own.width, own.height), (own.tile_shape[1], own.tile_shape[0])
        return _native.MosaicLevel(size, tile, downsample, self._tile_levels, self._colors, self._tiles.tobytes())

    def _check_colors(self, color: Color) -> None:
        """The library converts a codestream at a time, by what it can be told of its samples."""
        advice, photometric = 'color="raw" gives the samples', self._directory.tags.photometric
        if self._colors.space == _native.SPACE_YCBCR and self._directory.tile_channels < 3:
            raise Error(f"YCbCr is converted only where each tile has all three samples; {advice}", "unsupported")
        if color == "srgb" and photometric not in (BLACK_IS_ZERO, RGB, YCBCR):
            raise Error(f"photometric interpretation {photometric} cannot become sRGB; {advice}", "unsupported")

    def _follow_tile(self, tile: _native.Image, color: Color) -> None:
        ((_, _, channels, sample_type, depth),) = _native.shapes([tile], selection_of(color=color), [])
        coded, self._depth = SAMPLE_TYPES[sample_type], min(depth, 8 * self.dtype.itemsize)
        if color == "srgb":
            if self.dtype.kind != "u":
                raise Error(f"samples of {self.dtype} cannot become sRGB", "unsupported")
            self.tile_channels, self.dtype, self._coded_dtype, self._depth = channels, coded, coded, depth
        elif coded.kind != self.dtype.kind and depth == 8 * self.dtype.itemsize:
            self._coded_dtype = coded  # the same bits: Bio-Formats codes int16 as unsigned
        elif coded.kind == "u" and self.dtype.kind != "u" and depth == self._directory.bits:
            raise Error(f"the TIFF has {self.dtype} samples of {depth} bits in unsigned tiles", "unsupported")

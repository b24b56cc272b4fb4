"""DICOM slides (PS3.3, A.32.8): a file or more for each level, whose frames are tiles."""

import importlib
import os
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt

from .. import _native
from .._arguments import SAMPLE_TYPES
from .._dicom.dataset import describe, enter_pixel_data, frame_count, group_of, is_jpeg_2000, pixel_data, syntax_of
from .._errors import Error, FileWarning, RequestError, parser_failures, warn
from .._mosaic import TiledFile, Tiles, sample_tile
from .pyramid import Pyramid

WHAT = "the DICOM slide"
WHOLE_SLIDE_IMAGE = "1.2.840.10008.5.1.4.1.1.77.1.6"
PER_FRAME_GROUPS = 0x52009230  # the tag, from which on a header grows with the frames
ITEM_HEADER_BYTES = 8
PAST_THE_END = 1 << 62  # an offset


class Instance(NamedTuple):
    file: TiledFile
    header: Any

    @property
    def size(self) -> tuple[int, int]:
        return int(self.header.TotalPixelMatrixColumns), int(self.header.TotalPixelMatrixRows)


def is_dicom(file: TiledFile) -> bool:
    with file.parsing() as raw:
        return bytes(raw.read(132)[128:]) == b"DICM"


def files_in(folder: str) -> list[TiledFile]:
    with parser_failures(WHAT):
        paths = sorted(entry.path for entry in os.scandir(folder) if entry.is_file() and os.access(entry, os.R_OK))
    return [file for path in paths if is_dicom(file := TiledFile(path, WHAT))]


class DicomPyramid(Pyramid):
    """Of several focal planes or optical paths, it has the first."""

    def __init__(self, files: list[TiledFile], chosen: TiledFile | None) -> None:
        """`chosen` tells which slide, if the files are of several."""
        with parser_failures(WHAT):
            volumes = _volumes_of(files, chosen)
            self.sizes = sorted({volume.size for volume in volumes}, reverse=True)
            self._levels = [[volume for volume in volumes if volume.size == size] for size in self.sizes]
            self.files = [volume.file for volume in volumes]
            first = self._levels[0][0].header
            self._pixels = describe(first)
            self.channels = self._pixels.size[2]
            spacing = group_of(first, 0, "PixelMeasuresSequence").get("PixelSpacing")
            self.mpp = 500 * (float(spacing[0]) + float(spacing[1])) if spacing else None
            self.icc_profile = (first.get("OpticalPathSequence") or [first])[0].get("ICCProfile") or None
            self._depth = int(first.BitsStored)
            if not all(all(volume.size + describe(volume.header).size) for volume in volumes):
                raise Error("one of the DICOM slide's levels, or its tiles, has no pixels")

    def mosaic(self) -> _native.Image:
        levels, guesses = [], set()
        for instances, downsample in zip(self._levels, self.downsamples, strict=True):
            pixels, tiles = describe(instances[0].header), self._tiles_of(instances)
            tile = sample_tile(self.files, tiles, ITEM_HEADER_BYTES)
            colors, guess = pixels.colors(is_plain=bool(tile and tile.color_space == _native.SPACE_UNKNOWN))
            guesses.add(guess)
            sizes = instances[0].size, (pixels.size[1], pixels.size[0])
            levels.append(_native.MosaicLevel(*sizes, downsample, tile.levels if tile else 0, colors, tiles.tobytes()))
        for guess in filter(None, guesses):
            warn(guess, FileWarning)
        samples = 1, self.channels, SAMPLE_TYPES.index(self._pixels.dtype()), self._depth
        white = (1 << self._depth - self._pixels.signed) - 1
        sources = [file.source for file in self.files]
        return _native.open_mosaic(sources, levels, *samples, white, True, self.icc_profile or b"")

    def _tiles_of(self, instances: list[Instance]) -> Tiles:
        grid = Grid(instances[0])
        tiles = np.zeros((grid.count, 3), np.uint64)
        for file, _ in instances:
            with file.parsing() as raw:
                header = importlib.import_module("pydicom").dcmread(raw, stop_before_pixels=True)
                enter_pixel_data(raw)
                data = pixel_data(header, raw)
                data.count(True)
                places = grid.places_of(header)
                found = np.frombuffer(data.tiles(number := self.files.index(file)), np.uint64).reshape(-1, 3)
            frames = np.full((len(places), 3), (PAST_THE_END, 1, number), np.uint64)  # which is damage
            frames[: len(found)] = found[: len(places)]
            taken = np.flatnonzero(places >= 0)
            taken = taken[tiles[places[taken], 1] == 0]
            tiles[places[taken]] = frames[taken]
        return tiles


class Grid:
    """The tiles of a level."""

    def __init__(self, first: Instance) -> None:
        (width, height), self._tile = first.size, (first.header.Columns, first.header.Rows)
        self._across, self._down = -(-width // self._tile[0]), -(-height // self._tile[1])
        self.count = self._across * self._down
        _native.check_size(0, 0, max_pixels=0, host_bytes=min(24 * 4 * self.count, PAST_THE_END))
        self._plane: tuple[Any, Any] | None = None  # the depth and the optical path of the first frame

    def places_of(self, header: Any) -> npt.NDArray[np.int64]:
        """Each frame's in raster order, or -1 if it belongs to another plane."""
        if (header.Columns, header.Rows) != self._tile:
            raise Error("the files of one of the DICOM slide's levels have tiles of different sizes", "unsupported")
        if header.get("DimensionOrganizationType") == "TILED_FULL" or self.count == frame_count(header) == 1:
            first = min(int(header.get("ConcatenationFrameOffsetNumber") or 0), self.count)
            return np.arange(first, min(first + frame_count(header), self.count))
        return np.array([self._place_of(header, frame) for frame in range(frame_count(header))], np.int64)

    def _place_of(self, header: Any, frame: int) -> int:
        position = group_of(header, frame, "PlanePositionSlideSequence")
        if position is header:
            raise Error(f"frame {frame} of the DICOM slide has no position, and the frames are not TILED_FULL")
        path = group_of(header, frame, "OpticalPathIdentificationSequence").get("OpticalPathIdentifier")
        is_flat = header.get("TotalPixelMatrixFocalPlanes") == 1  # though its focus may follow the tissue
        plane = None if is_flat else position.get("ZOffsetInSlideCoordinateSystem"), path
        self._plane = self._plane or plane
        column, left = divmod(position.ColumnPositionInTotalImagePixelMatrix - 1, self._tile[0])
        row, top = divmod(position.RowPositionInTotalImagePixelMatrix - 1, self._tile[1])
        if left or top:
            raise Error(f"frame {frame} of the DICOM slide does not lie on the grid of its tiles", "unsupported")
        is_shown = plane == self._plane and 0 <= column < self._across and 0 <= row < self._down
        return int(row * self._across + column) if is_shown else -1


def _read_instance(file: TiledFile) -> Instance:
    with file.parsing() as raw:
        reader = importlib.import_module("pydicom.filereader")
        return Instance(file, reader.read_partial(raw, stop_when=lambda tag, *_: tag >= PER_FRAME_GROUPS))


def _volumes_of(files: list[TiledFile], chosen: TiledFile | None) -> list[Instance]:
    """Those of the pyramid, and not the label, the overview or the thumbnail."""
    if chosen and (own := _read_instance(chosen).header).get("SOPClassUID") != WHOLE_SLIDE_IMAGE:
        raise Error("the DICOM file is not part of a whole slide image; read_dicom reads others", "unsupported")
    volumes = [
        instance
        for instance in map(_read_instance, files)
        if instance.header.get("SOPClassUID") == WHOLE_SLIDE_IMAGE
        and "VOLUME" in instance.header.get("ImageType", ())
        and (not chosen or instance.header.get("SeriesInstanceUID") == own.get("SeriesInstanceUID"))
    ]
    series = {volume.header.get("SeriesInstanceUID") for volume in volumes}
    if not series:
        raise Error("none of the files is a level of a DICOM slide", "unsupported")
    if len(series) > 1:
        raise RequestError(f"the files are of {len(series)} DICOM slides; give a file of the one that you want")
    for _, header in volumes:
        if not is_jpeg_2000(header):
            name = getattr(syntax_of(header), "name", None)
            raise Error(f"the DICOM slide's transfer syntax is {name!r}, not JPEG 2000 or HTJ2K", "unsupported")
    return sorted(volumes, key=lambda volume: int(volume.header.get("InstanceNumber") or 0))

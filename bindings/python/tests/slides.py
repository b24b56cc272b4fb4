"""Slides for the tests, as Aperio's scanners and DICOM's converters lay them out."""

import itertools
import struct

import numpy as np
import PIL.Image
from pictures import dicom_dataset, encode

MPP = 0.499


def pyramid(picture, *factors):
    return [picture, *(np.asarray(PIL.Image.fromarray(picture).reduce(factor)) for factor in factors)]


def tiles_of(level, tile, **coding):
    height, width = level.shape[:2]
    padded = np.pad(level, ((0, -height % tile), (0, -width % tile), (0, 0)))
    corners = itertools.product(range(0, height, tile), range(0, width, tile))
    return [encode(padded[y : y + tile, x : x + tile], no_jp2=True, **coding) for y, x in corners]


def write_directories(path, levels, compression=33005, tile=32, profile=b""):
    """An Aperio file. Each level is its width, its height and its tiles, and equal tiles share their bytes."""
    file, link, offsets = bytearray(b"II*\0\0\0\0\0"), 4, {b"": 0}

    def append(data):
        offset = len(file)
        file.extend(data + bytes(len(data) % 2))
        return offset

    for width, height, tiles in levels:
        offsets |= {data: append(data) for data in dict.fromkeys(tiles) if data not in offsets}
        description = f"Aperio Image Library v1\r\n{width}x{height} ({tile}x{tile}) J2K/KDU Q=70|MPP = {MPP}\0"
        tags = {256: [width], 257: [height], 258: [8, 8, 8], 259: [compression], 262: [2], 270: description.encode()}
        tags |= {277: [3], 284: [1], 322: [tile], 323: [tile]}
        tags |= {324: [offsets[data] for data in tiles], 325: [len(data) for data in tiles]}
        tags |= {34675: profile} if profile else {}
        entries = b""
        for tag, values in tags.items():
            kind = {270: 2, 34675: 7}.get(tag, 4)
            data = struct.pack(f"<{len(values)}I", *values) if kind == 4 else values
            entries += struct.pack("<HHI", tag, kind, len(values))
            entries += data if len(data) == 4 else struct.pack("<I", append(data))
        struct.pack_into("<I", file, link, append(struct.pack("<H", len(tags)) + entries + bytes(4)))
        link = len(file) - 4
    path.write_bytes(file)
    return path


def write_slide(path, levels, compression=33005, tile=32, missing=(), profile=b""):
    """`missing` names tiles of the first level to leave out."""
    directories = [(*level.shape[1::-1], tiles_of(level, tile, mct=0)) for level in levels]
    for index in missing:
        directories[0][2][index] = b""
    return write_directories(path, directories, compression, tile, profile)


def item(**elements):
    import pydicom

    dataset = pydicom.Dataset()
    dataset.update(elements)
    return [dataset]


def slide_instance(level, frames, series, *, tile=32, places=None, kind="VOLUME", profile=b"", **encapsulation):
    """`places` has each frame's number in raster order, if they are sparse."""
    import pydicom

    height, width = level.shape[:2]
    dataset = dicom_dataset(frames, (tile, tile, 3), bits=8, interpretation="RGB", **encapsulation)
    dataset.SOPClassUID, dataset.SeriesInstanceUID = pydicom.uid.VLWholeSlideMicroscopyImageStorage, series
    dataset.ImageType = ["ORIGINAL", "PRIMARY", kind, "NONE"]
    dataset.TotalPixelMatrixColumns, dataset.TotalPixelMatrixRows = width, height
    dataset.OpticalPathSequence = item(OpticalPathIdentifier="1", ICCProfile=profile)
    dataset.SharedFunctionalGroupsSequence = item(PixelMeasuresSequence=item(PixelSpacing=[MPP / 1000] * 2))
    dataset.DimensionOrganizationType = "TILED_FULL" if places is None else "TILED_SPARSE"
    if places is not None:
        across = -(-width // tile)
        positions = (
            item(
                ColumnPositionInTotalImagePixelMatrix=place % across * tile + 1,
                RowPositionInTotalImagePixelMatrix=place // across * tile + 1,
                ZOffsetInSlideCoordinateSystem=0,
            )
            for place in places
        )
        dataset.PerFrameFunctionalGroupsSequence = [item(PlanePositionSlideSequence=each)[0] for each in positions]
    return dataset


def write_dicom_slide(folder, levels, missing=None, series="1.2.3", **options):
    """With `missing`, the first level is sparse: it lacks those tiles, and has the others backwards."""
    folder.mkdir(exist_ok=True)
    for number, level in enumerate(levels):
        frames, places = tiles_of(level, 32, mct=0), None
        if number == 0 and missing is not None:
            places = [place for place in reversed(range(len(frames))) if place not in missing]
            frames = [frames[place] for place in places]
        instance = slide_instance(level, frames, series, places=places, **options)
        instance.save_as(folder / f"{series}-{9 - number}.dcm", enforce_file_format=True)
    label = levels[0][:32, :32]
    instance = slide_instance(label, tiles_of(label, 32, mct=0), series, kind="LABEL")
    instance.save_as(folder / f"{series}-label.dcm", enforce_file_format=True)
    return folder

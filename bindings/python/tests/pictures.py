"""Pictures and files for the tests. Other libraries encode them, losslessly."""

import io
import itertools
import struct
import subprocess
import sys
import tarfile
import textwrap

import numpy as np
import PIL.Image


def noise(shape=(40, 56, 3), seed=0, dtype=np.uint8, bits=None):
    bits = bits or 8 * np.dtype(dtype).itemsize
    low = -(1 << (bits - 1)) if np.dtype(dtype).kind == "i" else 0
    return np.random.default_rng(seed).integers(low, low + (1 << bits), shape).astype(dtype)


def encode(picture, **options):
    """With Pillow, which writes tiles and layers."""
    file = io.BytesIO()
    PIL.Image.fromarray(picture).save(file, "JPEG2000", **{"num_resolutions": 3} | options)
    return file.getvalue()


def encode_deep(picture, bits=None, **options):
    """With imagecodecs, which writes any depth and sign."""
    import imagecodecs

    options = {"codecformat": "j2k", "reversible": True} | options
    return bytes(imagecodecs.jpeg2k_encode(picture, bitspersample=bits, **options))


def encoded_stack(count, shape=(40, 56, 3)):
    stack = noise((count, *shape))
    return stack, [encode(picture) for picture in stack]


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def assert_within(actual, expected, tolerance):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    assert np.abs(actual.astype(np.float64) - expected).max() <= tolerance


def dicom_dataset(codestreams, shape, *, bits=12, signed=False, interpretation="MONOCHROME2", **encapsulation):
    import pydicom

    dataset = pydicom.Dataset()
    dataset.file_meta = pydicom.FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEG2000Lossless
    dataset.SOPClassUID, dataset.SOPInstanceUID = pydicom.uid.SecondaryCaptureImageStorage, pydicom.uid.generate_uid()
    dataset.Rows, dataset.Columns, dataset.SamplesPerPixel = (*shape, 1)[:3]
    dataset.BitsAllocated, dataset.BitsStored, dataset.HighBit = 8 if bits <= 8 else 16, bits, bits - 1
    dataset.PixelRepresentation, dataset.PhotometricInterpretation = int(signed), interpretation
    dataset.NumberOfFrames, dataset.PlanarConfiguration = len(codestreams), 0
    dataset.add_new("PixelData", "OB", pydicom.encaps.encapsulate(codestreams, **encapsulation))
    return dataset


def write_slide(path, levels, compression=33005, tile=32, missing=()):
    """An Aperio file, with a directory for each level. `missing` names tiles of the first to leave out."""
    file = bytearray(b"II*\0\0\0\0\0")
    link = 4

    def append(data):
        offset = len(file)
        file.extend(data + bytes(len(data) % 2))
        return offset

    for number, level in enumerate(levels):
        height, width = level.shape[:2]
        padded = np.pad(level, ((0, -height % tile), (0, -width % tile), (0, 0)))
        corners = itertools.product(range(0, height, tile), range(0, width, tile))
        tiles = [encode(padded[y : y + tile, x : x + tile], no_jp2=True, mct=0) for y, x in corners]
        tiles = [b"" if number == 0 and index in missing else data for index, data in enumerate(tiles)]
        description = f"Aperio Image Library v1\r\n{width}x{height} ({tile}x{tile}) J2K/KDU Q=70|AppMag = 20\0"
        tags = {256: [width], 257: [height], 258: [8, 8, 8], 259: [compression], 262: [2], 270: description.encode()}
        tags |= {277: [3], 284: [1], 322: [tile], 323: [tile]}
        tags |= {324: [append(data) if data else 0 for data in tiles], 325: [len(data) for data in tiles]}
        entries = b""
        for tag, values in tags.items():
            kind, data = (2, values) if tag == 270 else (4, struct.pack(f"<{len(values)}I", *values))
            entries += struct.pack("<HHI", tag, kind, len(values))
            entries += data if len(data) == 4 else struct.pack("<I", append(data))
        struct.pack_into("<I", file, link, append(struct.pack("<H", len(tags)) + entries + bytes(4)))
        link = len(file) - 4
    path.write_bytes(file)
    return path


def run_python(script, *arguments, timeout=60):
    """Runs a script in a process of its own, and returns what it prints."""
    command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    assert done.returncode == 0, f"status {done.returncode}: {done.stdout}{done.stderr}"
    return done.stdout


def encode_scene(picture, tile=512):
    """As satellite scenes are: in tiles, ordered by resolution, with precincts and PLT."""
    coding = {"num_resolutions": 4, "progression": "RPCL", "precinct_size": (128, 128), "codeblock_size": (32, 32)}
    return encode(picture, tile_size=(tile, tile), plt=True, **coding)


def tar_of(files, mode="w"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as archive:
        for number, file in enumerate(files):
            member = tarfile.TarInfo(str(number))
            member.size = len(file)
            archive.addfile(member, io.BytesIO(file))
    return data.getvalue()

"""Pictures and files for the tests. Other libraries encode them, losslessly."""

import io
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


def smooth(shape, seed=0):
    """Waves that are too long for dropped levels to change them much."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[: shape[0], : shape[1]]
    waves = [np.sin(x / rng.uniform(25, 40) + c) + np.cos(y / rng.uniform(25, 40) - c) for c in range((*shape, 1)[2])]
    return (128 + 60 * np.stack(waves, -1)).round().astype(np.uint8).reshape(shape)


def resized(picture, size, region=None):
    """By Pillow's bilinear filter."""
    x, y, width, height = region or (0, 0, *picture.shape[1::-1])
    return np.asarray(PIL.Image.fromarray(picture[y : y + height, x : x + width]).resize(size, PIL.Image.BILINEAR))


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

"""What the samples of each writer's tiles are."""

import os
import pickle

import jp2cuda
import numpy as np
import PIL.Image
import pytest
import tifffile
from cases import CASES, answer, needs_cases
from pictures import assert_same, assert_within, encode_deep, noise

SAMPLES = noise((32, 64, 3))
AS_RGB = np.asarray(PIL.Image.frombytes("YCbCr", (64, 32), SAMPLES.tobytes()).convert("RGB"))
APERIO = "Aperio Image Library v1\r\n64x32 (32x32) J2K/YUV16 Q=70"


def write(path, samples, compression=34712, *, mct=False, coded=None, levels=1, **tags):
    """Further levels repeat the first tile, in directories that name no writer."""
    tiles = [encode_deep(tile, mct=mct) for tile in np.split(samples.view(coded or samples.dtype), 2, axis=1)]
    options = {"dtype": samples.dtype, "tile": (32, 32), "compression": compression, "metadata": None}
    options |= {"software": False, "photometric": "rgb" if samples.ndim == 3 else "minisblack"}
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(iter(tiles), shape=samples.shape, subifds=levels - 1, **options | tags)
        for _ in range(1, levels):
            tiff.write(iter(tiles[:1]), shape=(16, 32, *samples.shape[2:]), subfiletype=1, **options)
    return path


@pytest.mark.parametrize(
    ("compression", "mct", "tags", "is_ycbcr", "guessed"),
    [
        (33003, False, {"description": APERIO}, True, False),
        (33003, False, {"description": APERIO, "software": "tifffile.py"}, True, False),
        (33003, True, {"description": APERIO}, False, False),
        (33003, False, {"software": "OME Bio-Formats 8.0.0"}, False, False),
        (33003, False, {"software": "tifffile.py"}, False, False),
        (33003, True, {}, False, False),
        (33003, False, {}, True, True),
        (33004, True, {}, True, True),
        (33004, True, {"description": APERIO}, True, True),
        (33004, False, {}, False, False),
        (33004, True, {"software": "another"}, False, False),
        (33005, False, {"description": APERIO}, False, False),
        (34712, False, {"photometric": "ycbcr", "subsampling": (1, 1)}, True, False),
    ],
)
def test_the_writer_and_the_tiles_tell_the_colours(cpu, tmp_path, recwarn, compression, mct, tags, is_ycbcr, guessed):
    path = write(tmp_path / "a.tif", SAMPLES, compression, mct=mct, **tags)
    slide = jp2cuda.open_tiff(path)
    for copy in (slide, slide, pickle.loads(pickle.dumps(slide))):
        assert_within(copy[:], AS_RGB if is_ycbcr else SAMPLES, int(is_ycbcr))
    assert_same(jp2cuda.open_tiff(path, color="raw")[:], SAMPLES)
    assert_same(jp2cuda.open_tiff(path, color_space="rgb")[:], SAMPLES)
    assert_within(jp2cuda.open_tiff(path, color_space="ycbcr", color="srgb")[:], AS_RGB, 1)
    assert [("color=" in str(each.message), each.filename) for each in recwarn] == [(True, __file__)] * guessed


@pytest.mark.parametrize(("compression", "mct"), [(33003, False), (33004, True)])
def test_a_lower_level_has_the_first_directorys_writer(cpu, tmp_path, compression, mct):
    path = write(tmp_path / "a.tif", SAMPLES, compression, mct=mct, levels=2, software="OME Bio-Formats 6.7.0")
    assert_same(jp2cuda.open_tiff(path, level=1)[:], SAMPLES[:16, :32])


def test_the_tags_give_the_matrix_and_the_range(backend, tmp_path):
    bt709 = (529, "2I", 3, (2126, 10000, 7152, 10000, 722, 10000))
    limited = (532, "2I", 6, (16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1))
    path = write(tmp_path / "a.tif", SAMPLES, extratags=[bt709, limited])
    with tifffile.TiffFile(path, mode="r+") as tiff:
        tiff.pages[0].tags["PhotometricInterpretation"].overwrite(6)
    y, cb, cr = np.moveaxis((SAMPLES - np.array([16, 128, 128])) / [219, 224, 224], 2, 0)
    expected = np.dstack([y + 1.5748 * cr, y - 0.1873 * cb - 0.4681 * cr, y + 1.8556 * cb])
    assert_within(jp2cuda.open_tiff(path)[:], (255 * expected.clip(0, 1)).round().astype(np.uint8), 1)


@pytest.mark.parametrize(("dtype", "coded"), [("i2", "u2"), ("i2", "i2"), ("i1", "u1"), ("u2", "i2")])
def test_the_tiffs_sign_wins_over_the_tiles(backend, tmp_path, dtype, coded):
    samples = noise((32, 64), dtype=dtype)
    slide = jp2cuda.open_tiff(write(tmp_path / "a.tif", samples, 33003, coded=coded))
    assert_same(np.asarray(slide.read(device="cpu" if backend == "cpu" else "cuda")), samples)


def test_colours_that_cannot_be_given_are_refused(cpu, tmp_path):
    path = write(tmp_path / "a.tif", SAMPLES, iccprofile=b"a profile")
    assert jp2cuda.open_tiff(path).icc_profile == b"a profile"
    with pytest.raises(jp2cuda.RequestError, match="color_space must be"):
        jp2cuda.open_tiff(path, color_space="hsv")
    with pytest.raises(jp2cuda.Error, match="cannot become sRGB"):
        jp2cuda.open_tiff(write(path, noise((32, 64)), photometric="miniswhite"), color="srgb")
    with pytest.raises(jp2cuda.Error, match="all three samples"):
        jp2cuda.open_tiff(write(path, noise((32, 64))), color_space="ycbcr")


def test_a_tiff_that_is_rewritten_while_it_is_open_fails(cpu, tmp_path):
    os.utime(write(tmp_path / "a.tif", SAMPLES), (0, 0))
    slide = jp2cuda.open_tiff(tmp_path / "a.tif")
    write(tmp_path / "a.tif", np.roll(SAMPLES, 32, axis=1))
    with pytest.raises(jp2cuda.Error, match="changed since it was opened"):
        slide[:]


@needs_cases
@pytest.mark.parametrize(
    ("name", "expected", "tolerance"),
    [
        ("aperio_422.svs", "slide_paired", 2),
        ("aperio_444.svs", "slide", 2),
        ("bioformats_33003.ome.tif", "slide", 0),
        ("bioformats_33004.ome.tif", "slide", 0),
        ("int16.tif", "tif_int16", 0),
        ("tifffile_33003.tif", "slide", 0),
        ("tifffile_33004.tif", "slide", 0),
        ("vips_33004.tif", "slide", 3),
    ],
)
def test_each_writers_file_has_its_colours(backend, recwarn, name, expected, tolerance):
    assert_within(jp2cuda.open_tiff(CASES / f"tif_{name}")[:], answer(expected), tolerance)
    assert len(recwarn) == ("vips" in name)

import io
from pathlib import Path

import jp2cuda
import numpy as np
import pydicom
import pytest
from pictures import assert_same, assert_within, dicom_dataset, encode_deep, noise
from pydicom.encaps import encapsulate
from pydicom.pixels import pixel_array

# Every JPEG 2000 file that comes with pydicom and that it can read.
PYDICOM_FILES = {
    "693_J2KI.dcm": 0,
    "GDCMJ2K_TextGBR.dcm": 0,
    "J2K_pixelrep_mismatch.dcm": 0,
    "JPEG2000.dcm": 1,
    "MR_small_jp2klossless.dcm": 0,
    "SC_rgb_gdcm_KY.dcm": 0,
    "examples_jpeg2k.dcm": 0,
}
VOLUME = noise((20, 16, 24), dtype=np.int16, bits=12)
FRAMES = [encode_deep(frame, 12) for frame in VOLUME]


def volume(**options):
    return dicom_dataset(FRAMES, (16, 24), signed=True, **options)


def saved(dataset, path):
    dataset.save_as(path, enforce_file_format=True)
    return path


def assert_like_pylibjpeg(source, tolerance=0):
    jp2cuda.register("pydicom")
    expected = pixel_array(source, decoding_plugin="pylibjpeg")
    assert_within(pixel_array(source, decoding_plugin="jp2cuda"), expected, tolerance)
    assert_within(jp2cuda.read_dicom(source), expected, tolerance)


@pytest.mark.parametrize(("name", "tolerance"), PYDICOM_FILES.items())
def test_pydicoms_own_files_match_pylibjpeg(backend, name, tolerance):
    assert_like_pylibjpeg(Path(pydicom.__file__).parent / "data/test_files" / name, tolerance)


@pytest.mark.parametrize(("dtype", "bits", "signed"), [("u2", 12, True), ("i2", 12, False), ("u2", 16, True)])
def test_the_datasets_sign_wins_over_the_codestreams(backend, dtype, bits, signed):
    frames = [encode_deep(frame, bits) for frame in noise((2, 16, 24), dtype=dtype, bits=bits)]
    dataset = dicom_dataset(frames, (16, 24), bits=bits, signed=signed)
    assert_like_pylibjpeg(dataset)
    if backend != "cpu":
        assert_same(jp2cuda.read_dicom(dataset, 1, device="cuda").numpy(), dataset.pixel_array[1])


def test_a_shallow_codestream_fills_the_datasets_type(backend):
    assert_like_pylibjpeg(dicom_dataset([encode_deep(noise((16, 24)))], (16, 24), bits=12))


def test_ybr_full_becomes_rgb(backend):
    frame = encode_deep(noise((16, 24, 3)), mct=False)
    assert_like_pylibjpeg(dicom_dataset([frame], (16, 24, 3), bits=8, interpretation="YBR_FULL"), 1)


@pytest.mark.parametrize("encapsulation", [{}, {"has_bot": False}, {"fragments_per_frame": 3}], ids=str)
def test_frames_are_chosen_as_numpy_would(cpu, tmp_path, encapsulation):
    dataset = volume(**encapsulation)
    path = saved(dataset, tmp_path / "a.dcm")
    for source in (lambda: dataset, lambda: path, lambda: io.BytesIO(path.read_bytes())):
        assert_same(jp2cuda.read_dicom(source()), VOLUME)
        for frames in (3, -1, [4], [7, 2, 7], slice(None, None, -1), range(1, 19), np.arange(2)):
            assert_same(jp2cuda.read_dicom(source(), frames), VOLUME[frames])


def test_a_list_of_files_is_a_series(device_backend, tmp_path):
    paths = [saved(dicom_dataset([FRAMES[n]], (16, 24), signed=True), tmp_path / f"{n}.dcm") for n in range(3)]
    assert_same(jp2cuda.read_dicom(paths, device="cuda").numpy(), VOLUME[:3])
    with pytest.raises(FileNotFoundError, match=r"^dataset 3: "):
        jp2cuda.read_dicom([*paths, tmp_path / "gone.dcm"])


@pytest.mark.parametrize(
    ("changes", "frames", "message"),
    [
        ({}, 20, "there is no frame 20"),
        ({"NumberOfFrames": 21}, None, "no frame 20"),
        ({"PixelData": encapsulate([*FRAMES[:19], encode_deep(VOLUME[0, :9], 12)])}, None, "^frame 19: its shape"),
        ({"PixelData": b"junk" * 9}, None, "cannot be read"),
    ],
)
@pytest.mark.filterwarnings("ignore:the codestream's shape")
def test_a_dataset_that_does_not_fit_is_an_error(cpu, changes, frames, message):
    dataset = volume()
    dataset.update(changes)
    with pytest.raises(jp2cuda.Error, match=message):
        jp2cuda.read_dicom(dataset, frames)


def test_long_frames_are_read_from_a_path(cpu, tmp_path):
    """They are too long for the library to read whole when it opens them."""
    frames = noise((3, 448, 448))
    dataset = dicom_dataset([*map(encode_deep, frames)], (448, 448), bits=8)
    dataset.save_as(tmp_path / "a.dcm", enforce_file_format=True)
    assert_same(jp2cuda.read_dicom(tmp_path / "a.dcm"), frames)
    assert_same(jp2cuda.read_dicom(tmp_path / "a.dcm", [2, 0, 2]), frames[[2, 0, 2]])

"""read_dicom's sorting and rescaling, and series of several transfer syntaxes."""

import jp2cuda
import numpy as np
import pydicom
import pytest
from pictures import assert_same, dicom_dataset, encode, noise
from slides import item

SLICES = noise((4, 16, 24), dtype=np.uint16, bits=12)
SAGITTAL = [0, 1, 0, 0, 0, -1]  # whose normal points to lesser x
SHUFFLED = [2, 0, 3, 1]
HOUNSFIELD = np.stack([SLICES[n] * (n + 0.5) - 1024 for n in range(4)]).astype(np.float32)


def slice_of(number, is_plain=False):
    dataset = dicom_dataset([encode(SLICES[number], no_jp2=True)], (16, 24), bits=16)
    dataset.ImageOrientationPatient, dataset.ImagePositionPatient = SAGITTAL, [-2.5 * number, number % 2, 7]
    dataset.RescaleSlope, dataset.RescaleIntercept = number + 0.5, -1024
    if is_plain:
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
        dataset.add_new("PixelData", "OW", SLICES[number].tobytes())
    return dataset


@pytest.fixture(params=[(), (1,), range(4)], ids=["jpeg-2000", "mixed", "uncompressed"])
def series(request, tmp_path):
    for number in range(4):
        slice_of(number, number in request.param).save_as(tmp_path / f"{number}.dcm", enforce_file_format=True)
    return [tmp_path / f"{number}.dcm" for number in SHUFFLED]


def test_a_series_is_sorted_and_rescaled_on_request(backend, series):
    assert_same(jp2cuda.read_dicom(series), SLICES[SHUFFLED])
    assert_same(jp2cuda.read_dicom(series, sort=True), SLICES)
    assert_same(jp2cuda.read_dicom(series, sort=True, rescale=True), HOUNSFIELD)
    assert_same(jp2cuda.read_dicom(series[3], rescale=True), HOUNSFIELD[1])
    assert jp2cuda.read_dicom(series, reduce=1).shape == (4, 8, 12)


def test_it_fills_out(device_backend, series):
    out = np.zeros((4, 24, 16), np.float32)
    jp2cuda.read_dicom(series, sort=True, rescale=True, out=out[::-1].transpose(0, 2, 1))
    assert_same(out, HOUNSFIELD[::-1].transpose(0, 2, 1))
    assert_same(jp2cuda.read_dicom(series[3], out=np.zeros((16, 24), np.int32)), SLICES[1].astype(np.int32))
    assert_same(jp2cuda.read_dicom(series, sort=True, rescale=True, device="cuda").numpy(), HOUNSFIELD)
    with pytest.raises(jp2cuda.RequestError, match="rescale needs float"):
        jp2cuda.read_dicom(series, rescale=True, out=np.zeros((4, 16, 24), np.int16))
    with pytest.raises(jp2cuda.RequestError, match="uint8"):
        jp2cuda.read_dicom(series, out=np.zeros((4, 16, 24), np.uint8))


def test_it_fills_a_tensor(cuda, series):
    torch = pytest.importorskip("torch")
    out = torch.zeros((4, 16, 24), device="cuda")
    assert_same(jp2cuda.read_dicom(series, sort=True, rescale=True, out=out).cpu().numpy(), HOUNSFIELD)


def test_the_frames_of_an_enhanced_dataset_have_their_own_places_and_slopes(cpu):
    dataset = dicom_dataset([encode(SLICES[n], no_jp2=True) for n in SHUFFLED], (16, 24), bits=16)
    dataset.SharedFunctionalGroupsSequence = item(PlaneOrientationSequence=item(ImageOrientationPatient=SAGITTAL))
    dataset.PerFrameFunctionalGroupsSequence = [
        item(
            PlanePositionSequence=item(ImagePositionPatient=[-n, 0, 0]),
            PixelValueTransformationSequence=item(RescaleSlope=n + 0.5, RescaleIntercept=-1024),
        )[0]
        for n in SHUFFLED
    ]
    assert_same(jp2cuda.read_dicom(dataset, sort=True, rescale=True), HOUNSFIELD)


def test_a_modality_lut_is_applied(cpu):
    dataset, table = slice_of(0), noise(4096, dtype=np.uint16)
    dataset.ModalityLUTSequence = item(LUTDescriptor=[4096, 0, 16])
    dataset.ModalityLUTSequence[0].add_new("LUTData", "US", table.tolist())
    assert_same(jp2cuda.read_dicom([dataset, slice_of(1)], rescale=True), np.stack([table[SLICES[0]], HOUNSFIELD[1]]))


def test_a_series_that_cannot_be_sorted_says_why(cpu):
    localiser, placeless = slice_of(1), slice_of(2)
    localiser.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    del placeless.ImagePositionPatient
    for other, cause in ((localiser, "not parallel"), (placeless, "no Image Position")):
        with pytest.raises(jp2cuda.RequestError, match=f"dataset 1 cannot be sorted: .*{cause}"):
            jp2cuda.read_dicom([slice_of(0), other], sort=True)


def test_stacking_monochrome1_with_monochrome2_warns(cpu):
    inverted = slice_of(1)
    inverted.PhotometricInterpretation = "MONOCHROME1"
    assert_same(jp2cuda.read_dicom([inverted, inverted]), SLICES[[1, 1]])
    with pytest.warns(jp2cuda.FileWarning, match="dataset 1: it is MONOCHROME1"):
        assert_same(jp2cuda.read_dicom([slice_of(0), inverted]), SLICES[:2])


def test_a_syntax_that_pydicom_cannot_decode_is_named(cpu):
    dataset = slice_of(0)
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.MPEG2MPML
    with pytest.raises(jp2cuda.Error, match="MPEG2"):
        jp2cuda.read_dicom(dataset)

"""Datasets that disagree with their codestreams."""

import io
import struct

import jp2cuda
import numpy as np
import PIL.Image
import pytest
from cases import CASES, answer, needs_cases
from pictures import assert_same, assert_within, dicom_dataset, encode, encode_deep, noise
from pydicom.encaps import encapsulate, encapsulate_extended, itemize_fragment
from pydicom.pixels import pixel_array

CINE = noise((4, 16, 24), dtype=np.uint16, bits=12)
FRAMES = [encode_deep(frame, 12) for frame in CINE]
CHOICES = [0, 1, 3, -1, [2, 0], slice(1, None)]


def cine(frames=FRAMES, **changes):
    dataset = dicom_dataset(frames, (16, 24))
    dataset.update(changes)
    return dataset


def as_file(dataset):
    file = io.BytesIO()
    dataset.save_as(file, enforce_file_format=True)
    file.seek(0)
    return file


def offsets_of(fragments):
    return np.cumsum([0, *(8 + len(part) + len(part) % 2 for part in fragments[:-1])]).tolist()


def pixel_data(fragments, table):
    items = [struct.pack(f"<{len(table)}I", *table), *fragments]
    return b"".join(itemize_fragment(item + bytes(len(item) % 2)) for item in items)


OFFSETS = offsets_of(FRAMES)
HALVES = [half for frame in FRAMES for half in (frame[:200], frame[200:])]


@pytest.mark.parametrize("count", [None, 1, 2], ids=lambda count: f"says {count}")
@pytest.mark.parametrize("table", [OFFSETS, OFFSETS[:2], []], ids=["table", "short table", "no table"])
def test_frames_beyond_the_stated_count_are_kept(cpu, count, table):
    dataset = cine(NumberOfFrames=count, PixelData=pixel_data(FRAMES, table))
    for frames in [None, *CHOICES]:
        with pytest.warns(jp2cuda.FileWarning, match=f"has 4 frames, and the dataset says {count or 1}"):
            assert_same(jp2cuda.read_dicom(as_file(dataset), frames), CINE if frames is None else CINE[frames])


WRONG_TABLES = {
    "zeros": (FRAMES, [0] * 4),
    "from the table's own start": (FRAMES, [offset + 24 for offset in OFFSETS]),
    "without the items' headers": (FRAMES, [offset - 8 * n for n, offset in enumerate(OFFSETS)]),
    "out of order": (FRAMES, [OFFSETS[n] for n in (0, 2, 1, 3)]),
    "one entry astray": (FRAMES, [0, OFFSETS[1] + 2, *OFFSETS[2:]]),
    "past the end": (FRAMES, [*OFFSETS[:3], 1 << 31]),
    "of the fragments": (HALVES, offsets_of(HALVES)),
    "of the first fragments": (HALVES, offsets_of(HALVES)[:4]),
}


@pytest.mark.parametrize("extended", [False, True], ids=["basic", "extended"])
@pytest.mark.parametrize("fault", WRONG_TABLES)
@pytest.mark.filterwarnings("ignore:the offset table is wrong")
def test_a_wrong_offset_table_gives_way_to_the_codestreams(cpu, fault, extended):
    fragments, table = WRONG_TABLES[fault]
    dataset = cine(PixelData=pixel_data(fragments, [] if extended else table))
    if extended:
        dataset.ExtendedOffsetTable = dataset.ExtendedOffsetTableLengths = np.array(table, "<u8").tobytes()
    with pytest.warns(jp2cuda.FileWarning, match="the offset table is wrong"):
        assert_same(jp2cuda.read_dicom(dataset), CINE)
    for frames in CHOICES:
        assert_same(jp2cuda.read_dicom(dataset, frames), CINE[frames])


@pytest.mark.parametrize("extended", [False, True], ids=["basic", "extended"])
def test_a_sound_table_spares_reading_the_other_frames(cpu, extended):
    class Counting(io.BytesIO):
        def read(self, size=-1):
            reads.append(size)
            return super().read(size)

    dataset, reads = cine(FRAMES * 500), []
    if extended:
        tables = encapsulate_extended(FRAMES * 500)
        dataset.PixelData, dataset.ExtendedOffsetTable, dataset.ExtendedOffsetTableLengths = tables
    assert_same(jp2cuda.read_dicom(Counting(as_file(dataset).read()), range(1000, 1020)), np.tile(CINE, (5, 1, 1)))
    assert len(reads) < 200


def test_a_jp2_file_that_is_split_before_its_codestream_is_one_frame(cpu):
    files = [encode(frame) for frame in CINE]
    padded = [file.replace(b"\0\0\0\x2djp2h", b"\0\0\0\x09free\0\0\0\0\x2djp2h") for file in files]  # to split evenly
    fragments = [part for file in padded for at in [file.index(b"jp2c") + 4] for part in (file[:at], file[at:])]
    assert len(fragments[0]) % 2 == 0
    assert_same(jp2cuda.read_dicom(cine(PixelData=pixel_data(fragments, []))), CINE)


@pytest.mark.parametrize("has_table", [True, False], ids=["table", "no table"])
def test_a_frame_whose_start_is_lost_keeps_its_place(backend, has_table):
    frames = [FRAMES[0], bytes(60) + FRAMES[1][60:], *FRAMES[2:]]
    dataset = cine(PixelData=encapsulate(frames, 2, has_table))
    assert_same(jp2cuda.read_dicom(dataset, [0, 2, 3]), CINE[[0, 2, 3]])
    with pytest.raises(jp2cuda.Error, match=r"^frame 1: .*salvage=True"):
        jp2cuda.read_dicom(dataset)
    with pytest.warns(jp2cuda.DamageWarning, match="^frame 1: "):
        salvaged = jp2cuda.read_dicom(dataset, salvage=True, device="cpu" if backend == "cpu" else "cuda")
    assert_same(np.asarray(salvaged), CINE * np.uint16([1, 0, 1, 1])[:, None, None])


def test_a_fragment_whose_length_is_wrong_takes_in_no_other(cpu):
    data = bytearray(pixel_data(HALVES, []))
    data[data.index(HALVES[6]) - 1] = 1
    with pytest.raises(jp2cuda.Error, match=r"^frame 3: .*salvage=True"):
        jp2cuda.read_dicom(cine(PixelData=bytes(data)))


def test_a_file_that_has_lost_its_last_frames_is_damaged(cpu):
    data = as_file(cine()).read()
    cut = io.BytesIO(data[: data.index(FRAMES[2]) - 8])
    assert_same(jp2cuda.read_dicom(cut, 1), CINE[1])
    for frames in (None, -1):
        with pytest.raises(jp2cuda.Error, match=r"no frame 2.*salvage=True") as caught:
            jp2cuda.read_dicom(cut, frames)
        assert caught.value.code == "damaged"
    with pytest.warns(jp2cuda.DamageWarning, match="no frame 2"):
        assert_same(jp2cuda.read_dicom(cut, salvage=True), CINE[:2])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"BitsAllocated": 8, "BitsStored": 8}, "has 12 bits, and the dataset allocates 8"),
        ({"Rows": 24, "Columns": 16}, r"shape is \(16, 24, 1\), and the dataset says \(24, 16, 1\)"),
        ({"SamplesPerPixel": 3, "PhotometricInterpretation": "YBR_FULL"}, r"the dataset says \(16, 24, 3\)"),
    ],
)
def test_the_codestreams_depth_and_shape_win_with_one_warning(backend, changes, message):
    with pytest.warns(jp2cuda.FileWarning, match=message) as warned:
        assert_same(jp2cuda.read_dicom([cine(**changes)] * 2), np.concatenate([CINE] * 2))
    assert len(warned) == 1
    jp2cuda.register("pydicom")
    with pytest.raises(RuntimeError, match="read_dicom reads it"):
        pixel_array(cine(**changes), decoding_plugin="jp2cuda")


def test_a_deeper_codestream_still_takes_the_datasets_sign(cpu):
    with pytest.warns(jp2cuda.FileWarning, match="12 bits"):
        decoded = jp2cuda.read_dicom(cine(BitsAllocated=8, PixelRepresentation=1))
    assert_same(decoded, np.where(CINE < 2048, CINE, CINE.astype(int) - 4096).astype(np.int16))


def test_each_frame_under_an_ict_label_is_judged_by_its_own_codestream(backend):
    rgb = noise((16, 24, 3))
    ycbcr = PIL.Image.fromarray(rgb).convert("YCbCr")
    plain, transformed = encode_deep(np.asarray(ycbcr), mct=False), encode_deep(rgb, mct=True)
    dataset = dicom_dataset([transformed, plain, plain], rgb.shape, bits=8, interpretation="YBR_ICT")
    expected = np.stack([rgb, *[np.asarray(ycbcr.convert("RGB"))] * 2])
    jp2cuda.register("pydicom")
    for read in (jp2cuda.read_dicom, lambda dataset: pixel_array(dataset, decoding_plugin="jp2cuda")):
        with pytest.warns(jp2cuda.FileWarning, match="YBR_ICT, but the codestream has no colour transform"):
            assert_within(read(dataset), expected, 1)


def test_a_series_may_mix_rgb_with_ycbcr_of_either_range(backend):
    grays = np.uint8([[[16, 128, 128], [235, 128, 128]]]).repeat(8, 0).repeat(8, 1)
    labels = ("RGB", "YBR_FULL", "YBR_PARTIAL_422")
    series = [dicom_dataset([encode_deep(grays, mct=False)], grays.shape, bits=8, interpretation=n) for n in labels]
    corners = jp2cuda.read_dicom(series)[:, 0, ::8].tolist()
    assert corners == [[[16, 128, 128], [235, 128, 128]], [[16] * 3, [235] * 3], [[0] * 3, [255] * 3]]


@needs_cases
@pytest.mark.parametrize(
    ("name", "expected", "tolerance", "warning"),
    [
        ("allocated8_coded12", "cine_0", 0, "12 bits"),
        ("bad_table", "cine", 0, "offset table"),
        ("four_components", "rgb", 0, "shape"),
        ("fragments", "cine", 0, None),
        ("ict_label_422", "rgb_paired", 2, None),
        ("ict_label_444", "rgb", 2, "taken for YCbCr"),
        ("more_frames", "cine", 0, "4 frames"),
        ("no_frame_count", "cine", 0, "4 frames"),
        ("not_encapsulated", "cine_0", 0, "not encapsulated"),
        ("rgb_with_mct", "rgb", 0, None),
        ("sign13", "dcm_sign13", 0, None),
    ],
)
def test_files_as_writers_get_them_wrong(backend, recwarn, name, expected, tolerance, warning):
    decoded = jp2cuda.read_dicom(CASES / f"dcm_{name}.dcm")
    assert_within(decoded[..., :3] if name == "four_components" else decoded, answer(expected), tolerance)
    told = [str(each.message) for each in recwarn if each.category is jp2cuda.FileWarning]
    assert [warning in text for text in told] == [True] * bool(warning)

"""Damage is a failure unless it is to be salvaged, and a short file cannot take the host's memory."""

import io
import pickle
import struct
import tracemalloc

import jp2cuda
import numpy as np
import PIL.Image
import pytest
import tifffile
from cases import CASES, answer, needs_cases
from pictures import assert_same, dicom_dataset, encode, noise
from pydicom.pixels import pixel_array
from slides import write_slide

PICTURE = noise((64, 96))
WHOLE = encode(PICTURE, tile_size=(32, 32), no_jp2=True)
LAST_TILE = WHOLE.rindex(b"\xff\x90\x00\x0a")
DAMAGED = {
    "cut in a tile": WHOLE[:-500],
    "cut between tiles": WHOLE[:LAST_TILE],
    "zeroed tail": WHOLE[:-1500] + bytes(1500),
}
ADVICE = r"tile \d.*; salvage=True gives what can be decoded$"


def by_pydicom(file, **options):
    jp2cuda.register("pydicom")
    return pixel_array(dicom_dataset([file], PICTURE.shape, bits=8), decoding_plugin="jp2cuda", **options)


READERS = {
    "imread": jp2cuda.imread,
    "imread_batch": lambda file, **options: jp2cuda.imread_batch([WHOLE, file], **options)[1],
    "batches": lambda file, **options: list(jp2cuda.batches([WHOLE, file], size=1, **options))[1][0],
    "read": lambda file, **options: jp2cuda.open(file).read(**options),
    "read_windows": lambda file, **options: jp2cuda.open(file).read_windows([(0, 0, 96, 64)], **options)[0],
    "slicing": lambda file, **options: jp2cuda.open(file, **options)[:],
    "a pickle": lambda file, **options: pickle.loads(pickle.dumps(jp2cuda.open(file, **options)))[:],
    "read_dicom": lambda file, **options: jp2cuda.read_dicom(dicom_dataset([file], (64, 96), bits=8), **options),
}


@pytest.fixture
def configure():
    yield jp2cuda.configure
    jp2cuda.configure()


@pytest.mark.parametrize("damage", DAMAGED)
@pytest.mark.parametrize("reader", READERS)
def test_damage_fails_unless_it_is_salvaged(backend, reader, damage):
    with pytest.raises(jp2cuda.Error, match=ADVICE) as caught:
        READERS[reader](DAMAGED[damage])
    assert (caught.value.code, str(caught.value).count("salvage")) == ("damaged", 1)
    with pytest.warns(jp2cuda.DamageWarning, match=r"tile \d") as warned:
        assert_same(READERS[reader](DAMAGED[damage], salvage=True)[:32], PICTURE[:32])
    assert [warning.filename for warning in warned] == [__file__]


def test_pydicom_fails_on_damage_unless_it_is_told_to_salvage(cpu):
    with pytest.raises(RuntimeError, match=ADVICE):
        by_pydicom(DAMAGED["cut in a tile"])
    with pytest.warns(jp2cuda.DamageWarning):
        assert_same(by_pydicom(DAMAGED["cut in a tile"], salvage=True)[:32], PICTURE[:32])


@pytest.mark.parametrize("damage", DAMAGED)
def test_the_damaged_item_is_named_and_spares_the_others(backend, damage):
    items = [WHOLE, DAMAGED[damage], WHOLE]
    with pytest.raises(jp2cuda.Error, match=r"^item 1: ") as caught:
        jp2cuda.imread_batch(items)
    assert caught.value.index == 1
    with pytest.warns(jp2cuda.DamageWarning, match="^item 1: "):
        assert_same(jp2cuda.imread_batch(items, salvage=True)[::2], np.stack([PICTURE] * 2))


def test_a_window_of_whole_tiles_is_no_damage(backend):
    assert_same(jp2cuda.open(DAMAGED["cut between tiles"])[:32], PICTURE[:32])


def test_a_read_may_refuse_what_its_image_would_salvage(cpu):
    with pytest.raises(jp2cuda.Error, match=ADVICE):
        jp2cuda.open(DAMAGED["cut in a tile"], salvage=True).read(salvage=False)


@pytest.mark.parametrize("file", [WHOLE[:-2], WHOLE + bytes(999)], ids=["no EOC", "padded"])
def test_a_whole_picture_with_an_untidy_end_is_no_damage(backend, file):
    assert_same(jp2cuda.imread(file), PICTURE)


@needs_cases
@pytest.mark.parametrize("name", ["cut.jp2", "zeroed_tail.jp2", "dcm_cut.dcm"])
def test_files_that_were_cut_or_zeroed_fail_or_give_their_whole_tiles(backend, name):
    read = jp2cuda.read_dicom if name.endswith("dcm") else jp2cuda.imread
    with pytest.raises(jp2cuda.Error, match="salvage=True"):
        read(CASES / name)
    with pytest.warns(jp2cuda.DamageWarning):
        assert_same(read(CASES / name, salvage=True)[:32], answer("gray_top"))


@pytest.mark.parametrize("harm", ["cut", "zeroed", "past the end", "at the end"])
def test_a_slide_with_a_damaged_tile_fails_only_where_that_is_read(backend, tmp_path, harm):
    picture = noise((64, 96, 3))
    path = write_slide(tmp_path / "a.svs", [picture])
    with tifffile.TiffFile(path, mode="r+") as tiff:
        offsets, sizes = list(tiff.pages[0].dataoffsets), list(tiff.pages[0].databytecounts)
        first_tile = slice(offsets[0], offsets[0] + sizes[0])
        offsets[0] = {"past the end": 1 << 30, "at the end": tiff.filehandle.size}.get(harm, offsets[0])
        sizes[0] -= 900 * (harm == "cut")
        tiff.pages[0].tags["TileOffsets"].overwrite(offsets)
        tiff.pages[0].tags["TileByteCounts"].overwrite(sizes)
    data = bytearray(path.read_bytes())
    if harm == "at the end":
        data += data[first_tile][:-900]
    if harm == "zeroed":
        data[first_tile] = bytes(sizes[0])
    path.write_bytes(data)

    for source in (path, io.BytesIO(data)):
        slide = jp2cuda.open_tiff(source)
        assert_same(slide[32:], picture[32:])
        with pytest.raises(jp2cuda.Error, match=r"^tile 0: .*salvage=True") as caught:
            slide.read_windows([(40, 0, 9, 9), (0, 0, 40, 40)])
        assert (caught.value.code, caught.value.index) == ("damaged", 1)
    with pytest.warns(jp2cuda.DamageWarning, match="^tile 0: "):
        salvaged = pickle.loads(pickle.dumps(jp2cuda.open_tiff(path, salvage=True)))[:]
    assert_same(salvaged[:, 32:], picture[:, 32:])
    assert salvaged[:32, :32].any() == (harm in ("cut", "at the end"))


def flat(width, height, tile=None):
    """Mid-gray in empty packets. Only its first tile is there."""
    size = struct.pack(">HH8IH3B", 41, 0, width, height, 0, 0, tile or width, tile or height, 0, 0, 1, 7, 1, 1)
    coding = bytes.fromhex("ff52 000c 00 00 0001 00 01 04 04 00 01 ff5c 0007 40 40 48 48 50")
    packets = bytes(sum(-(-(tile or width) >> shift) * -(-(tile or height) >> shift) for shift in (15, 16)))
    tile_part = struct.pack(">HHHIBBH", 0xFF90, 10, 0, 14 + len(packets), 0, 1, 0xFF93) + packets
    return b"\xff\x4f\xff\x51" + size + coding + tile_part + b"\xff\xd9"


@pytest.mark.parametrize("reader", ["imread", "read_windows", "read_dicom"])
def test_missing_tiles_fail_before_memory_is_taken(cpu, reader):
    file, side = flat(16384, 16384, tile=1024), 16384
    read = {
        "imread": lambda: jp2cuda.imread(file),
        "read_windows": lambda: jp2cuda.open(file).read_windows([(0, 0, side, side)]),
        "read_dicom": lambda: jp2cuda.read_dicom(dicom_dataset([file], (side, side), bits=8)),
    }[reader]
    decoded = jp2cuda.counter("frames-decoded")  # for imread, whose memory is not traced
    tracemalloc.start()
    try:
        with pytest.raises(jp2cuda.Error, match="tile 1 is missing"):
            read()
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
        assert jp2cuda.counter("frames-decoded") == decoded
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("reader", READERS)
def test_max_pixels_refuses_a_larger_picture(cpu, configure, reader):
    configure(max_pixels=64 * 96)
    assert_same(READERS[reader](WHOLE), PICTURE)
    configure(max_pixels=64 * 96 - 1)
    for salvage in (False, True):
        with pytest.raises(jp2cuda.Error, match=r"96x64 .* max_pixels is 6143") as caught:
            READERS[reader](WHOLE, salvage=salvage)
        assert caught.value.code == "limit"


def test_max_pixels_counts_what_is_asked_for(cpu, configure, tmp_path, monkeypatch):
    configure(max_pixels=48 * 32)
    assert jp2cuda.imread(WHOLE, reduce=1).shape == (32, 48)
    assert jp2cuda.imread(flat(30000, 30000), region=(9000, 9000, 2, 1)).tolist() == [[128, 128]]
    slide = jp2cuda.open_tiff(write_slide(tmp_path / "a.svs", [noise((64, 96, 3))]))
    assert_same(slide.read((48, 32, 999, 999)), noise((64, 96, 3))[32:, 48:])
    with pytest.raises(jp2cuda.Error, match="max_pixels"):
        slide[:33, :48]
    monkeypatch.setattr(PIL.Image, "DECODERS", {})
    jp2cuda.register("pillow")
    with pytest.raises(OSError, match="max_pixels"):
        PIL.Image.open(io.BytesIO(WHOLE)).load()


def test_an_array_of_over_half_the_hosts_memory_is_refused(cpu, tmp_path):
    """Each would take 4 TB, though one item or window takes 256 MB."""
    side, count = 16384, 16384
    item, tiff = flat(side, side), tmp_path / "a.tif"
    tifffile.imwrite(tiff, noise((16, 16)), tile=(16, 16), compression="jpeg2000", metadata=None)
    with tifffile.TiffFile(tiff, mode="r+") as file:
        for name in ("ImageWidth", "ImageLength", "TileWidth", "TileLength"):
            file.pages[0].tags[name].overwrite(1 << 21, dtype="I")
    with pytest.raises(jp2cuda.Error, match="pixels in one region; the limit is"):
        jp2cuda.open_tiff(tiff).read()
    reads = [
        lambda: jp2cuda.imread(flat(1 << 17, 1 << 17), bands=[0] * 256),
        lambda: jp2cuda.imread_batch([item] * count),
        lambda: next(jp2cuda.batches([item] * count, size=count)),
        lambda: jp2cuda.open(item).read_windows([(0, 0, side, side)] * count),
        lambda: jp2cuda.read_dicom(dicom_dataset([item] * count, (side, side), bits=8)),
        lambda: jp2cuda.open_tiff(tiff).read_windows([(0, 0, side, side)] * count),
    ]
    for read in reads:
        with pytest.raises(jp2cuda.Error, match="half of this host's memory") as caught:
            read()
        assert caught.value.code == "limit"

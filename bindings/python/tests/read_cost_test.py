"""How many bytes of a file object are read."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
from pathlib import Path

import fsspec
import jp2cuda
import numpy as np
import pytest
from pictures import assert_same, dicom_dataset, encode, encode_deep, noise, tar_of
from pydicom.encaps import encapsulate_extended
from slides import write_slide

PICTURE = noise((1024, 1024))
FILE = encode(PICTURE, tile_size=(128, 128))
REGION, WINDOW = (520, 650, 32, 32), PICTURE[650:682, 520:552]
CINE = noise((7, 96, 96))
FRAMES = [encode_deep(frame) for frame in CINE]


class Counted(io.BytesIO):
    count = 0

    def read(self, size=-1):
        data = super().read(size)
        self.count += len(data)
        return data


class Store(fsspec.AbstractFileSystem):
    """Like most, it has only files that fetch ranges, and no cat_file of its own."""

    cachable = False

    def __init__(self, data):
        super().__init__()
        self.data, self.fetched = data, []

    def _open(self, path, **options):
        return StoreFile(self, path, size=len(self.data), **options)


class StoreFile(fsspec.spec.AbstractBufferedFile):
    def _fetch_range(self, start, end):
        self.fs.fetched.append(len(self.fs.data[start:end]))
        return self.fs.data[start:end]


def zipped(data, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("a", data)
    return file.getvalue()


def zip_member(base):
    return zipfile.ZipFile(base).open("a")


def tar_member(base):
    archive = tarfile.TarFile.open(fileobj=base)
    return archive.extractfile(archive.next())


def cine_file(table, count=200):
    frames = [FRAMES[number % 7] for number in range(count)]
    dataset, file = dicom_dataset(frames, (96, 96), bits=8, has_bot=table == "basic"), io.BytesIO()
    if table == "extended":
        tables = encapsulate_extended(frames)
        dataset.PixelData, dataset.ExtendedOffsetTable, dataset.ExtendedOffsetTableLengths = tables
    dataset.save_as(file, enforce_file_format=True)
    return file.getvalue()


COMPRESSIONS = {
    "zip": (zipped, zip_member),
    "tar.gz": (lambda data: tar_of([data], "w:gz"), tar_member),
    "gzip": (gzip.compress, gzip.open),
    "bz2": (bz2.compress, bz2.open),
    "xz": (lambda data: lzma.compress(data, preset=0), lzma.open),
    "tar in a zip": (lambda data: zipped(tar_of([data])), lambda base: tar_member(zip_member(base))),
}


@pytest.mark.parametrize("kind", COMPRESSIONS)
def test_a_compressed_file_is_inflated_once(cpu, tmp_path, kind):
    pack, unpack = COMPRESSIONS[kind]
    slide = write_slide(tmp_path / "a.svs", [noise((256, 256, 3))]).read_bytes()
    for data, read, expected in [
        (FILE, lambda file: jp2cuda.imread(file, region=REGION), WINDOW),
        (slide, lambda file: jp2cuda.open_tiff(file)[:99, :99], noise((256, 256, 3))[:99, :99]),
        (cine_file("empty", 20), lambda file: jp2cuda.read_dicom(file, [6, 1]), CINE[[6, 1]]),
    ]:
        base = Counted(pack(data))
        with unpack(base) as file:
            assert_same(read(file), expected)
            assert base.count < 1.2 * len(base.getvalue()) and file.tell() == 0


def test_windows_of_compressed_files_inflate_each_once(cpu):
    bases = [Counted(zipped(FILE)) for _ in range(2)]
    files = [*map(zip_member, bases)]
    assert_same(jp2cuda.imread_batch([(file, REGION) for file in files * 3]), np.stack([WINDOW] * 6))
    for _ in range(3):
        assert_same(jp2cuda.imread(files[1], region=REGION), WINDOW)
    assert all(base.count < 1.2 * len(FILE) for base in bases)


def test_a_source_that_is_given_for_several_windows_is_opened_once(cpu, tmp_path):
    picture = PICTURE[:256, :256]
    file, windows = Counted(encode(picture)), [(x, 9, 20, 20) for x in range(0, 200, 40)]
    decoded = jp2cuda.imread_batch([(file, window) for window in windows])
    assert_same(decoded, np.stack([picture[9:29, x : x + 20] for x, *_ in windows]))
    assert file.count == len(file.getvalue())
    with pytest.raises(FileNotFoundError, match=r"^item 2 .*absent") as caught:
        jp2cuda.imread_batch([file, file, tmp_path / "absent", tmp_path / "absent"], region=windows[0])
    assert caught.value.index == 2


def test_a_long_compressed_file_is_read_from_its_position_through_a_temporary_file(cpu):
    at = FILE.index(b"jp2c") - 4
    padded = FILE[:at] + (17 << 20).to_bytes(4, "big") + b"free" + bytes((17 << 20) - 8) + FILE[at:]
    with gzip.open(io.BytesIO(gzip.compress(b"label" + padded, 1))) as file:
        file.read(5)
        assert_same(jp2cuda.imread(file, region=REGION), WINDOW)
        assert_same(jp2cuda.imread_batch([(file, REGION)])[0], WINDOW)
        assert file.tell() == 5


def test_members_of_a_compressed_tar_are_inflated_once_in_any_order(cpu):
    base = Counted(tar_of(FRAMES * 4, "w:gz"))
    with tarfile.open(fileobj=base) as archive:
        files = [archive.extractfile(member) for member in archive][::-1]
        base.count = 0
        assert_same(jp2cuda.imread_batch(files), np.tile(CINE, (4, 1, 1))[::-1])
    assert base.count < 1.2 * len(base.getvalue())


def test_a_stored_zip_member_is_read_by_ranges(cpu, tmp_path):
    base = Counted(zipped(FILE, zipfile.ZIP_STORED))
    assert_same(jp2cuda.imread(zip_member(base), region=REGION), WINDOW)
    assert base.count < len(FILE) / 4
    (tmp_path / "a.zip").write_bytes(base.getvalue())
    with zipfile.ZipFile(tmp_path / "a.zip") as archive, archive.open("a") as file:
        assert_same(jp2cuda.imread(file, region=REGION), WINDOW)


@pytest.mark.parametrize("options", [{}, {"cache_type": "bytes"}], ids=["default", "HTTP's default"])
def test_fsspecs_cache_adds_nothing_to_a_window(cpu, tmp_path, options):
    slide = noise((512, 512, 3))
    for data, read, expected in [
        (FILE, lambda file: jp2cuda.imread(file, region=REGION), WINDOW),
        (tar_of([FILE]), None, WINDOW),
        (write_slide(tmp_path / "a", [slide]).read_bytes(), lambda file: jp2cuda.open_tiff(file)[:9], slide[:9]),
        (cine_file("basic"), lambda file: jp2cuda.read_dicom(file, 100), CINE[100 % 7]),
    ]:
        store = Store(data)
        with store.open("a", **options) as file:
            member = None if read else tar_member(file)
            store.fetched.clear()
            assert_same(read(file) if read else jp2cuda.imread(member, region=REGION), expected)
        assert 0 < sum(store.fetched) < len(data) / 4


def test_all_the_frames_of_a_remote_file_take_few_requests(cpu):
    store = Store(cine_file("empty", 700))
    assert_same(jp2cuda.read_dicom(store.open("a")), np.tile(CINE, (100, 1, 1)))
    assert len(store.fetched) < 70


@pytest.mark.parametrize("table", ["basic", "extended", "empty"])
def test_only_the_frames_that_are_asked_for_are_read(cpu, tmp_path, table):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    file, expected = Counted(cine_file(table)), CINE[np.arange(100, 117) % 7]
    assert_same(jp2cuda.read_dicom(file, range(100, 117)), expected)
    assert file.count < 1.2 * 17 * len(FRAMES[0])
    (tmp_path / "a.dcm").write_bytes(file.getvalue())
    before = bytes_read()
    assert_same(jp2cuda.read_dicom(tmp_path / "a.dcm", range(100, 117)), expected)
    assert bytes_read() - before < 1.2 * 17 * len(FRAMES[0])

import io
import pickle
import struct
import uuid

import dask.array
import jp2cuda
import numpy as np
import pytest
from pictures import assert_same, encode, noise

PICTURE = noise((70, 100, 3))
FILE = encode(PICTURE, tile_size=(48, 32))


class Remote(io.BytesIO):
    """Counts what is read, gives short reads, and can be made to fail."""

    count = 0
    failure = None

    def read(self, size=-1):
        if self.failure:
            raise self.failure
        data = super().read(min(size, 50_000))
        self.count += len(data)
        return data


@pytest.fixture(scope="module")
def scene():
    picture = noise((1024, 1024))
    return picture, encode(picture, tile_size=(256, 256), plt=True)


def box(kind, data):
    return struct.pack(">I4s", 8 + len(data), kind) + data


def test_the_headers_are_described():
    name = uuid.uuid4()
    with jp2cuda.open(FILE + box(b"uuid", name.bytes + b"geo") + box(b"xml ", b"<a/>")) as image:
        assert (image.shape, image.ndim, image.dtype, image.depth) == ((70, 100, 3), 3, np.uint8, 8)
        assert (image.levels, image.layers, image.tile_shape, image.icc_profile) == (2, 1, (32, 48), None)
        assert image.boxes == [("xml ", None, b"<a/>"), ("uuid", name, b"geo")]


def test_one_of_several_pictures_is_chosen(cpu):
    joined = FILE + encode(PICTURE[:9])
    with pytest.warns(jp2cuda.FileWarning, match="2"):
        assert jp2cuda.open(joined).pictures == 2
    assert_same(pickle.loads(pickle.dumps(jp2cuda.open(joined, picture=1)))[:], PICTURE[:9])


@pytest.mark.parametrize(
    "key",
    [
        *(np.s_[20:50, 40:60], np.s_[-9:, :900], np.s_[5], np.s_[-1, np.int64(7), 2], np.s_[..., 1], np.s_[..., 3, :]),
        *(np.s_[60:3:-7, 1::9], np.s_[5:5], np.s_[:, 9:2], np.s_[None, 3:5, None], np.s_[()], np.s_[[]]),
        *(np.s_[[40, -3, 9], [1, 2, 50]], np.s_[3, :, [2, 0]], np.s_[:, np.arange(100) % 7 == 3]),
    ],
    ids=str,
)
def test_indexing_is_numpys(cpu, key):
    assert_same(jp2cuda.open(FILE)[key], PICTURE[key])


@pytest.mark.parametrize("key", [70, (0, -101), (0, 0, 3), (0, 0, 0, 0), 1.5, "a", (..., ...), [0, 70]], ids=str)
def test_a_wrong_index_is_an_index_error(cpu, key):
    with pytest.raises(IndexError):
        jp2cuda.open(FILE)[key]


def test_windows_may_differ_in_size(backend):
    windows = [(40, 20, 30, 30), (0, 0, 1, 1), (90, 60, 50, 50)]
    for device in ["cpu"] if backend == "cpu" else ["cpu", "cuda"]:
        arrays = jp2cuda.open(FILE).read_windows(windows, device=device)
        for (x, y, width, height), array in zip(windows, arrays, strict=True):
            assert_same(np.asarray(array), PICTURE[y : y + height, x : x + width])
    with pytest.raises(jp2cuda.RequestError, match=r"^window 1: "):
        jp2cuda.open(FILE).read_windows([(0, 0, 1, 1), (100, 0, 1, 1)])


def test_a_closed_image_says_so(cpu):
    source = bytearray(FILE)
    with jp2cuda.open(source) as image:
        assert_same(image.read(reduce=2), jp2cuda.imread(FILE, reduce=2))
    source.clear()  # it has let go of the bytes
    uses = [image.read, lambda: image[:0], lambda: image.boxes, lambda: image.read_windows([])]
    for use in [*uses, lambda: pickle.dumps(image), lambda: jp2cuda.imread_batch([image])]:
        with pytest.raises(ValueError, match="the image is closed"):
            use()


def test_an_image_is_pickled_as_its_path(cpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.jp2").write_bytes(FILE)
    pickled = pickle.dumps(jp2cuda.open("a.jp2"))
    monkeypatch.chdir("/")
    assert len(pickled) < 500
    assert_same(np.asarray(pickle.loads(pickled)), PICTURE)
    with pytest.raises(TypeError, match="file object"):
        pickle.dumps(jp2cuda.open(Remote(FILE)))


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_dask_takes_an_image_as_an_array(cpu, tmp_path, scheduler):
    (tmp_path / "a.jp2").write_bytes(FILE)
    image = jp2cuda.open(tmp_path / "a.jp2")
    array = dask.array.from_array(image, chunks=image.chunks)
    assert array.numblocks == (3, 3, 1)
    assert_same(array[5:, ::3].max(axis=2).compute(scheduler=scheduler, num_workers=1), PICTURE[5:, ::3].max(axis=2))


def test_a_file_object_is_read_from_its_position_which_is_kept(backend):
    file = Remote(b"prefix" + FILE)
    file.seek(6)
    assert_same(jp2cuda.imread_batch([file] * 5), np.stack([PICTURE] * 5))
    assert file.tell() == 6


def test_a_window_reads_only_part_of_a_file_object(backend, scene):
    picture, data = scene
    file = Remote(data)
    assert_same(jp2cuda.open(file)[300:400, 300:400], picture[300:400, 300:400])
    assert file.count < len(data) / 3


@pytest.mark.parametrize("when", ["opening", "decoding"])
def test_what_a_file_object_raises_is_the_cause(backend, scene, when):
    file = Remote(scene[1])
    source = file if when == "opening" else jp2cuda.open(file)
    file.failure = TimeoutError("the store is away")
    with pytest.raises(jp2cuda.Error, match="the store is away") as caught:
        jp2cuda.imread(source)
    assert caught.value.__cause__ is file.failure
    file.failure = KeyboardInterrupt()
    with pytest.raises(KeyboardInterrupt):
        jp2cuda.imread(source)
    file.failure = None
    assert_same(jp2cuda.imread(source, region=(1000, 1000, 24, 24)), scene[0][1000:, 1000:])


def test_it_tells_its_colour_space_opacity_and_resolution(cpu):
    facts = [
        (image.color_space, image.opacity) for c in (2, 3, 4) for image in [jp2cuda.open(encode(noise((8, 8, c))))]
    ]
    assert facts == [("gray", 1), ("rgb", None), ("rgb", 3)]
    file = bytearray(encode(noise((8, 8))))
    assert jp2cuda.open(file).resolution is None
    at = file.index(b"jp2h") - 4
    (size,) = struct.unpack_from(">I", file, at)
    box = struct.pack(">I4sI4s4H2b", 26, b"res ", 18, b"resc", 3, 2, 11811, 1, 3, 0)
    file[at : at + size] = struct.pack(">I", size + len(box)) + file[at + 4 : at + size] + box
    assert jp2cuda.open(file).resolution == (11811, 1500)

import io
import mmap
import os
import pickle
import re

import imagecodecs
import jp2cuda
import numpy as np
import PIL.Image
import pytest
from pictures import assert_same, assert_within, encode, encode_deep, noise, run_python

PICTURE = noise()
FILE = encode(PICTURE, tile_size=(32, 32), quality_layers=[20, 1])


def test_every_kind_of_source_gives_the_picture(backend, tmp_path):
    path = tmp_path / os.fsdecode(b"not utf-8 \xff.jp2")
    path.write_bytes(FILE)
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        pipe.write(FILE)
    with open(path, "rb") as file, open(reading, "rb") as pipe:
        mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        spaced = np.frombuffer(FILE, np.uint8).repeat(2)[::2]
        for source in (path, str(path), FILE, bytearray(FILE), spaced, mapped, io.BytesIO(FILE), file, file, pipe):
            assert_same(jp2cuda.imread(source), PICTURE)


@pytest.mark.parametrize(
    ("dtype", "bits", "channels"),
    [("u1", 1, 1), ("i1", 8, 1), ("u2", 12, 3), ("i2", 14, 1), ("u2", 16, 5), ("u4", 20, 1), ("i4", 20, 2)],
)
def test_samples_keep_their_values_in_the_smallest_type(backend, dtype, bits, channels):
    picture = noise((33, 35, channels), dtype=dtype, bits=bits).squeeze()
    assert_same(jp2cuda.imread(encode_deep(picture, bits, planar=False)), picture)


def test_region_and_bands_choose_from_the_picture(backend):
    assert_same(jp2cuda.imread(FILE, region=np.array([30, 5, 10, 900]), bands=[2, 0]), PICTURE[5:, 30:40, [2, 0]])
    assert_same(jp2cuda.imread(FILE, bands=1), PICTURE[..., 1])


@pytest.mark.parametrize("mct", [False, True])
@pytest.mark.parametrize("bands", [[4], [5, 3], [1], [4, 0]])
def test_bands_are_chosen_inside_and_outside_the_colour_transform(backend, mct, bands):
    picture = noise((40, 56, 6))
    file = bytearray(encode_deep(picture, planar=False, mct=False))
    file[file.index(b"\xff\x52") + 8] = mct
    expected = jp2cuda.imread(bytes(file))
    assert (expected == picture).all() != mct
    assert_same(np.atleast_3d(jp2cuda.imread(bytes(file), bands=bands)), expected[..., bands])


def test_reduce_and_layers_give_what_openjpeg_does(backend):
    expected = PIL.Image.open(io.BytesIO(FILE))
    expected.reduce, expected.layers = 1, 1
    expected.load()
    assert_same(jp2cuda.imread(FILE, 1, 1), np.asarray(expected))


def test_ycbcr_becomes_rgb_unless_raw_is_asked_for(backend):
    file = bytes(
        imagecodecs.jpeg2k_encode(PICTURE, colorspace=imagecodecs.JPEG2K.CLRSPC.SYCC, mct=False, reversible=True)
    )
    assert_same(jp2cuda.imread(file, color="raw"), PICTURE)
    expected = PIL.Image.frombytes("YCbCr", PICTURE.shape[1::-1], PICTURE.tobytes()).convert("RGB")
    assert_within(jp2cuda.imread(file), np.asarray(expected), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reduce": 3}, "level"),
        ({"reduce": -1}, "reduce must be from 0"),
        ({"layers": 1.5}, "layers must be a whole number"),
        ({"region": (0, 0, 0, 5)}, "width must be from 1"),
        ({"region": (1, 2, 3)}, r"\(x, y, width, height\)"),
        ({"region": (56, 0, 5, 5)}, "region"),
        ({"bands": [3]}, "3"),
        ({"bands": []}, "bands is empty"),
        ({"color": "hsv"}, "color must be"),
        ({"device": "tpu"}, "device must be"),
        ({"backend": "fast"}, "backend must be"),
        ({"device": "cuda"}, "cpu backend cannot write to GPU memory"),
    ],
)
def test_a_wrong_argument_is_named(cpu, options, message):
    with pytest.raises(jp2cuda.RequestError, match=message):
        jp2cuda.imread(FILE, **options)


@pytest.mark.parametrize("source", [b"", b"GIF89a" * 20, FILE[:90], 7, None, io.StringIO("text"), "/", "a\0b"])
def test_what_is_no_picture_is_an_error(cpu, source):
    with pytest.raises(jp2cuda.Error, match=r"\w+ \w+"):
        jp2cuda.imread(source)


def test_a_missing_file_is_also_pythons_own_error_and_survives_pickling(cpu, tmp_path):
    with pytest.raises(FileNotFoundError, match=re.escape(r"gone\n.jp2")) as caught:
        jp2cuda.imread_batch([FILE, tmp_path / "gone\n.jp2"])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, jp2cuda.Error)
    assert (str(copy), copy.code, copy.index) == (str(caught.value), "read_failed", 1)


def test_the_environment_chooses_the_backend_that_auto_means(monkeypatch):
    monkeypatch.setenv("JP2CUDA_BACKEND", "Emulated")
    assert (jp2cuda.describe().backend, jp2cuda.describe("cpu").backend) == ("emulated", "cpu")
    before = jp2cuda.counter("frames-decoded")
    jp2cuda.imread(FILE)
    assert jp2cuda.counter("frames-decoded", "emulated") == before + 1


def test_with_no_gpu_it_says_once_that_it_decodes_on_the_cpu(tmp_path):
    (tmp_path / "a.jp2").write_bytes(FILE)
    script = """
        import os, sys
        os.environ.update(CUDA_VISIBLE_DEVICES="", JP2CUDA_BACKEND="")
        sys.stderr = sys.stdout
        import jp2cuda
        jp2cuda.imread(sys.argv[1]), jp2cuda.imread(sys.argv[1])
        try:
            jp2cuda.imread(sys.argv[1], device="cuda")
        except jp2cuda.Error as error:
            print(error.code)
    """
    assert re.fullmatch(r"jp2cuda decodes on the CPU: .+\nno_device\n", run_python(script, tmp_path / "a.jp2"))


def test_importing_and_opening_load_no_driver_and_no_other_package(tmp_path):
    (tmp_path / "a.jp2").write_bytes(FILE)
    script = """
        import os, sys, numpy
        before, threads = set(sys.modules), os.listdir("/proc/self/task")
        import jp2cuda
        jp2cuda.open(sys.argv[1])
        print({name.partition(".")[0] for name in set(sys.modules) - before} - {*sys.stdlib_module_names, "numpy"})
        print("libcuda.so" in open("/proc/self/maps").read(), os.listdir("/proc/self/task") == threads)
    """
    assert run_python(script, tmp_path / "a.jp2") == "{'jp2cuda'}\nFalse True\n"


def test_the_array_is_writable_and_outlives_its_source_and_its_decoder(cpu):
    array = jp2cuda.imread(bytearray(encode(noise())))[1:]
    jp2cuda.configure()
    array += 1
    assert array.flags.c_contiguous and array.flags.aligned
    assert_same(array, noise()[1:] + 1)

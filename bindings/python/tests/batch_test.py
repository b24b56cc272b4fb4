import array
import contextlib
import itertools
import pickle
import sys
import time
from types import SimpleNamespace

import jp2cuda
import numpy as np
import pytest
from pictures import assert_same, assert_within, encode, encode_deep, encoded_stack, noise

STACK, FILES = encoded_stack(4)
MEAN, STD = [120.0, 110.0, 100.0], [60.0, 50.0, 40.0]
TINY_STACK, TINY_FILES = encoded_stack(7, (8, 8))
MANY = [number % 7 for number in range(600)]  # enough for several jobs


def test_layouts(backend):
    assert_same(jp2cuda.imread_batch(iter(FILES)), STACK)
    assert_same(jp2cuda.imread_batch(FILES, layout="chw"), STACK.transpose(0, 3, 1, 2))
    assert_same(jp2cuda.imread_batch(FILES, bands=[1]), STACK[..., 1])
    assert_same(jp2cuda.imread_batch(FILES, bands=[1], layout="chw"), STACK[:, None, :, :, 1])


def test_many_items_keep_their_order(backend):
    assert_same(jp2cuda.imread_batch([TINY_FILES[number] for number in MANY]), TINY_STACK[MANY])


def test_each_item_may_have_its_own_region_and_be_an_open_image(backend):
    items = [(FILES[0], (1, 2, 8, 9)), (jp2cuda.open(FILES[1]), (40, 30, 8, 9)), FILES[2]]
    expected = np.stack([STACK[0, 2:11, 1:9], STACK[1, 30:39, 40:48], STACK[2, :9, :8]])
    assert_same(jp2cuda.imread_batch(items, region=(0, 0, 8, 9)), expected)


def test_mean_and_std(backend):
    expected = (STACK - MEAN) / STD
    assert_within(jp2cuda.imread_batch(FILES, mean=MEAN, std=STD), expected.astype("f4"), 1e-5)
    assert_within(jp2cuda.imread_batch(FILES, dtype="float16", mean=MEAN, std=STD), expected.astype("f2"), 2**-9)
    assert_within(jp2cuda.imread_batch(FILES, std=255), (STACK / 255).astype("f4"), 1e-6)
    assert_same(jp2cuda.imread_batch(FILES, dtype=np.int16), STACK.astype(np.int16))


def test_the_type_holds_every_item_even_a_late_one(cpu):
    deep = noise((8, 8), dtype=np.int16)
    batch = jp2cuda.imread_batch([*(TINY_FILES[number] for number in MANY), encode_deep(deep)])
    assert_same(batch, np.stack([*TINY_STACK[MANY], deep]))


@pytest.mark.parametrize("key", [np.s_[1:5, :40, :56, :3], np.s_[4:0:-1, 1:41, 111::-2, 3:0:-1]])
def test_out_may_be_any_view_and_nothing_else_is_written(backend, key):
    whole, expected = np.full((2, 6, 42, 112, 4), 7, np.uint16)
    expected[key] = STACK
    out = whole[key]
    assert jp2cuda.imread_batch(FILES, out=out) is out
    assert_same(whole, expected)


def test_out_may_be_a_plain_buffer_or_only_speak_dlpack(backend):
    class OldProducer:
        def __init__(self):
            self.array = np.zeros_like(STACK)

        def __dlpack__(self, stream=None):
            return self.array.__dlpack__()

        def __dlpack_device__(self):
            return 1, 0

    assert_same(jp2cuda.imread_batch(FILES, out=OldProducer()).array, STACK)
    assert jp2cuda.imread_batch(FILES, out=bytearray(2 * STACK.size), dtype="u2") == STACK.astype("u2").tobytes()
    assert jp2cuda.imread_batch(FILES, out=array.array("f", bytes(4 * STACK.size))).tolist() == STACK.ravel().tolist()


@pytest.mark.parametrize("layout", ["hwc", "chw"])
def test_gray_goes_into_out_with_or_without_an_axis_for_channels(backend, layout):
    for shape in (TINY_STACK.shape, (7, 8, 8, 1) if layout == "hwc" else (7, 1, 8, 8)):
        assert_same(jp2cuda.imread_batch(TINY_FILES, np.zeros(shape, np.uint8), layout), TINY_STACK.reshape(shape))


def empty(dtype=np.uint8):
    return np.empty(STACK.shape, dtype)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"out": empty()[:3]}, r"out has the shape \(3, 40, 56, 3\), and the pictures need \(4, 40, 56, 3\)"),
        ({"out": empty(), "layout": "chw"}, "out has the shape"),
        ({"out": bytearray(STACK.size - 1)}, "out has the shape"),
        ({"out": empty("i1")}, "int8"),
        ({"out": empty("f8")}, "not float64"),
        ({"out": empty(">u2")}, "byte order"),
        ({"out": empty(), "dtype": "f2"}, "dtype is float16, but out has uint8"),
        ({"out": empty(), "mean": 1}, "need float16, bfloat16 or float32"),
        ({"out": empty(), "device": "cuda"}, "out is in host memory"),
        ({"out": bytes(STACK.size)}, "writable"),
        ({"out": np.broadcast_to(STACK[0], STACK.shape)}, "writable"),
        ({"out": np.lib.stride_tricks.as_strided(empty(), strides=(0, 168, 3, 1))}, "overlap"),
        ({"out": np.lib.stride_tricks.as_strided(empty(), strides=(6720, 168, 2, 1))}, "overlap"),
        ({"out": [0]}, "DLPack or the buffer protocol"),
        ({"dtype": "complex64"}, "sample type must be"),
        ({"layout": "nchw"}, "layout must be"),
        ({"mean": [1, 2]}, "mean has 2 numbers, and the pictures have 3 channels"),
        ({"std": 0}, "std must not be 0"),
        ({"stream": "main"}, "stream must be"),
    ],
)
def test_a_wrong_output_is_named(cpu, options, message):
    with pytest.raises(jp2cuda.RequestError, match=message):
        jp2cuda.imread_batch(FILES, **options)


@pytest.mark.parametrize(("bad", "message"), [(b"junk" * 9, ""), (encode(noise((8, 9))), "shape"), (7, "not from int")])
def test_a_bad_item_is_named_by_its_index(backend, bad, message):
    items = [TINY_FILES[number] for number in MANY]
    items[300] = bad
    with pytest.raises(jp2cuda.Error, match=f"^item 300: .*{message}") as caught:
        jp2cuda.imread_batch(items)
    assert caught.value.index == 300
    assert_same(jp2cuda.imread_batch(FILES), STACK)


@pytest.mark.parametrize(("items", "message"), [([], "no pictures"), ("a.jp2", "not one str")])
def test_items_must_be_a_list_of_some(cpu, items, message):
    with pytest.raises(jp2cuda.RequestError, match=message):
        jp2cuda.imread_batch(items)


def test_batches_cover_the_items_in_order(backend):
    assert [len(batch) for batch in jp2cuda.batches(TINY_FILES, 3, drop_last=True)] == [3, 3]
    assert_same(np.concatenate(list(jp2cuda.batches(TINY_FILES, 3, dtype="f4"))), TINY_STACK.astype("f4"))


def test_batches_are_decoded_ahead_but_only_so_far(backend):
    taken = itertools.count()
    endless = (TINY_FILES[next(taken) % 7] for _ in itertools.count())
    before = jp2cuda.counter("frames-decoded")
    batches = jp2cuda.batches(endless, size=5, ahead=2)
    assert_same(next(batches), TINY_STACK[:5])
    while jp2cuda.counter("frames-decoded") < before + 15:
        pass
    assert next(taken) == 15
    batches.close()


def test_batches_are_only_two_ahead_of_a_loop_that_never_waits(backend):
    taken = []

    def take(number):
        while not all(stack.work.is_ready for stack, _ in batches.gi_frame.f_locals["self"]._started):
            time.sleep(0.001)
        taken.append(number)
        return TINY_FILES[number % 7]

    batches = jp2cuda.batches(map(take, itertools.count()), size=1)
    for number in range(6):
        assert_same(next(batches), TINY_STACK[number : number + 1])
        assert len(taken) == number + 3
    batches.close()


def test_paths_path_objects_and_bytes_may_be_mixed(backend, tmp_path):
    paths = [tmp_path / f"café {number}" for number in range(7)]
    for path, file in zip(paths, TINY_FILES, strict=True):
        path.write_bytes(file)
    items = [(paths[n], str(paths[n]), TINY_FILES[n])[place % 3] for place, n in enumerate(MANY[:80])]
    for given in (items, iter(items), [(item, (0, 0, 8, 8)) for item in items]):
        assert_same(np.concatenate(list(jp2cuda.batches(given, 40))), TINY_STACK[MANY[:80]])


def test_a_failure_waits_for_its_batchs_turn(cpu):
    batches = jp2cuda.batches([*TINY_FILES[:5], b"junk" * 9], size=2)
    assert_same(np.concatenate([next(batches), next(batches)]), TINY_STACK[:4])
    with pytest.raises(jp2cuda.Error, match=r"^item 5: "):
        next(batches)


def test_a_device_array_holds_the_batch_and_outlives_its_decoder(device_backend):
    batch = jp2cuda.imread_batch(FILES, layout="chw", device="cuda")
    jp2cuda.configure()
    jp2cuda.imread_batch(FILES[::-1], device="cuda:0")
    assert (batch.shape, batch.dtype, batch.device) == ((4, 3, 40, 56), np.uint8, "cuda:0")
    assert_same(batch.numpy(), STACK.transpose(0, 3, 1, 2))
    assert_same(np.asarray(pickle.loads(pickle.dumps(batch))), STACK.transpose(0, 3, 1, 2))


@pytest.mark.parametrize(("stream", "asked"), [(None, 1), (0, 1), (2, -1), (-1, -1)])
def test_out_on_the_device_is_taken_through_dlpack_for_a_stream(device_backend, stream, asked):
    out = jp2cuda.imread_batch(FILES[::-1], device="cuda")
    streams, export = [], out.__dlpack__
    out.__dlpack__ = lambda **options: streams.append(options["stream"]) or export(**options)
    assert jp2cuda.imread_batch(FILES, out=out, stream=stream) is out
    assert_same(out.numpy(), STACK)
    assert streams == [asked]


def test_dlpacks_arguments_are_honoured(device_backend):
    picture = jp2cuda.imread(FILES[0], device="cuda")
    address = picture.__cuda_array_interface__["data"][0]
    assert '"dltensor"' in repr(picture.__dlpack__(stream=1))
    assert '"dltensor_versioned"' in repr(picture.__dlpack__(max_version=(1, 0), dl_device=(2, 0)))
    assert jp2cuda._native.view_of(picture.__dlpack__()).address == address
    assert jp2cuda._native.view_of(picture.__dlpack__(copy=True)).address != address
    assert_same(np.from_dlpack(picture, device="cpu"), STACK[0])
    with pytest.raises(BufferError):
        picture.__dlpack__(dl_device=(1, 0), copy=False)
    with pytest.raises(ValueError, match="stream"):
        picture.__dlpack__(stream=0)


@pytest.mark.parametrize(
    ("library", "array_type", "scope"), [("torch", "Tensor", "device"), ("cupy", "ndarray", "Device")]
)
def test_out_is_exported_while_its_own_gpu_is_current(monkeypatch, library, array_type, scope):
    """The emulator stands in for the second GPU, and this array for one that refuses as PyTorch's do."""
    monkeypatch.setenv("JP2CUDA_BACKEND", "emulated")
    memory, current = jp2cuda.imread_batch(FILES[::-1], device="cuda:1"), [0]

    class Array:
        def __dlpack_device__(self):
            return 2, 1

        def __dlpack__(self, **options):
            if current[-1] != 1:
                raise BufferError("Can't export tensors on a different CUDA device index")
            return memory.__dlpack__(**options)

    @contextlib.contextmanager
    def make_current(gpu):
        current.append(gpu)
        yield
        current.pop()

    module = SimpleNamespace(**{array_type: Array}, cuda=SimpleNamespace(**{scope: make_current}))
    monkeypatch.setitem(sys.modules, library, module)
    before = jp2cuda.counter("frames-decoded", device="cuda:1")
    jp2cuda.imread_batch(FILES, out=Array(), device="cuda")
    assert_same(memory.numpy(), STACK)
    assert (current, jp2cuda.counter("frames-decoded", device="cuda:1")) == ([0], before + len(FILES))

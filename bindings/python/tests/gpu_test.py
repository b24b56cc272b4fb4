"""With PyTorch and CuPy, on a real GPU. They are not installed for the tests: bring your own."""

import concurrent.futures
import gc

import jp2cuda
import numpy as np
import pytest
from pictures import assert_same, assert_within, encode, encoded_stack

STACK, FILES = encoded_stack(4, (48, 64, 3))
MEAN, STD = [120.0, 110.0, 100.0], [60.0, 50.0, 40.0]
STALL_CYCLES = 300_000_000  # many times as long as a decode
MARK = 7


@pytest.fixture
def torch(cuda):
    return pytest.importorskip("torch")


@pytest.fixture
def cupy(cuda):
    return pytest.importorskip("cupy")


@pytest.fixture(params=["default", "other"])
def stream(request, torch):
    """Whatever waits for the whole GPU when it is first done is done here: loading kernels, and growing pools."""
    stream = torch.cuda.default_stream() if request.param == "default" else torch.cuda.Stream()
    with torch.cuda.stream(stream):
        for _ in range(3):
            torch.cuda._sleep(1)
            out = torch.from_dlpack(jp2cuda.imread_batch(FILES, device="cuda")).fill_(MARK).clone()
            jp2cuda.imread_batch(FILES, out=out)
    torch.cuda.synchronize()
    return stream


def test_pytorch_takes_the_decoders_own_memory(torch):
    picture = jp2cuda.imread(FILES[0], device="cuda")
    tensor = torch.from_dlpack(picture)
    assert (tensor.device.type, tensor.data_ptr()) == ("cuda", picture.__cuda_array_interface__["data"][0])
    assert_same(tensor.cpu().numpy(), STACK[0])


def test_cupy_takes_the_decoders_own_memory(cupy):
    picture = jp2cuda.imread(FILES[0], device="cuda")
    for array in (cupy.from_dlpack(picture), cupy.asarray(picture)):
        assert array.data.ptr == picture.__cuda_array_interface__["data"][0]
        assert_same(array.get(), STACK[0])


def test_no_pixels_pass_through_the_host(torch):
    """All that comes down from the GPU is staged in the decoder's pinned memory."""
    flat = encode(np.full((4096, 4096), MARK, np.uint8))
    jp2cuda.configure()
    tensor = torch.from_dlpack(jp2cuda.imread(flat, device="cuda"))
    staged = jp2cuda.counter("pinned-peak-bytes")
    assert staged < tensor.numel() / 2
    assert_same(tensor.cpu().numpy(), jp2cuda.imread(flat))
    assert jp2cuda.counter("pinned-peak-bytes") > staged


def test_a_result_is_ready_for_work_on_any_stream(torch, stream):
    with torch.cuda.stream(stream):
        batches = jp2cuda.batches(FILES * 3, size=3, device="cuda")
        copies = [torch.from_dlpack(batch).clone() for batch in batches]
        assert_same(torch.cat(copies).cpu().numpy(), np.concatenate([STACK] * 3))


@pytest.mark.parametrize("named", ["current", "given", "none"])
def test_out_is_written_after_the_work_that_is_queued_on_it(torch, stream, named):
    """With no ordering the queued fill comes last, which shows that the other cases can fail."""
    out = torch.zeros(STACK.shape, dtype=torch.uint8, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(STALL_CYCLES)
        out.fill_(MARK)
        if named == "current":
            jp2cuda.imread_batch(FILES, out=out)
    if named != "current":
        jp2cuda.imread_batch(FILES, out=out, stream=stream if named == "given" else -1)
    torch.cuda.synchronize()
    assert_same(out.cpu().numpy(), np.full_like(STACK, MARK) if named == "none" else STACK)


def test_cupys_out_is_written_after_the_work_on_its_stream(torch, cupy):
    out = cupy.empty(STACK.shape, np.uint8)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
            torch.cuda._sleep(STALL_CYCLES)
        out.data.memset_async(MARK, out.nbytes, stream)
        jp2cuda.imread_batch(FILES, out=out)
        stream.synchronize()
    assert_same(out.get(), STACK)


def test_memory_is_not_reused_under_work_that_is_still_queued(torch, stream):
    with torch.cuda.stream(stream):
        tensor = torch.from_dlpack(jp2cuda.imread_batch(FILES, device="cuda"))
        torch.cuda._sleep(STALL_CYCLES)
        copy = tensor.clone()
        del tensor
        others = [jp2cuda.imread_batch(FILES[::-1], device="cuda") for _ in range(8)]
        assert_same(copy.cpu().numpy(), STACK)
    assert_same(others[0].numpy(), STACK[::-1])


def test_a_tensor_outlives_its_decoder(torch):
    tensor = torch.from_dlpack(jp2cuda.imread_batch(FILES, device="cuda"))
    jp2cuda.configure()
    gc.collect()
    jp2cuda.imread_batch(FILES[::-1], device="cuda")
    assert_same(tensor.cpu().numpy(), STACK)


@pytest.mark.parametrize("layout", ["chw", "hwc", "channels last"])
def test_out_fills_a_slice_of_a_batch_as_normalised_float16(torch, layout):
    expected = np.full((7, *STACK.shape[1:]), MARK, np.float16)
    batch = torch.from_numpy(expected).cuda()
    expected[2:6] = (STACK - MEAN) / STD
    if layout != "hwc":
        expected, batch = expected.transpose(0, 3, 1, 2), batch.permute(0, 3, 1, 2)
        batch = batch.contiguous() if layout == "chw" else batch
    order = "hwc" if layout == "hwc" else "chw"
    jp2cuda.imread_batch(FILES, batch[2:6], order, torch.float16, MEAN, STD)
    assert_within(batch.cpu().numpy(), expected, 2**-9)


def test_out_may_be_a_pinned_tensor(torch):
    out = torch.zeros(STACK.shape, dtype=torch.uint8).pin_memory()
    assert_same(jp2cuda.imread_batch(FILES, out=out).numpy(), STACK)


def test_a_wrong_tensor_is_refused(torch):
    def empty(**options):
        return torch.empty(STACK.shape, **{"dtype": torch.float32, "device": "cuda"} | options)

    wrong = {"shape": empty()[:3], "type": empty(dtype=torch.float64), "overlap": empty()[:1].expand(STACK.shape)}
    for message, out in (wrong | {"gradient": empty(requires_grad=True)}).items():
        with pytest.raises(jp2cuda.RequestError, match=message):
            jp2cuda.imread_batch(FILES, out=out)
    with pytest.raises(jp2cuda.RequestError, match="cuda:1"):
        jp2cuda.imread_batch(FILES, out=empty(), device="cuda:1")
    with pytest.raises(jp2cuda.RequestError, match="cpu backend"):
        jp2cuda.imread_batch(FILES, out=empty(), backend="cpu")


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_data_loaders_forked_workers_decode_on_the_cpu_or_say_why_not(torch, monkeypatch):
    def load(device):
        def collate(files):
            return jp2cuda.imread_batch(files, device=device)

        options = {"collate_fn": collate, "timeout": 20, "multiprocessing_context": "fork"}
        return list(torch.utils.data.DataLoader(FILES, batch_size=2, num_workers=1, **options))

    monkeypatch.delenv("JP2CUDA_BACKEND")
    assert_same(np.concatenate(load("cpu")), STACK)
    with pytest.raises(jp2cuda.Error, match="spawn"):
        load("cuda")


def test_a_loader_leaves_another_threads_graph_capture_whole(torch):
    def load():
        for _ in range(200):  # enough for its memory to be recycled
            batch = jp2cuda.imread_batch(FILES, device="cuda")
        return batch

    count, graph = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph()
    with concurrent.futures.ThreadPoolExecutor(1) as loader, torch.cuda.graph(graph):
        count += 1
        batch = loader.submit(load).result()
        count += 1
    graph.replay()
    assert count.item() == 2
    assert_same(torch.from_dlpack(batch).cpu().numpy(), STACK)


def test_pytorch_takes_and_lends_bfloat16(torch):
    expected = torch.from_numpy(STACK[:, :, ::-1].copy()).cuda().bfloat16()
    items = [jp2cuda.Item(file, flip=True) for file in FILES]
    assert torch.equal(torch.from_dlpack(jp2cuda.imread_batch(items, dtype=torch.bfloat16, device="cuda")), expected)
    assert torch.equal(jp2cuda.imread_batch(items, out=torch.zeros_like(expected), resize=(64, 48)), expected)


def test_a_resized_out_is_written_after_the_work_on_its_stream(torch, stream):
    out = torch.zeros(STACK.shape, dtype=torch.uint8, device="cuda")
    jp2cuda.imread_batch(FILES, out=out, resize=(64, 48))
    with torch.cuda.stream(stream):
        torch.cuda._sleep(STALL_CYCLES)
        out.fill_(MARK)
        jp2cuda.imread_batch(FILES, out=out, resize=(64, 48))
    torch.cuda.synchronize()
    assert_same(out.cpu().numpy(), STACK)

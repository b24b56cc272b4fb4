"""File objects that are slow or give nothing, and the work that goes on meanwhile."""

import asyncio
import io
import threading
import warnings

import fsspec.asyn
import jp2cuda
import numpy as np
import pytest
from pictures import assert_same, encode, encoded_stack, noise, run_python
from slides import write_slide

STACK, FILES = encoded_stack(4)


class Gated(io.BytesIO):
    def __init__(self, data):
        super().__init__(data)
        self.gate, self.was_read = threading.Event(), threading.Event()

    def read(self, size=-1):
        assert self.gate.wait(10)
        self.was_read.set()
        return super().read(size)


def test_the_next_batches_are_opened_and_read_while_the_loop_runs(backend):
    files = [*map(Gated, FILES)]
    files[0].gate.set()
    batches = jp2cuda.batches(files, size=1, ahead=2)
    assert_same(next(batches), STACK[:1])
    for file in files[1:]:
        file.gate.set()
    assert files[1].was_read.wait(10) and files[2].was_read.wait(10) and not files[3].was_read.is_set()
    for number, batch in enumerate(batches, 1):
        assert_same(batch, STACK[number : number + 1])


def test_while_the_loop_waits_batches_start_until_the_decoder_has_enough(cpu):
    """The second gives nothing until five more are taken. Four threads can work on five pictures."""
    stalled, taken = Gated(FILES[1]), []

    def items():
        for number in range(20):
            taken.append(number)
            if number == 6:
                stalled.gate.set()
            yield stalled if number == 1 else FILES[number % 4]

    jp2cuda.configure(max_threads=4)
    try:
        batches = jp2cuda.batches(items(), size=1)
        assert_same(np.concatenate([next(batches), next(batches)]), STACK[:2])
        assert len(taken) == 7
        assert_same(np.concatenate(list(batches)), np.tile(STACK, (5, 1, 1, 1))[2:])
    finally:
        jp2cuda.configure()


@pytest.mark.parametrize("kind", ["path", "bytes"])
def test_warnings_and_failures_of_opening_come_with_their_own_batch(cpu, tmp_path, kind):
    items = [FILES[0], FILES[1] + FILES[2], b"junk" * 9, FILES[3]]
    if kind == "path":
        for number, item in enumerate(items):
            (tmp_path / f"café{number}").write_bytes(item)
        items = sorted(tmp_path.iterdir())
    batches = jp2cuda.batches(items, size=1, ahead=3)
    with warnings.catch_warnings(action="error"):
        assert_same(next(batches), STACK[:1])
    with pytest.warns(jp2cuda.FileWarning, match="^item 1.*2 pictures") as warned:
        assert_same(next(batches), STACK[1:2])
    assert warned[0].filename == __file__
    with pytest.raises(jp2cuda.Error, match=r"^item 2.*café2" if kind == "path" else r"^item 2"):
        next(batches)


def test_an_asynchronous_file_system_gets_several_requests_at_once(cpu):
    picture, running, counts = noise((512, 512)), set(), []
    data = encode(picture, tile_size=(128, 128))

    class Store(fsspec.asyn.AsyncFileSystem):
        async def _info(self, path, **_):
            return {"size": len(data)}

        async def _cat_file(self, path, start=None, end=None):
            running.add(start)
            counts.append(len(running))
            await asyncio.sleep(0.02)
            running.discard(start)
            return data[start:end]

    windows = jp2cuda.open(Store().open("a")).read_windows([(at, at, 9, 9) for at in range(0, 512, 128)])
    assert_same(np.stack(windows), np.stack([picture[at : at + 9, at : at + 9] for at in range(0, 512, 128)]))
    assert max(counts) > 1


def test_a_files_failure_keeps_its_letters(cpu):
    class Failing(io.BytesIO):
        def read(self, size=-1):
            raise OSError("café")

    with pytest.raises(jp2cuda.Error, match=r"OSError\('café'\)"):
        jp2cuda.imread(Failing(FILES[0]))


def test_ctrl_c_cancels_call_after_call_while_every_reader_is_stalled(backend, tmp_path):
    (tmp_path / "a.jp2").write_bytes(encode(noise((512, 512)), tile_size=(64, 64)))
    write_slide(tmp_path / "a.svs", [noise()])
    script = """
        import gc, io, pathlib, signal, sys, threading, time, jp2cuda
        data, slide = (pathlib.Path(sys.argv[1], name).read_bytes() for name in ("a.jp2", "a.svs"))
        flowing, late_reads = threading.Event(), []
        class File(io.BytesIO):
            def read(self, size=-1):
                flowing.wait()
                late_reads.append(self)
                return super().read(size)

        jp2cuda.configure(max_threads=1)
        region = (400, 400, 9, 9)
        expected = jp2cuda.imread(data, region=region)
        flowing.set()
        images, tiff = [jp2cuda.open(File(data))], jp2cuda.open_tiff(File(slide))
        flowing.clear()
        late_reads.clear()
        calls = [
            lambda: jp2cuda.open(File(data)),
            lambda: jp2cuda.imread_batch([File(data) for _ in range(3)]),
            lambda: next(jp2cuda.batches([File(data) for _ in range(4)], size=2)),
            lambda: images[0].read(region=region),
            lambda: images.pop().read(region=region),
            tiff.read,
            tiff.read,
        ]
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        for call in calls:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            try:
                call()
            except KeyboardInterrupt:
                print("cancelled", end=" ")
            gc.collect()
            assert (jp2cuda.imread(data, region=region) == expected).all()
        if sys.argv[2] == "recovers":
            flowing.set()
            time.sleep(0.3)
            assert len(late_reads) == len(set(late_reads))  # none but those that had begun
            assert (tiff.read() == jp2cuda.open_tiff(io.BytesIO(slide)).read()).all()
    """
    for ending in ("recovers", "exits"):
        assert run_python(script, tmp_path, ending) == "cancelled " * 7

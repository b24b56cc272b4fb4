"""Threads, fork, Ctrl-C, leaks and exit."""

import gc
import os
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import jp2cuda
import numpy as np
import pytest
from pictures import assert_same, encode, encoded_stack, noise, run_python

STACK, FILES = encoded_stack(8)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("process") / "a.jp2"
    path.write_bytes(encode(noise((256, 256)), tile_size=(128, 128)))
    return path


def test_eight_threads_each_get_their_own_pictures(backend, path):
    jp2cuda.configure()  # so that they also race to make the decoder
    shared, whole, together = jp2cuda.open(path), noise((256, 256)), threading.Barrier(8)

    def work(number):
        together.wait()
        for _ in range(3):
            assert_same(jp2cuda.imread(FILES[number]), STACK[number])
            assert_same(jp2cuda.imread_batch(FILES[number:]), STACK[number:])
            assert_same(shared[number : number + 9, :9], whole[number : number + 9, :9])
            with pytest.raises(jp2cuda.Error):
                jp2cuda.imread_batch([FILES[0], b"junk"])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_ctrl_c_ends_a_long_decode_while_other_threads_run(backend, path):
    script = """
        import os, signal, sys, threading, time, jp2cuda
        jp2cuda.configure(max_threads=1, max_memory=4 << 20)  # so that little has started
        image = jp2cuda.open(sys.argv[1])
        expected = image[:]

        def interrupt():
            global sent
            while jp2cuda.counter("frames-decoded") < 3:
                time.sleep(0.001)
            sent = time.monotonic()
            os.kill(os.getpid(), signal.SIGINT)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Thread(target=interrupt).start()
        try:
            image.read_windows([(0, 0, 256, 256)] * 20_000)
        except KeyboardInterrupt:
            print(time.monotonic() - sent < 5, jp2cuda.counter("frames-decoded") < 20_000, (image[:] == expected).all())
    """
    assert run_python(script, path) == "True True True\n"


def test_a_forked_child_decodes_or_is_told_why_not(backend, path):
    script = """
        import os, sys, jp2cuda
        images = [jp2cuda.open(sys.argv[1]), jp2cuda.open(open(sys.argv[1], "rb"))]
        expected = jp2cuda.imread(sys.argv[1])
        ahead = jp2cuda.batches([sys.argv[1]] * 4, size=1)
        next(ahead)
        if os.fork() == 0:
            if os.environ["JP2CUDA_BACKEND"] == "cuda":
                try:
                    images[0].read(device="cuda")
                except jp2cuda.Error as error:
                    assert "spawn" in str(error)
                else:
                    sys.exit(1)
                del os.environ["JP2CUDA_BACKEND"]
            try:
                next(ahead)
            except jp2cuda.Error as error:
                print(error.code, all((image[:] == expected).all() for image in images))
            sys.exit(0)
        print(os.wait()[1], all((batch == expected).all() for batch in ahead))
    """
    assert run_python(script, path) == "forked True\n0 True\n"


@pytest.mark.parametrize("kind", ["bytes", "File"])
def test_python_may_exit_while_pictures_are_being_decoded(backend, path, kind):
    script = """
        import io, sys, threading, time, jp2cuda
        class File(io.BytesIO): pass
        class SlowShutdown:  # so that the threads ask for the GIL during it
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        sys.modules["slow"] = SlowShutdown()
        data, busy = open(sys.argv[1], "rb").read(), threading.Semaphore(0)

        def decode(source):
            while True:
                jp2cuda.imread_batch([source] * 2, region=(0, 0, 8, 8))
                busy.release()

        kind = File if sys.argv[2] == "File" else bytes
        for source in (data, kind(data)):
            threading.Thread(target=decode, args=[source], daemon=True).start()
        ahead = jp2cuda.batches([kind(data)] * 9, size=1)
        next(ahead), busy.acquire(), busy.acquire()
    """
    run_python(script, path, kind)


def test_nothing_is_kept_after_success_or_failure(backend, path):
    source, out = bytearray(FILES[0]), np.empty_like(STACK[:2])
    written = weakref.ref(out)
    jp2cuda.imread(path)
    gc.collect()
    before = sys.getrefcount(source), len(os.listdir("/proc/self/fd"))
    for other in (source, b"junk", path):
        with suppress(jp2cuda.Error):
            jp2cuda.imread_batch([source, other], out=out)
    del out, other
    assert (sys.getrefcount(source), len(os.listdir("/proc/self/fd"))) == before
    assert written() is None


def test_device_memory_is_used_again(device_backend):
    def address():
        picture = jp2cuda.imread(FILES[0], region=(0, 0, 1, 1), reduce=2, device="cuda")
        picture.__dlpack__()  # a capsule that nobody takes
        return picture.__cuda_array_interface__["data"][0]

    assert len({address() for _ in range(200)}) < 100

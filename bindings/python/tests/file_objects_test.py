"""File objects that share a position, those that do not, and those that fail."""

import functools
import io
import os
import tarfile
import threading
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor

import fsspec
import jp2cuda
import numpy as np
import pytest
from pictures import assert_same, dicom_dataset, encode, noise, run_python, tar_of
from slides import write_slide

PICTURES = noise((4, 448, 448))  # too large to be read whole when they are opened
FILES = [encode(picture, tile_size=(64, 64)) for picture in PICTURES]
REGION, WINDOWS = (300, 380, 48, 48), PICTURES[:, 380:428, 300:348]


class Yielding(io.BytesIO):
    """Lets other threads run between a seek and the read that follows it."""

    def seek(self, *arguments):
        position = super().seek(*arguments)
        time.sleep(0.0005)
        return position


class Part(io.RawIOBase):
    """A member of an archive that the package knows nothing of."""

    def __init__(self, base, start, size):
        self.base, self.start, self.size, self.position = base, start, size, 0

    def seekable(self):
        return True

    def seek(self, offset, whence=0):
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readinto(self, buffer):
        self.base.seek(self.start + self.position)
        count = self.base.readinto(memoryview(buffer)[: self.size - self.position])
        self.position += count
        return count


def tar_members(files, mode="w"):
    archive = tarfile.TarFile.open(fileobj=Yielding(tar_of(files, mode)))
    return (archive.extractfile(member) for member in archive)


def zip_members(files):
    """Each comes through a ZipFile of its own, so their locks do not help."""
    base = Yielding()
    with zipfile.ZipFile(base, "w") as archive:
        for number, file in enumerate(files):
            archive.writestr(str(number), file)
    return (zipfile.ZipFile(base).open(str(number)) for number in range(len(files)))


def parts(files):
    base = Yielding(b"".join(files))
    return (Part(base, sum(map(len, files[:number])), len(file)) for number, file in enumerate(files))


ARCHIVES = {"tar": tar_members, "tar.gz": functools.partial(tar_members, mode="w:gz"), "zip": zip_members, "own": parts}


@pytest.fixture(params=ARCHIVES)
def members(request, cpu):
    jp2cuda.configure(max_threads=4)
    yield ARCHIVES[request.param]
    jp2cuda.configure()


def test_members_of_one_archive_are_decoded_together(members):
    assert_same(jp2cuda.imread_batch(list(members(FILES)), region=REGION), WINDOWS)
    assert_same(jp2cuda.imread_batch(list(members(FILES))), PICTURES)


@pytest.mark.parametrize("region", [None, REGION], ids=["whole", "window"])
def test_batches_leave_an_archive_alone_while_the_callers_code_reads_it(members, region):
    """The generator reads the archive's headers, and the loop its last member."""
    label = list(range(256)) * 20
    files = members([bytes(label), *FILES])
    labels, decoded = next(files), []
    for batch in jp2cuda.batches(files, size=1, ahead=1, region=region):
        for at in range(0, 5000, 500):
            labels.seek(at)
            assert list(labels.read(9)) == label[at : at + 9]
        decoded.append(batch[0])
    assert_same(np.stack(decoded), WINDOWS if region else PICTURES)


def test_threads_may_read_members_of_one_archive(members, tmp_path):
    slides = [write_slide(tmp_path / "a.svs", [noise(seed=seed)]).read_bytes() for seed in range(4)]
    frames, datasets = noise((4, 3, 64, 64)), [io.BytesIO() for _ in range(4)]
    for some, file in zip(frames, datasets, strict=True):
        dicom_dataset([*map(encode, some)], (64, 64), bits=8).save_as(file, enforce_file_format=True)
    cases = [
        (functools.partial(jp2cuda.imread, region=REGION), FILES, WINDOWS),
        (lambda file: jp2cuda.open_tiff(file)[:], slides, [noise(seed=seed) for seed in range(4)]),
        (jp2cuda.read_dicom, [file.getvalue() for file in datasets], frames),
    ]
    with ThreadPoolExecutor(4) as pool:
        for read, files, expected in cases:
            assert_same(np.stack([*pool.map(read, list(members(files)))]), np.stack(expected))


def test_members_of_a_tar_stream_are_read_as_they_come(cpu):
    with tarfile.open(fileobj=io.BytesIO(tar_of(FILES)), mode="r|") as archive:
        batches = jp2cuda.batches((archive.extractfile(member) for member in archive), size=3, region=REGION)
        assert_same(np.concatenate(list(batches)), WINDOWS)


def test_one_file_may_be_given_at_one_position_after_another(cpu):
    file = Yielding(b"".join(FILES))
    moved = (file for number in range(4) if file.seek(sum(map(len, FILES[:number]))) >= 0)
    with pytest.warns(jp2cuda.FileWarning, match="pictures"):
        assert_same(np.concatenate(list(jp2cuda.batches(moved, size=2, region=REGION))), WINDOWS)


def test_a_tar_on_disk_is_read_without_the_position_that_a_forked_child_shares(cpu, tmp_path):
    (tmp_path / "a.tar").write_bytes(tar_of(FILES))
    script = """
        import os, sys, tarfile, jp2cuda
        archive = tarfile.open(sys.argv[1])
        files = [archive.extractfile(member) for member in archive]
        before = os.lseek(archive.fileobj.fileno(), 0, os.SEEK_CUR)
        print(jp2cuda.imread_batch(files, region=(300, 380, 2, 1)).tolist())
        print(os.lseek(archive.fileobj.fileno(), 0, os.SEEK_CUR) == before)
    """
    assert run_python(script, tmp_path / "a.tar") == f"{WINDOWS[:, :1, :2].tolist()}\nTrue\n"


@pytest.mark.parametrize("kind", ["fsspec", "two archives"])
def test_independent_files_do_not_wait_for_each_other(cpu, kind):
    """The first read of each returns only once the other's has begun."""
    together, waiting = threading.Barrier(2, timeout=10), set()

    def meet(number):
        if number in waiting:
            waiting.remove(number)
            together.wait()

    class Store(fsspec.AbstractFileSystem):
        def info(self, path, **_):
            return {"size": len(FILES[int(path)])}

        def cat_file(self, path, start=None, end=None):
            meet(int(path))
            return FILES[int(path)][start:end]

    class Base(io.BytesIO):
        def read(self, size=-1):
            meet(bases.index(self))
            return super().read(size)

    bases = [Base(tar_of([file])) for file in FILES[:2]]
    archives = [tarfile.TarFile(fileobj=base) for base in bases]
    files = [Store().open(str(n)) if kind == "fsspec" else archives[n].extractfile("0") for n in range(2)]
    waiting.update((0, 1))
    assert_same(jp2cuda.imread_batch(files, region=REGION), WINDOWS[:2])
    assert not waiting


@pytest.mark.parametrize("failure", [MemoryError("no room in the cache"), OSError("the disk is away")], ids=repr)
@pytest.mark.parametrize("method", ["seek", "read"])
def test_a_files_own_failure_is_given_once_and_not_tried_again(backend, method, failure):
    file, calls = Yielding(FILES[0]), []
    image = jp2cuda.open(file)

    def fail(*_):
        calls.append(method)
        raise failure

    setattr(file, method, fail)
    for read in (lambda: image.read(region=REGION), lambda: jp2cuda.imread(file), lambda: jp2cuda.imread_batch([file])):
        calls.clear()
        with pytest.raises(jp2cuda.Error) as caught:
            read()
        assert (caught.value.code, caught.value.__cause__) == ("read_failed", failure)
        assert str(caught.value).count(str(failure)) == 1
        assert len(calls) == (2 if method == "seek" else 1)  # the second is to put the position back


def test_a_plain_file_that_is_rewritten_while_it_is_open_fails(cpu, tmp_path):
    path = tmp_path / "a.jp2"
    path.write_bytes(FILES[0])
    os.utime(path, (0, 0))
    with open(path, "rb") as file:
        image = jp2cuda.open(file)
        path.write_bytes(FILES[1])
        with pytest.raises(jp2cuda.Error, match="changed since it was opened"):
            image.read(region=REGION)

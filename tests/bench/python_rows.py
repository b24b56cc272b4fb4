"""Measures the Python package's rows for bench.py, and answers as jp2cuda-bench does: python_rows.py BACKEND RUNS"""

import importlib
import os
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import jp2cuda
import numpy as np
import numpy.typing as npt
from crop_rows import CropRows
from python_timing import rates
from results import OURS, OURS_ON_CPU
from workloads import PHOTOS, WORKLOADS

BATCH_ITEMS, STREAM_ITEMS, STREAM_BATCH, DICOM_FRAMES = 2048, 8192, 256, 500
LOADER_ITEMS, THREADS, PATCHES = 32768, 64, 1024
FRAMES_BATCH, PATH_BATCHES = 4, 128
FIELD_TILES = 64  # across and down
SLIDES, SLIDE_TILES = 16, 32


class Rows:
    """Each method warms its call up, checks the pixels against OpenJPEG's, and returns the rate of each run."""

    def __init__(self, folder: Path, backend: str, runs: int) -> None:
        self.load = next(load for load in WORKLOADS if load.name == folder.name)
        self.paths = [str(self.load.path(folder.parent, frame)) for frame in range(self.load.frames)]
        if backend != "cuda":  # the benchmark is only being tried
            del self.paths[4:]
        self.files = [Path(path).read_bytes() for path in self.paths]
        self.expected = jp2cuda.imread_batch(self.files, backend="cpu")
        self.backend, self.runs = backend, runs
        self.device = "cpu" if backend == "cpu" else "cuda"

    def count(self, on_gpu: int) -> int:
        return on_gpu if self.backend == "cuda" else len(self.files)

    def items(self, count: int) -> list[bytes]:
        return [self.files[n % len(self.files)] for n in range(self.count(count))]

    def compare(self, found: npt.ArrayLike, expected: npt.NDArray[Any], rounding: float = 0) -> None:
        tolerance = 1 if any(lossy in self.load.options for lossy in ("-I", "-qstep", "-cinema")) else 0
        if (error := np.abs(np.asarray(found, np.float32) - expected).max()) > tolerance + rounding:
            print(f"wrong\tby {error}")

    def check(self, pictures: npt.ArrayLike, end: int = 0, rounding: float = 0) -> None:
        """They are the items before number `end`, or the first. The first few and the last are enough."""
        stack = np.asarray(pictures)
        places = np.unique(np.arange(len(stack))[np.r_[:32, -32:0] % len(stack)])
        numbers = places + (end or len(stack)) - len(stack)
        self.compare(stack[places], self.expected[numbers % len(self.files)], rounding)

    def imread_batch(self, _: str) -> list[float]:
        items = self.items(BATCH_ITEMS)
        call = partial(jp2cuda.imread_batch, items, device=self.device, backend=self.backend)
        self.check(call())
        return rates(call, len(items), self.runs)

    def batches(self, _: str) -> list[float]:
        items = self.items(STREAM_ITEMS)
        call = partial(self.last_batch, items, STREAM_BATCH)
        self.check(call(), len(items))
        return rates(call, len(items), self.runs)

    def last_batch(self, items: list[Any], size: int, **options: Any) -> Any:
        return deque(jp2cuda.batches(items, size, device=self.device, backend=self.backend, **options), maxlen=1)[0]

    def load_paths(self, size: int) -> list[float]:
        paths = [self.paths[n % len(self.paths)] for n in range(self.count(LOADER_ITEMS))]
        half = 1 << (self.load.depth - 1)
        call = partial(self.last_batch, paths, size, layout="chw", dtype="float16", mean=half, std=half)
        samples = (np.asarray(call(), np.float32) + 1) * half
        self.check(np.moveaxis(samples, 1, -1).reshape(-1, *self.expected.shape[1:]), len(paths), half / 2048)
        return rates(call, len(paths), self.runs)

    def loader_256(self, _: str) -> list[float]:
        return self.load_paths(256)

    def loader_64(self, _: str) -> list[float]:
        return self.load_paths(64)

    def batches_of_paths(self, _: str) -> list[float]:
        size = STREAM_BATCH if self.load.small else 1 if self.load.huge else FRAMES_BATCH
        paths = [self.paths[n % len(self.files)] for n in range(self.count(size * PATH_BATCHES))]
        call = partial(self.last_batch, paths, size)
        self.check(call(), len(paths), 2 if self.load.colour == "422" else 0)  # the matrix magnifies a difference
        return rates(call, len(paths), self.runs)

    def threads(self, _: str) -> list[float]:
        def read_files(_: int) -> list[Any]:
            return [jp2cuda.imread(file, device=self.device, backend=self.backend) for file in files]

        def on_every_thread() -> list[Any]:
            return list(pool.map(read_files, range(self.count(THREADS))))[-1]

        files = self.items(32)
        with ThreadPoolExecutor(self.count(THREADS)) as pool:
            self.check([np.asarray(picture) for picture in on_every_thread()])
            return rates(on_every_thread, self.count(THREADS) * len(files), self.runs)

    def by_path(self, _: str) -> list[float]:
        call = partial(jp2cuda.imread, self.paths[0], device=self.device, backend=self.backend)
        self.compare(call(), self.expected[0])
        return rates(call, 1, self.runs)

    @contextmanager
    def tiff(self, side: int, first: int = 0) -> Iterator[str]:
        """The pictures are its tiles, in turn. tifffile takes finished tiles only for a codec that it has."""
        tifffile, tile = importlib.import_module("tifffile"), (self.load.height, self.load.width)
        tiles = (self.files[(first + n) % len(self.files)] for n in range(side * side))
        with tempfile.NamedTemporaryFile(dir=Path(self.paths[0]).parent) as file:
            form = {"shape": (side * tile[0], side * tile[1], 3), "dtype": "u1", "photometric": "rgb", "tile": tile}
            tifffile.imwrite(file.name, tiles, compression="zlib", metadata=None, **form)
            with tifffile.TiffFile(file.name, mode="r+") as tiff:
                tiff.pages[0].tags["Compression"].overwrite(tifffile.COMPRESSION.APERIO_JP2000_RGB)
            yield file.name

    @contextmanager
    def slide(self) -> Iterator[Any]:
        with self.tiff(self.count(FIELD_TILES)) as path, jp2cuda.open_tiff(path, backend=self.backend) as slide:
            yield slide

    def slide_patches(self, _: str) -> list[float]:
        """In tiles a second. A tile counts once for each batch that has a part of it."""
        side, size, rng = self.count(SLIDE_TILES), self.load.width, np.random.default_rng(0)
        with ExitStack() as files:
            paths = [files.enter_context(self.tiff(side, 67 * number)) for number in range(SLIDES)]
            slides = [jp2cuda.open_slide(path, backend=self.backend) for path in paths]
            ends = SLIDES, (side - 1) * size, (side - 1) * size
            places = rng.integers(ends, size=(self.count(LOADER_ITEMS // 2), 3)).tolist()
            items = [jp2cuda.Item(slides[number], (x, y, size, size)) for number, x, y in places]
            call = partial(self.last_batch, items, STREAM_BATCH)
            (number, x, y), patch = places[-1], np.asarray(call())[-1]
            tile = self.expected[(67 * number + y // size * side + x // size) % len(self.files)]
            self.compare(patch[: size - y % size, : size - x % size], tile[y % size :, x % size :])
            tiles = {
                (index // STREAM_BATCH, number, column // size, row // size)
                for index, (number, x, y) in enumerate(places)
                for column in (x, x + size - 1)
                for row in (y, y + size - 1)
            }
            return rates(call, len(tiles), self.runs)

    def tiff_field(self, _: str) -> list[float]:
        with self.slide() as slide:
            side = self.count(FIELD_TILES)
            self.check(np.split(slide.read()[-self.load.height :], side, axis=1), side * side)
            return rates(slide.read, side * side, self.runs)

    def tiff_patches(self, _: str) -> list[float]:
        with self.slide() as slide:
            size = self.load.width
            corners = np.random.default_rng(0).integers(slide.shape[0] - size, size=(self.count(PATCHES), 2)).tolist()
            call = partial(slide.read_windows, [(x, y, size, size) for x, y in corners], device=self.device)
            (x, y), patch = corners[-1], np.asarray(call()[-1])
            tile = self.expected[(y // size * self.count(FIELD_TILES) + x // size) % len(self.files)]
            self.compare(patch[: size - y % size, : size - x % size], tile[y % size :, x % size :])
            return rates(call, len(corners), self.runs)

    def dicom(self, decoder: str) -> list[float]:
        frames = self.items(DICOM_FRAMES)
        if decoder == OURS:
            call = partial(jp2cuda.read_dicom, backend=self.backend)
        else:
            call = partial(importlib.import_module("pydicom.pixels").pixel_array, decoding_plugin="pylibjpeg")
        self.check(call(self.dataset(frames if decoder == OURS else frames[:4])))
        return rates(partial(call, self.dataset(frames)), len(frames), self.runs)

    def dataset(self, frames: list[bytes]) -> Any:
        pydicom, load = importlib.import_module("pydicom"), self.load
        dataset = pydicom.Dataset()
        dataset.file_meta = pydicom.FileMetaDataset()
        dataset.file_meta.TransferSyntaxUID = pydicom.uid.JPEG2000Lossless
        dataset.Rows, dataset.Columns, dataset.NumberOfFrames = load.height, load.width, len(frames)
        dataset.BitsAllocated, dataset.BitsStored, dataset.PixelRepresentation = 16, load.depth, 0
        dataset.SamplesPerPixel, dataset.PhotometricInterpretation = 1, "MONOCHROME2"
        dataset.add_new("PixelData", "OB", pydicom.encaps.encapsulate(frames))
        return dataset

    def imread(self, decoder: str) -> list[float]:
        readers: list[Callable[[bytes], Any]] = [partial(jp2cuda.imread, backend="cpu")]
        if decoder != OURS_ON_CPU:
            decode = importlib.import_module("imagecodecs").jpeg2k_decode
            readers = [partial(decode, numthreads=threads) for threads in (1, len(os.sched_getaffinity(0)))]

        def rates_of(read: Callable[[bytes], Any]) -> list[float]:
            files = self.items(32)
            self.check([read(file) for file in files])
            return rates(lambda: [read(file) for file in files], len(files), self.runs)

        return max(map(rates_of, readers), key=np.median)


@cache  # OpenJPEG takes seconds over a workload's pictures
def rows_of(folder: Path, backend: str, runs: int) -> Rows | CropRows:
    return (CropRows if folder.name == PHOTOS.name else Rows)(folder, backend, runs)


def main() -> None:
    backend, runs = sys.argv[1], int(sys.argv[2])
    for line in sys.stdin:
        _, folder, options = line.rstrip("\n").split("\t")
        decoder, call = options.split()
        try:
            found = getattr(rows_of(Path(folder), backend, runs), call.replace("-", "_"))(decoder)
        except (jp2cuda.Error, ImportError, OSError) as error:
            print(f"failed\t{error}", flush=True)
            sys.exit(1)
        print(*(f"fps\t{rate}" for rate in found), f"loaded\t{jp2cuda.__file__}", "done", sep="\n", flush=True)


if __name__ == "__main__":
    main()

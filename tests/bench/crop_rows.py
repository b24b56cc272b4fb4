"""The rows of a training loader: random resized crops of pictures of mixed sizes, flipped and normalised."""

import importlib
import math
import os
import random
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import jp2cuda
import numpy as np
import numpy.typing as npt
import PIL.Image
from python_timing import rates
from results import LIBRARY, PILLOW
from workloads import PHOTOS

SIDE, BATCH, ITEMS = 224, 256, 32768
MEAN, STD = np.array([124, 116, 104], np.float32), np.array([58, 57, 57], np.float32)
LIBRARY_THREADS = 8  # each keeps a job going
MODEL_WIDTH, MODEL_LAYERS = 8192, 4


def random_crop(width: int, height: int) -> tuple[int, int, int, int]:
    """As torchvision's: 8% to all of the area, in proportions from 3:4 to 4:3."""
    area, ratio = width * height * (0.08 + 0.92 * random.random()), (4 / 3) ** (2 * random.random() - 1)
    w, h = min(int(math.sqrt(area * ratio)), width), min(int(math.sqrt(area / ratio)), height)
    return int(random.random() * (width - w)), int(random.random() * (height - h)), w, h


def with_pillow(path: str, region: tuple[int, int, int, int] | None = None, flip: bool = True) -> npt.NDArray[Any]:
    with PIL.Image.open(path) as picture:
        x, y, width, height = region or random_crop(*picture.size)
        crop = np.asarray(
            picture.crop((x, y, x + width, y + height)).resize((SIDE, SIDE), PIL.Image.Resampling.BILINEAR)
        )
    return np.ascontiguousarray(crop[:, :: -1 if flip else 1].transpose(2, 0, 1))


class PillowDataset:
    def __init__(self, paths: list[str]) -> None:
        self.paths = paths

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[npt.NDArray[Any], int]:
        return with_pillow(self.paths[index], flip=index % 2 == 1), index


class CropRows:
    """Each method returns the rate of each run, in pictures a second."""

    def __init__(self, folder: Path, backend: str, runs: int) -> None:
        is_trial = backend != "cuda"
        self.paths = [str(PHOTOS.path(folder.parent, frame)) for frame in range(4 if is_trial else PHOTOS.frames)]
        self.count, self.backend, self.runs = len(self.paths) if is_trial else ITEMS, backend, runs
        self.device = "cpu" if backend == "cpu" else "cuda"
        random.seed(0)

    def batches(self, items: Iterable["jp2cuda.Item"]) -> Iterator[Any]:
        form: dict[str, Any] = {"layout": "chw", "dtype": "float16", "mean": MEAN, "std": STD, "color": "srgb"}
        form |= {"device": self.device, "backend": self.backend}
        return jp2cuda.batches(items, BATCH, resize=(SIDE, SIDE), with_labels=True, skip_bad=True, **form)

    def epoch(self) -> Iterator[Any]:
        paths = self.paths
        return self.batches(jp2cuda.Item(paths[n % len(paths)], random_crop, n % 2 == 1, n) for n in range(self.count))

    def crops(self, decoder: str) -> list[float]:
        if decoder in (LIBRARY, PILLOW):
            return self.by_library() if decoder == LIBRARY else self.by_pytorch()
        region = (9, 30, 240, 200)  # of which no level is dropped
        batch, _ = next(self.batches([jp2cuda.Item(path, region, flip=True) for path in self.paths[:32]]))
        samples = np.asarray(batch, np.float32) * STD[:, None, None] + MEAN[:, None, None]
        if (error := np.abs(samples - [with_pillow(path, region) for path in self.paths[:32]]).max()) > 2.1:
            print(f"wrong\tby {error}")
        deque(self.epoch(), maxlen=0)
        return rates(lambda: deque(self.epoch(), maxlen=0), self.count, self.runs)

    def by_library(self) -> list[float]:
        """The same regions and levels of images that are open in memory, in jobs of the C API's, with no resizing."""
        native, decoder = jp2cuda._native, jp2cuda._decoders.decoder_for(self.backend, None)
        images = [jp2cuda.open(Path(path).read_bytes()) for path in self.paths]
        room = PHOTOS.width * PHOTOS.height * 3

        def jobs_of_a_thread() -> Callable[[], None]:
            by_level: dict[int, list[Any]] = {}
            for place, image in enumerate(images):
                region = random_crop(*image.shape[1::-1])
                level = max(min(region[2:]) // SIDE, 1).bit_length() - 1
                by_level.setdefault(level, []).append((image._handle(), region, (place * room, 0, 0, 0)))
            gpu = None if self.device == "cpu" else decoder.device
            memory, _, _ = jp2cuda._memory.allocate(decoder, gpu, [(len(images), room)], np.dtype(np.uint8))
            parts: list[tuple[Any, ...]] = [
                (jp2cuda._arguments.selection_of(n), *map(list, zip(*all_, strict=True)))
                for n, all_ in by_level.items()
            ]

            def run() -> None:
                for _ in range(rounds):
                    jobs = [
                        native.Job(decoder, own, how, regions, memory.destination(), at)
                        for how, own, regions, at in parts
                    ]
                    for job in jobs:
                        job.start()
                    for job in jobs:
                        job.finish(False)

            return run

        rounds = max(self.count // len(images) // LIBRARY_THREADS, 1)
        threads = [jobs_of_a_thread() for _ in range(LIBRARY_THREADS)]
        with ThreadPoolExecutor(LIBRARY_THREADS) as pool:

            def call() -> None:
                deque(pool.map(lambda run: run(), threads), maxlen=0)

            call()
            return rates(call, rounds * len(images) * LIBRARY_THREADS, self.runs)

    def by_pytorch(self) -> list[float]:
        """A worker on each core. It normalises on the GPU, which is faster."""
        torch, cores = importlib.import_module("torch"), len(os.sched_getaffinity(0))
        size = max(len(self.paths) // cores, 1)
        options = {"num_workers": cores, "persistent_workers": True, "pin_memory": True}
        loader = torch.utils.data.DataLoader(PillowDataset(self.paths * 2), size, **options)
        mean, std = (torch.tensor(numbers[:, None, None], dtype=torch.float16).cuda() for numbers in (MEAN, STD))

        def call() -> None:
            for batch, _ in loader:
                (batch.cuda(non_blocking=True).half() - mean) / std
            torch.cuda.synchronize()

        call()
        return rates(call, 2 * len(self.paths), self.runs)

    def train(self, epoch: Callable[[], Iterator[Any]]) -> list[float]:
        """Each step multiplies large matrices, which keeps all of the card busy, and waits for its result."""
        torch = importlib.import_module("torch")
        weights = torch.randn(MODEL_WIDTH, MODEL_WIDTH, dtype=torch.float16, device="cuda") / MODEL_WIDTH**0.5

        def call() -> None:
            for batch, _ in epoch():
                values = torch.from_dlpack(batch).flatten()[: MODEL_WIDTH**2 // 2].view(-1, MODEL_WIDTH)
                for _ in range(MODEL_LAYERS):
                    values = values @ weights
                values[0, 0].item()

        call()
        return rates(call, self.count, self.runs)

    def model(self, _: str) -> list[float]:
        return self.train(partial(iter, [next(self.epoch())] * (self.count // BATCH)))

    def crops_and_model(self, _: str) -> list[float]:
        return self.train(self.epoch)

"""The benchmark's workloads, and the multiples of release 0.1.0's speed that the project means to reach on them."""

import os
from dataclasses import dataclass
from pathlib import Path

OPJ, OJPH = "opj_compress", "ojph_compress"
COPIED = "copied"  # in place of an encoder: the options name one of the outside files

# Small pictures share warps, and the blocks of copies would be more alike than those of real pictures are.
SMALL_PICTURES = 1024


@dataclass(frozen=True)
class Workload:
    name: str
    meaning: str
    width: int
    height: int
    colour: str  # "rgb", "422" or "gray"
    depth: int
    encoder: str
    options: str
    latency_goal: float
    throughput_goal: float
    frames: int = 4
    suffix: str = "j2c"
    mixed: bool = False  # each frame has a size of its own, from half of that up

    @property
    def small(self) -> bool:
        """Small pictures come from files and data sets, not from video, so their headline is the library's."""
        return self.width <= 512

    @property
    def huge(self) -> bool:
        return self.width >= 8192

    def path(self, store: Path, frame: int) -> Path:
        return store / self.name / f"{frame}.{self.suffix}"


# fmt: off
WORKLOADS = [
    Workload("tiled", "8192x8192 RGB lossless, 256x256 tiles",
             8192, 8192, "rgb", 8, OPJ, "-t 256,256", 1.5, 1.25, frames=1, suffix="jp2"),
    Workload("untiled", "8192x8192 RGB lossless, one tile",
             8192, 8192, "rgb", 8, OPJ, "", 1.5, 1.25, frames=1, suffix="jp2"),
    Workload("tiled-ht", "8192x8192 RGB lossless HT, 256x256 tiles",
             8192, 8192, "rgb", 8, OJPH, "-reversible true -tile_size {256,256}", 2, 1.1, frames=1),
    Workload("cinema-2k", "2K DCP, 12-bit, 250 Mb/s",
             2048, 1080, "rgb", 12, OPJ, "-cinema2K 24", 1.7, 1.4),
    Workload("cinema-4k", "4K DCP, 12-bit, 250 Mb/s",
             4096, 2160, "rgb", 12, OPJ, "-cinema4K", 1.9, 1.6),
    Workload("hd-422", "1080p 10-bit contribution feed",
             1920, 1080, "422", 10, OPJ, "-I -mct 0 -p CPRL -b 32,32 -r 18", 1.9, 1.45),
    Workload("uhd-lossless", "UHD 10-bit RGB master",
             3840, 2160, "rgb", 10, OPJ, "-p CPRL", 1.25, 1.2),
    Workload("uhd-422-ht", "UHD 10-bit HT live feed",
             3840, 2160, "422", 10, OJPH, "-qstep 0.008", 2.1, 1.9),
    Workload("uhd-lossless-ht", "UHD 10-bit RGB HT master",
             3840, 2160, "rgb", 10, OJPH, "-reversible true", 1.6, 1),
    Workload("slice-512", "512x512 12-bit gray scan slices",
             512, 512, "gray", 12, OPJ, "", 1.8, 1.2, frames=SMALL_PICTURES),
    Workload("slide-256", "256x256 RGB tiles of a slide or a map",
             256, 256, "rgb", 8, OPJ, "-I -r 12", 1.8, 1.6, frames=SMALL_PICTURES),
    Workload("slide-256-ht", "256x256 RGB HT tiles of a slide or a map",
             256, 256, "rgb", 8, OJPH, "-qstep 0.03", 1.8, 2, frames=SMALL_PICTURES),
    Workload("hd-422-ht", "1080p 10-bit HT live feed",
             1920, 1080, "422", 10, OJPH, "-qstep 0.008", 2.1, 2),
    Workload("imf-uhd", "UHD 12-bit RGB lossy IMF master",
             3840, 2160, "rgb", 12, OPJ, "-I -p CPRL -b 32,32 -c [256,256] -r 9", 1.8, 1.35),
]
# It is read in parts, beside OpenJPEG alone, so it has no such goals. Its coding is Sentinel-2's.
SCENE = Workload("scene", "10980x10980 15-bit satellite band, 1024x1024 tiles",
                 10980, 10980, "gray", 15, OPJ, f"-t 1024,1024 -n 5 -c {','.join(['[256,256]'] * 5)} -TLM -PLT", 0, 0,
                 frames=1, suffix="jp2")
# A camera's own frame, with Part 2's DFS, ATK and PRCL, and a Part 1 stream of its size and bit rate.
CAMERAS = [
    Workload("camera", "UHD 12-bit low-latency HT frame of a camera",
             3840, 2160, "rgb", 12, COPIED, "low-latency/4KuF_H0L1_arri_1bpp.j2c", 0, 0, frames=1),
    Workload("camera-part1", "UHD 12-bit RGB HT at 1 bit a pixel",
             3840, 2160, "rgb", 12, OJPH, "-qstep 0.0185", 0, 0, frames=1),
]
# For a training loader's random crops.
PHOTOS = Workload("photos", "RGB pictures with sides from 256 to 512",
                  512, 512, "rgb", 8, OPJ, "-I -r 12", 0, 0, frames=SMALL_PICTURES, suffix="jp2", mixed=True)
# fmt: on
OUTSIDE_FILES = Path(os.environ.get("JP2CUDA_DATA", "no-data"))
ALL_WORKLOADS = [*WORKLOADS, SCENE, PHOTOS, *(CAMERAS if OUTSIDE_FILES.is_dir() else [])]

# The workload that each kind of package is made of.
PACKAGES = {"dcp": "cinema-4k", "encrypted-dcp": "cinema-4k", "imf": "imf-uhd"}

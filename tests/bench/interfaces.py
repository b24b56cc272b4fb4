"""The ways in which users reach the decoder with default settings, and the rate that each is meant to have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from results import LIBRARY, OURS, OURS_ON_CPU, PILLOW, Key, Results
from workloads import WORKLOADS

# The rate that a row should reach, from this run's rows and the baseline's. None if one of them is missing.
Goal = Callable[[Key, Results, Results], float | None]

SMALL = [load.name for load in WORKLOADS if load.small]
VIDEO = [load.name for load in WORKLOADS if not load.small and not load.huge]


def times(row: Key, results: Results, factor: float) -> float | None:
    return factor * results[row]["fps"] if row in results else None


def of_library(share: float) -> Goal:
    return lambda key, results, _: times(Key(key.workload, memory=key.memory), results, share)


def of_workload(name: str, share: float) -> Goal:
    return lambda key, results, _: times(key._replace(workload=name), results, share)


def of_baseline(factor: float) -> Goal:
    return lambda key, _, baseline: times(key, baseline, factor)


def lesser(*goals: Goal) -> Goal:
    return lambda *rows: min(goal(*rows) or 0 for goal in goals) or None


def in_library_latency(factor: float) -> Goal:
    def goal(key: Key, results: Results, _: Results) -> float | None:
        library = results.get(Key(key.workload))
        return 1000 / (factor * library["latency_ms"]) if library else None

    return goal


def in_cpu_time(factor: float) -> Goal:
    return lambda key, results, _: times(key._replace(decoder=OURS_ON_CPU), results, 1 / factor)


def of_crops(key: Key, results: Results, _: Results) -> float | None:
    rivals = times(key._replace(decoder=LIBRARY), results, 0.7), times(key._replace(decoder=PILLOW), results, 20)
    return max(rival or 0 for rival in rivals) or None


def in_turn(key: Key, results: Results, _: Results) -> float | None:
    """The rate of the loader and the model, if each waited for the other."""
    alone = [results.get(key._replace(setting=setting)) for setting in ("crops", "model")]
    return 1 / sum(1 / row["fps"] for row in alone if row) if all(alone) else None


@dataclass(frozen=True)
class Interface:
    group: str  # among the settings that a run is asked for
    driver: str
    setting: str
    workloads: list[str]
    goal: Goal | None = None
    memory: str = "cuda"
    pictures: int = 0  # that the tool converts
    in_release: bool = True
    decoders: tuple[str, ...] = (OURS,)
    at_most: dict[str, float] = field(default_factory=dict)

    def rows(self) -> list[Key]:
        return [Key(name, decoder, self.memory, self.setting) for name in self.workloads for decoder in self.decoders]

    def limits(self, key: Key, baseline: Results) -> Iterator[tuple[str, float]]:
        yield from self.at_most.items()
        if self.setting == "to-png" and key in baseline:
            yield "written_mb", 1.2 * baseline[key]["written_mb"]


# The manual shows these workloads through every interface.
SHOWN = ["tiled", "cinema-2k", "uhd-422-ht", "uhd-lossless-ht", "slide-256"]
TIFF_FILES = {"tiled": 24, "uhd-422-ht": 120, "uhd-lossless-ht": 120, "slide-256": 16000}  # 3 to 6 GB
FEEDS_AT_MOST = {"device_mb": 6000.0, "threads": 80}

# fmt: off
INTERFACES = [
    Interface("source", "launch", "numbered", VIDEO, of_library(0.8), in_release=False),
    Interface("source", "launch", "numbered", ["tiled", *SMALL], in_release=False),
    Interface("source", "launch", "joined", VIDEO, of_library(0.8), in_release=False),
    Interface("source", "launch", "filesrc", ["cinema-2k", "uhd-422-ht", "uhd-lossless-ht"], of_baseline(3)),
    Interface("source", "launch", "uridecodebin", ["cinema-2k", "uhd-422-ht", "uhd-lossless-ht"], of_library(0.8),
              in_release=False),
    Interface("element", "element", "element", SMALL, lesser(of_baseline(2.5), of_library(1))),
    Interface("feeds", "feeds", "feeds", ["hd-422-ht", "hd-422"], of_library(0.85), in_release=False,
              at_most=FEEDS_AT_MOST),
    Interface("loader", "python", "loader-256", SMALL, of_library(0.75)),
    Interface("loader", "python", "loader-64", SMALL, of_library(0.6)),
    Interface("loader", "python", "batches-of-paths", SHOWN, in_release=False),
    Interface("loader", "python", "threads", ["slide-256"], of_baseline(3)),
    Interface("loader", "python", "by-path", ["tiled"], in_library_latency(1.25)),
    Interface("loader", "python", "tiff-field", ["slide-256"], of_library(0.7), "system"),
    Interface("loader", "python", "tiff-patches", ["slide-256"], of_baseline(2)),
    Interface("datasets", "python", "crops", ["photos"], of_crops, in_release=False, decoders=(OURS, LIBRARY, PILLOW)),
    Interface("datasets", "python", "model", ["photos"], in_release=False),
    Interface("datasets", "python", "crops-and-model", ["photos"], in_turn, in_release=False),
    Interface("datasets", "python", "slide-patches", ["slide-256"], of_library(0.7), in_release=False),
    Interface("tool", "tool", "to-png", ["cinema-2k"], of_baseline(25), "system", 48),
    Interface("tool", "tool", "to-png", ["slide-256"], of_baseline(20), "system", 4000),
    Interface("tool", "tool", "to-pnm", ["cinema-2k"], of_baseline(8), "system", 480),
    Interface("tool", "tool", "to-tif", ["cinema-2k"], of_baseline(4), "system", 480),
    *(Interface("tool", "tool", "to-tif", [name], None, "system", count, False) for name, count in TIFF_FILES.items()),
    Interface("tool", "tool", "to-y4m", ["cinema-2k"], of_baseline(2), "system", 1000),
    Interface("tool", "tool", "to-png", ["tiled"], of_baseline(2.5), "system", 1),
    Interface("tool", "tool", "to-png", ["slice-512"], in_cpu_time(1.5), "system", 1, decoders=(OURS, OURS_ON_CPU)),
    Interface("live", "element", "camera", ["camera-part1"], in_release=False),
    Interface("live", "element", "camera", ["camera"], of_workload("camera-part1", 0.7), in_release=False),
    Interface("live", "rtp", "rtp", ["uhd-422-ht"], in_release=False, at_most={"cores": 1, "latency_ms": 2}),
]
# fmt: on

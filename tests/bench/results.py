"""The results file: a row for each workload, decoder, output memory and setting."""

import csv
import statistics
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from workloads import PACKAGES, SCENE

OURS, SRGB, PEER = "jp2cudadec", "jp2cudadec-srgb", "nvjpeg2000"
BY_MATRIX, BY_TABLE = "jp2cudadec-matrix-profile", "jp2cudadec-table-profile"
SOURCE, READERS, OPENJPEG = "multifilesrc", "reading-threads", "openjpeg"
OURS_ON_CPU, PYLIBJPEG, IMAGECODECS = "jp2cudadec-cpu", "pylibjpeg", "imagecodecs"
LIBRARY, PILLOW = "jp2cuda-library", "pytorch-pillow"
STAGES = ["parse", "plan", "upload", "blocks", "wavelet", "pack", "download"]

FIGURES = ["latency_ms", "fps", "cores", "in_flight", "device_mb", "pinned_mb", "input_mb", "output_mb", "floor_ms"]
FIGURES += ["cores_at_60", *(f"{stage}_ms" for stage in STAGES), "host_ms", "latency_spread", "fps_spread", "runs"]
FIGURES += ["host_cores", "upload_gbs", "download_gbs", "both_ways_gbs", "memory_gbs", "threads", "written_mb"]
TEXTS = ["card", "gstreamer", "version", "setup"]

# The values that were reported for each figure, one for each run.
Samples = dict[str, list[str]]


class Key(NamedTuple):
    workload: str
    decoder: str = OURS
    memory: str = "cuda"
    setting: str = "full"


@dataclass
class Row:
    figures: dict[str, float] = field(default_factory=dict)
    texts: dict[str, str] = field(default_factory=dict)

    def __getitem__(self, figure: str) -> float:
        return self.figures[figure]


Results = dict[Key, Row]


def row_of(samples: Samples) -> Row:
    """Each figure is the median of its runs. A spread is their range over that median."""
    numbers = {name: [float(value) for value in samples[name]] for name in FIGURES if name in samples}
    figures = {name: statistics.median(values) for name, values in numbers.items()}
    for name, spread in (("latency_ms", "latency_spread"), ("fps", "fps_spread")):
        if len(numbers.get(name, [])) > 1:
            figures[spread] = (max(numbers[name]) - min(numbers[name])) / figures[name]
    if "fps" in numbers:
        figures["runs"] = len(numbers["fps"])
    if "upload_gbs" in figures and "input_mb" in figures:
        through_memory = (figures["input_mb"] + figures["output_mb"]) / figures["memory_gbs"]
        figures["floor_ms"] = max(figures["input_mb"] / figures["upload_gbs"], through_memory)
    return Row(figures, {name: samples[name][0] for name in TEXTS if name in samples})


def write(results: Results, path: Path) -> None:
    lines = [[*Key._fields, *FIGURES, *TEXTS]]
    for key, row in results.items():
        figures = [f"{row[name]:.6g}" if name in row.figures else "" for name in FIGURES]
        lines.append([*key, *figures, *(row.texts.get(name, "") for name in TEXTS)])
    path.write_text("".join("\t".join(line) + "\n" for line in lines))


def read(path: Path) -> Results:
    with path.open() as file:
        return {
            Key(*(line[name] for name in Key._fields)): Row(
                {name: float(line[name]) for name in FIGURES if line.get(name)},
                {name: line[name] for name in TEXTS if line.get(name)},
            )
            for line in csv.DictReader(file, delimiter="\t")
        }


class Ratios(NamedTuple):
    """How many times better one row is than another."""

    latency: float
    throughput: float


def ratios(row: Row, other: Row) -> Ratios:
    return Ratios(other["latency_ms"] / row["latency_ms"], row["fps"] / other["fps"])


def geometric_mean(values: Iterable[Ratios]) -> Ratios:
    return Ratios(*map(statistics.geometric_mean, zip(*values, strict=True)))


def ratios_to_peer(results: Results, setting: str = "full") -> dict[str, Ratios]:
    """By workload. The peer has no element, so that setting is held against its headline."""
    peer_setting = "full" if setting == "element" else setting
    return {
        key.workload: ratios(row, peer)
        for key, row in results.items()
        if key == Key(key.workload, setting=setting)
        and (peer := results.get(Key(key.workload, PEER, setting=peer_setting)))
    }


def bus_share(row: Row) -> float:
    """How much of the bus's upload rate a headline row uses."""
    return row["fps"] * row["input_mb"] / (1000 * row.figures.get("upload_gbs", float("inf")))


def python_rival(key: Key) -> Key | None:
    """The row that one of the Python package's is held against."""
    if key.setting in ("imread_batch", "batches"):
        return Key(key.workload)
    rival = {(OURS, "dicom"): PYLIBJPEG, (OURS_ON_CPU, "imread"): IMAGECODECS}.get((key.decoder, key.setting))
    return key._replace(decoder=rival) if rival else None


def python_ratios(results: Results) -> dict[Key, float]:
    return {
        key: row["fps"] / results[rival]["fps"]
        for key, row in results.items()
        if (rival := python_rival(key)) in results
    }


def scene_ratios(results: Results) -> dict[Key, float]:
    """Each of our rates on the scene, over OpenJPEG's for the same requests."""
    return {
        key: row["fps"] / rival["fps"]
        for key, row in results.items()
        if key.workload == SCENE.name
        and key.decoder != OPENJPEG
        and (rival := results.get(key._replace(decoder=OPENJPEG, memory="system")))
    }


class Playback(NamedTuple):
    """A package's row, and those of the two things that it cannot outrun."""

    played: Row
    decoder: Row
    readers: Row

    @property
    def share(self) -> float:
        return self.played["fps"] / min(self.decoder["fps"], self.readers["fps"])


def playbacks(results: Results) -> dict[str, Playback]:
    """By kind of package. Decrypting is a cost, so an encrypted one is held against the reading of a plain one."""
    found = {}
    for kind, name in PACKAGES.items():
        keys = Key(name, setting=kind), Key(name), Key(name, READERS, "system", kind.removeprefix("encrypted-"))
        if all(key in results for key in keys):
            found[kind] = Playback(*(results[key] for key in keys))
    return found

"""Which rows a run has, and in what order they are measured."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from interfaces import INTERFACES
from results import (
    BY_MATRIX,
    BY_TABLE,
    IMAGECODECS,
    OPENJPEG,
    OURS,
    OURS_ON_CPU,
    PEER,
    PYLIBJPEG,
    READERS,
    SOURCE,
    SRGB,
    Key,
)
from runner import Host
from workloads import CAMERAS, OPJ, PACKAGES, PHOTOS, SCENE, Workload

SETTINGS = ["full", "ordinary", "small-host", "element", "files", "packages", "scene", "python"]
SETTINGS += ["source", "feeds", "loader", "datasets", "tool", "live"]
DECODERS = ["ours", "peer", "system", "srgb", "cpu"]
SMALL_HOST_CORES = 4
UHD_WIDTH = 3840


@dataclass(frozen=True)
class Task:
    load: Workload
    key: Key
    driver: str  # "launch" for gst-launch-1.0, "tool", "python" for python_rows.py, or a name that jp2cuda-bench takes
    host: Host
    options: str = ""
    baseline: bool = False
    in_baseline: bool = True  # release 0.1.0 can run it, if it is ours


def our_task(load: Workload, key: Key, host: Host) -> Task:
    options = [key.setting, key.memory, key.decoder.removeprefix(OURS)]
    if key == Key(load.name):
        options += ["stages", *(["live"] if load.name == "uhd-422-ht" else [])]
    driver = "library" if load.small and key.setting != "element" else "element"
    return Task(load, key, driver, host, " ".join(options))


def baseline_host(folder: Path, out: Path) -> Host:
    """Another build's programs, library, plugin and package come first on the paths, with a registry of their own."""
    paths = {
        name: f"{folder}:{os.environ.get(name, '')}".rstrip(":")
        for name in ("PATH", "LD_LIBRARY_PATH", "GST_PLUGIN_PATH", "PYTHONPATH")
    }
    return Host(paths | {"GST_REGISTRY": str(out / "baseline-registry.bin")})


def cpu_task(load: Workload) -> Task:
    """The benchmark is linked to the system's OpenJPH, which may be years old. A newer one takes its place."""
    if load.encoder == OPJ:
        return Task(load, Key(load.name, OPENJPEG, "system"), "openjpeg", Host())
    prefix = os.environ.get("OPENJPH_PREFIX")
    newer = sorted(Path(prefix).glob("lib/libopenjph.so*")) if prefix else []
    host = Host({"LD_PRELOAD": str(newer[0])} if newer else {})
    return Task(load, Key(load.name, "openjph", "system"), "openjph", host)


def python_tasks(load: Workload, decoders: list[str]) -> list[Task]:
    name = load.name
    keys = [Key(name, setting=call) for call in ("imread_batch", "batches")] if "ours" in decoders else []
    if load.colour == "gray":
        keys += [Key(name, OURS, "system", "dicom")] if "ours" in decoders else []
        keys += [Key(name, PYLIBJPEG, "system", "dicom")] if "cpu" in decoders else []
    if "cpu" in decoders:
        keys += [Key(name, decoder, "system", "imread") for decoder in (OURS_ON_CPU, IMAGECODECS)]
    return [Task(load, key, "python", Host(), f"{key.decoder} {key.setting}") for key in keys]


def package_tasks(load: Workload) -> list[Task]:
    """With the decoder's own row, which they are held against."""
    tasks = []
    for kind in (kind for kind, name in PACKAGES.items() if name == load.name):
        tasks.append(Task(load, Key(load.name, setting=kind), "package", Host(), kind))
        tasks.append(Task(load, Key(load.name, READERS, "system", kind), "package-reading", Host(), kind))
    return [our_task(load, Key(load.name), Host()), *tasks] if tasks else []


def scene_tasks(decoders: list[str]) -> list[Task]:
    ours = [(OURS, "cuda", "windows"), (OURS, "cuda", "window"), (OURS, "system", "whole")]
    on_cpu = [(OURS_ON_CPU, "system", "window"), *((OPENJPEG, "system", s) for s in ("window", "whole", "windows"))]
    tasks = []
    for decoder, memory, setting in (ours if "ours" in decoders else []) + (on_cpu if "cpu" in decoders else []):
        driver = "scene-openjpeg" if decoder == OPENJPEG else "scene"
        tasks.append(Task(SCENE, Key(SCENE.name, decoder, memory, setting), driver, Host(), f"{setting} {decoder}"))
    return tasks


def interface_tasks(loads: list[Workload], group: str) -> list[Task]:
    by_name = {load.name: load for load in loads}
    return [
        Task(by_name[key.workload], key, path.driver, Host(), f"{key.decoder} {key.setting}", False, path.in_release)
        for path in INTERFACES
        if path.group == group
        for key in path.rows()
        if key.workload in by_name
    ]


def colour_tasks(load: Workload) -> list[Task]:
    decoders = [SRGB] if load.name.startswith("cinema") else [BY_MATRIX, BY_TABLE] if load.width == UHD_WIDTH else []
    return [our_task(load, Key(load.name, decoder), Host()) for decoder in decoders]


def groups(loads: list[Workload], settings: list[str], decoders: list[str]) -> Iterator[list[Task]]:
    """The rows that matter most come first, and those that can share a process are together."""
    with_scene = SCENE in loads and "scene" in settings
    others = [load for load in loads if load in (PHOTOS, *CAMERAS)]
    loads = [load for load in loads if load not in (SCENE, *others)]
    ours = settings if "ours" in decoders else []
    inputs = [setting for setting in ("full", "ordinary") if setting in settings]
    yield [
        our_task(load, Key(load.name, setting=setting), Host())
        for load in loads
        for setting in inputs + ["element"] * load.small
        if setting in ours
    ]
    if "peer" in decoders:
        host = Host({"CUDA_DEVICE_MAX_CONNECTIONS": "32"})
        yield [Task(load, Key(load.name, PEER, setting=s), PEER, host, s) for load in loads for s in inputs]
    if "small-host" in ours:
        yield [our_task(load, Key(load.name, setting="small-host"), Host(cores=SMALL_HOST_CORES)) for load in loads]
    if "srgb" in decoders and "full" in settings:
        yield [task for load in loads for task in colour_tasks(load)]
    if "packages" in ours:
        yield [task for load in loads for task in package_tasks(load)]
    if with_scene:
        yield scene_tasks(decoders)
    if "python" in settings:
        yield [task for load in loads if load.small for task in python_tasks(load, decoders)]
    if "system" in decoders and "full" in settings:
        yield [our_task(load, Key(load.name, OURS, "system"), Host()) for load in loads]
    for load in loads if "files" in ours else []:
        keys = (Key(load.name, SOURCE, "system", "files"), Key(load.name, setting="files"))
        yield [Task(load, key, "launch", Host()) for key in keys]
    yield from (interface_tasks(loads, group) for group in ("source", "feeds", "loader", "tool") if group in ours)
    yield from (interface_tasks(loads + others, group) for group in ("datasets", "live") if group in ours)
    if "cpu" in decoders and "full" in settings:
        yield sorted(map(cpu_task, loads), key=lambda task: task.driver)


def plan(loads: list[Workload], settings: list[str], decoders: list[str], baseline: Host | None) -> list[Task]:
    """The baseline runs each group of our rows straight after us, so that both meet much the same host."""
    tasks: dict[tuple[Key, bool], Task] = {}
    for group in groups(loads, settings, decoders):
        twins = [
            replace(task, host=replace(baseline, cores=task.host.cores), baseline=True)
            for task in group
            if baseline and task.in_baseline and task.key.decoder.startswith((OURS, READERS))
        ]
        tasks |= {(task.key, task.baseline): task for task in group + twins}
    return list(tasks.values())

"""Which rows a run has, and in what order they are measured."""

import os
from dataclasses import dataclass
from pathlib import Path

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
from workloads import OPJ, PACKAGES, SCENE, Workload

SETTINGS = ["full", "ordinary", "small-host", "element", "files", "packages", "scene", "python"]
DECODERS = ["ours", "peer", "system", "srgb", "cpu"]
SMALL_HOST_CORES = 4
UHD_WIDTH = 3840


@dataclass(frozen=True)
class Task:
    load: Workload
    key: Key
    driver: str  # the decoder's name to jp2cuda-bench, "launch" for gst-launch-1.0, or "python" for python_rows.py
    host: Host
    options: str = ""
    baseline: bool = False


def our_task(load: Workload, key: Key, host: Host, baseline: bool = False) -> Task:
    options = [key.setting, key.memory, key.decoder.removeprefix(OURS)]
    if key == Key(load.name) and not baseline:
        options += ["stages", *(["live"] if load.name == "uhd-422-ht" else [])]
    driver = "library" if load.small and key.setting != "element" else "element"
    return Task(load, key, driver, host, " ".join(options), baseline)


def baseline_host(folder: Path, out: Path) -> Host:
    """Another build's benchmark, library and plugin come first on the paths, and have a registry of their own."""
    paths = {
        name: f"{folder}:{os.environ.get(name, '')}".rstrip(":")
        for name in ("PATH", "LD_LIBRARY_PATH", "GST_PLUGIN_PATH")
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


def plan(loads: list[Workload], settings: list[str], decoders: list[str], baseline: Host | None) -> list[Task]:
    """The rows that matter most come first, and those that can share a process are together."""
    with_scene = SCENE in loads and "scene" in settings
    loads = [load for load in loads if load != SCENE]
    inputs = [setting for setting in ("full", "ordinary") if setting in settings]
    tasks: list[Task] = []
    if "ours" in decoders:
        for load in loads:
            wanted = inputs + (["element"] if load.small and "element" in settings else [])
            tasks += [our_task(load, Key(load.name, setting=setting), Host()) for setting in wanted]
    if "peer" in decoders:
        host = Host({"CUDA_DEVICE_MAX_CONNECTIONS": "32"})
        tasks += [Task(load, Key(load.name, PEER, setting=s), PEER, host, s) for load in loads for s in inputs]
    if baseline:
        tasks += [our_task(load, Key(load.name, setting=s), baseline, baseline=True) for load in loads for s in inputs]
    if "ours" in decoders and "small-host" in settings:
        host = Host(cores=SMALL_HOST_CORES)
        tasks += [our_task(load, Key(load.name, setting="small-host"), host) for load in loads]
    if "srgb" in decoders and "full" in settings:
        for load in loads:
            if load.name.startswith("cinema"):
                tasks.append(our_task(load, Key(load.name, SRGB), Host()))
            if load.width == UHD_WIDTH:
                tasks += [our_task(load, Key(load.name, decoder), Host()) for decoder in (BY_MATRIX, BY_TABLE)]
    if "ours" in decoders and "packages" in settings:
        tasks += [task for load in loads for task in package_tasks(load) if task not in tasks]
    if with_scene:
        tasks += scene_tasks(decoders)
    if "python" in settings:
        tasks += [task for load in loads if load.small for task in python_tasks(load, decoders)]
    if "system" in decoders and "full" in settings:
        tasks += [our_task(load, Key(load.name, OURS, "system"), Host()) for load in loads]
    if "ours" in decoders and "files" in settings:
        for load in loads:
            keys = (Key(load.name, SOURCE, "system", "files"), Key(load.name, setting="files"))
            tasks += [Task(load, key, "launch", Host()) for key in keys]
    if "cpu" in decoders and "full" in settings:
        tasks += sorted(map(cpu_task, loads), key=lambda task: task.driver)
    return tasks

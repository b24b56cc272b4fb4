#!/usr/bin/env python3
"""Times jp2cudadec beside nvJPEG2000 and OpenJPEG, by the method in docs/performance.md."""

import argparse
import os
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from make_workloads import WORKLOADS

# Figures by workload and by "decoder memory".
Results = dict[tuple[str, str], dict[str, float]]

OURS, PEER = "jp2cudadec cuda", "nvjpeg2000 cuda"
STAGES = ["parse", "plan", "upload", "blocks", "wavelet", "pack", "download"]
COLUMNS = ["latency_ms", "fps", "cores", "in_flight", "device_mb", "pinned_mb", "input_mb", "output_mb", "floor_ms"]
COLUMNS += ["cores_at_60", *(f"{stage}_ms" for stage in STAGES)]

# How many times better than nvJPEG2000 the project means to be: in latency, and in throughput.
GOALS = {
    "tiled": (8, 10),
    "untiled": (2.5, 4),
    "tiled-ht": (5, 8),
    "cinema-2k": (1.5, 3),
    "cinema-4k": (1.5, 3),
    "hd-422": (1.3, 2),
    "uhd-lossless": (1.3, 5),
    "uhd-422-ht": (1.5, 1.5),
    "uhd-lossless-ht": (1.5, 1.75),
    "slice-512": (1.1, 2),
}


def measure(what: str, folders: list[Path], results: Results, environment: dict[str, str] | None = None) -> bool:
    """Runs one decoder in a process of its own, and adds its figures."""
    print(f"measuring {what}", file=sys.stderr, flush=True)
    command = ["jp2cuda-bench", what, *map(str, folders)]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, env=os.environ | (environment or {}), check=False)
    for line in done.stdout.splitlines():
        workload, decoder, figure, value = line.split("\t")
        results[workload, decoder][figure] = float(value)
    return done.returncode == 0


def named(results: Results, kind: str) -> tuple[str, dict[str, float]]:
    """The name and the figures of the card, or of the peer's library."""
    return next(((name, figures) for (key, name), figures in results.items() if key == kind), ("not measured", {}))


def add_floors(results: Results) -> None:
    card = named(results, "card")[1]
    for figures in results.values():
        if "input_mb" in figures:
            through_memory = (figures["input_mb"] + figures["output_mb"]) / card["memory_gbs"]
            figures["floor_ms"] = max(figures["input_mb"] / card["upload_gbs"], through_memory)


def write_table(results: Results, path: Path) -> None:
    lines = ["\t".join(["workload", "decoder", "memory", *COLUMNS])]
    for (workload, decoder), figures in results.items():
        if "fps" in figures:
            cells = [f"{figures[column]:.5g}" if column in figures else "" for column in COLUMNS]
            lines.append("\t".join([workload, *decoder.split(), *cells]))
    path.write_text("\n".join(lines) + "\n")


def bus_limit(sizes: dict[str, float], rates: dict[str, float]) -> float:
    """The most frames a second that the bus can carry up compressed, and down decoded."""
    down = rates["download_gbs"] / sizes["output_mb"]
    both_ways = rates["both_ways_gbs"] / (sizes["input_mb"] + sizes["output_mb"])
    return 1000 * min(down, both_ways)


def ratio(value: float, goal: float) -> str:
    return f"{value:6.2f} /{goal:<4g}{'' if value >= goal else 'short':5}"


def print_summary(results: Results, names: list[str]) -> None:
    card, rates = named(results, "card")
    print(f"\n{card}, {os.cpu_count()} host cores, nvJPEG2000 {named(results, 'peer')[0]}")
    print(", ".join(f"{key} {value:.0f}" for key, value in rates.items()))
    print(f"{'':16}{'ms':>7}{'fps':>8}{'peer ms':>9}{'fps':>8}  {'latency ratio':18}{'throughput ratio':18}system fps")
    for name in names:
        ours, peer, system = (results.get((name, key), {}) for key in (OURS, PEER, "jp2cudadec system"))
        if "fps" not in ours:
            continue
        line = f"{name:16}{ours['latency_ms']:7.2f}{ours['fps']:8.1f}"
        if peer:
            line += f"{peer['latency_ms']:9.2f}{peer['fps']:8.1f}  "
            line += ratio(peer["latency_ms"] / ours["latency_ms"], GOALS[name][0])
            line += ratio(ours["fps"] / peer["fps"], GOALS[name][1])
        if "fps" in system:
            possible = min(ours["fps"], bus_limit(ours, rates))
            line += f"{system['fps']:8.1f} ({system['fps'] / possible:.0%} of what is possible)"
        print(line)


def main() -> None:
    known = [load.name for load in WORKLOADS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"the workloads to run, out of {', '.join(known)}")
    parser.add_argument("--photo", type=Path, required=True, help="the photograph that the workloads are made from")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the workloads and results.tsv")
    parser.add_argument("--quick", action="store_true", help="only jp2cudadec to CUDA memory, and nvJPEG2000")
    options = parser.parse_args()
    names: list[str] = options.names or known
    if unknown := set(names) - set(known):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")

    results: Results = defaultdict(dict)
    if not measure("card", [], results):
        sys.exit("The benchmark needs a GPU.")
    store = options.out / "workloads"
    missing = [w.name for w in WORKLOADS if w.name in names and len(list(store.glob(f"{w.name}/*"))) < w.frames]
    if missing:
        maker = Path(__file__).with_name("make_workloads.py")
        subprocess.run([sys.executable, maker, options.photo, store, *missing], stdout=sys.stderr, check=True)

    folders = [store / name for name in names]
    complete = measure("jp2cudadec,stages" + ("" if options.quick else ",system,pinned,xyz,live"), folders, results)
    complete &= measure("nvjpeg2000", folders, results, {"CUDA_DEVICE_MAX_CONNECTIONS": "32"})
    complete &= options.quick or measure("openjpeg", folders, results)
    add_floors(results)
    write_table(results, options.out / "results.tsv")
    print_summary(results, names)
    print(f"All the figures are in {options.out / 'results.tsv'}")
    if not complete:
        sys.exit("Some decoder could not be measured; see above.")


if __name__ == "__main__":
    main()

"""What a run prints at its end: the ratios beside their goals, and ours against another build."""

from collections.abc import Iterator

from interfaces import INTERFACES
from results import (
    BY_MATRIX,
    BY_TABLE,
    OURS,
    OURS_ON_CPU,
    PEER,
    SOURCE,
    SRGB,
    Key,
    Results,
    Row,
    bus_share,
    geometric_mean,
    playbacks,
    python_ratios,
    ratios,
    ratios_to_peer,
    scene_ratios,
)
from workloads import WORKLOADS

MIN_BUS_SHARE = 0.85  # a row that uses this much of the bus has met its throughput
MAX_HOST_CORES = 4
MIN_SMALL_HOST_SHARE, MIN_SMALL_HOST_SHARE_IF_HUGE = 0.8, 0.6
MAX_DEVICE_MB, MAX_DEVICE_MB_IF_HUGE = 3000, 6000
MAX_TILING_COST = 1.1
MAX_COLOUR_COSTS = {SRGB: ("sRGB", 0.1), BY_MATRIX: ("matrix", 0.1), BY_TABLE: ("table", 0.25)}
MIN_PYTHON_RATIOS = {"imread_batch": 0.8, "dicom": 50, "imread": 1 / 1.2}
MIN_SCENE_RATIOS = {(OURS, "windows"): 20, (OURS_ON_CPU, "window"): 1 / 1.5, (OURS, "whole"): 5}
MIN_PACKAGE_SHARES = {"dcp": 0.7, "encrypted-dcp": 0.5, "imf": 0.7}

# What was measured, and whether it is good enough.
Finding = tuple[str, bool]


def verdict(met: bool) -> str:
    return "met" if met else "short"


def cell(row: Row | None, figure: str, width: int, decimals: int) -> str:
    return f"{row[figure]:{width}.{decimals}f}" if row and figure in row.figures else " " * width


def headline(results: Results) -> Iterator[str]:
    yield (
        f"{'full':16}{'ms':>7}{'fps':>10}{'host ms':>9}{'cores':>6}{'card MB':>8}{'peer ms':>9}{'fps':>9}"
        f"{'times better: latency':>23}{'throughput':>12}"
    )
    to_peer = ratios_to_peer(results)
    for load in WORKLOADS:
        ours, peer = results.get(Key(load.name)), results.get(Key(load.name, PEER))
        line = f"{load.name:16}{cell(ours, 'latency_ms', 7, 2)}{cell(ours, 'fps', 10, 1)}{cell(ours, 'host_ms', 9, 3)}"
        line += cell(ours, "cores", 6, 1) + cell(ours, "device_mb", 8, 0)
        line += cell(peer, "latency_ms", 9, 2) + cell(peer, "fps", 9, 1)
        if ours and peer:
            latency, throughput = to_peer[load.name]
            line += f"{latency:23.2f}{throughput:12.2f}"
        if ours or peer:
            yield line.rstrip()
    if to_peer:
        mean = geometric_mean(to_peer.values())
        yield f"{'geometric mean':74}{mean.latency:23.2f}{mean.throughput:12.2f}"


def other_rates(results: Results) -> Iterator[str]:
    columns = {
        "ordinary": Key("", setting="ordinary"),
        "peer's": Key("", PEER, setting="ordinary"),
        "small-host": Key("", setting="small-host"),
        "element": Key("", setting="element"),
        "files": Key("", setting="files"),
        "source": Key("", SOURCE, "system", "files"),
        "system": Key("", memory="system"),
        **{title: Key("", decoder) for decoder, (title, _) in MAX_COLOUR_COSTS.items()},
    }
    table = {
        load.name: [results.get(key._replace(workload=load.name)) for key in columns.values()] for load in WORKLOADS
    }
    if any(any(rows) for rows in table.values()):
        yield f"\n{'frames a second':16}" + "".join(f"{title:>11}" for title in columns)
    for name, rows in table.items():
        if any(rows):
            yield (f"{name:16}" + "".join(cell(row, "fps", 11, 1) for row in rows)).rstrip()


def host_cores(results: Results) -> Iterator[Finding]:
    for load in WORKLOADS:
        if row := results.get(Key(load.name)):
            yield f"{load.name} {row['cores']:.1f} cores", row["cores"] <= MAX_HOST_CORES


def small_host(results: Results) -> Iterator[Finding]:
    for load in WORKLOADS:
        if (row := results.get(Key(load.name, setting="small-host"))) and (full := results.get(Key(load.name))):
            share, least = row["fps"] / full["fps"], MIN_SMALL_HOST_SHARE_IF_HUGE if load.huge else MIN_SMALL_HOST_SHARE
            yield f"{load.name} {share:.0%} on {row['cores']:.1f} cores", share >= least


def device_memory(results: Results) -> Iterator[Finding]:
    for load in WORKLOADS:
        keys = [Key(load.name, setting=setting) for setting in ("full", "ordinary", "element")]
        if sizes := [results[key]["device_mb"] for key in keys if key in results]:
            limit = MAX_DEVICE_MB_IF_HUGE if load.huge else MAX_DEVICE_MB
            yield f"{load.name} {max(sizes):.0f} MB", max(sizes) <= limit


def level_with_peer(results: Results) -> Iterator[Finding]:
    for setting in ("ordinary", "element"):
        for name, (latency, rate) in ratios_to_peer(results, setting).items():
            yield f"{name} {setting} {latency:.2f} in latency, {rate:.2f} in throughput", min(latency, rate) >= 1


def tiling_and_colour(results: Results) -> Iterator[Finding]:
    if (tiled := results.get(Key("tiled"))) and (untiled := results.get(Key("untiled"))):
        cost = ratios(untiled, tiled)
        yield f"tiled {cost.latency:.2f} in latency, {cost.throughput:.2f} in throughput", max(cost) <= MAX_TILING_COST
    for key, row in results.items():
        if key.decoder in MAX_COLOUR_COSTS and (full := results.get(Key(key.workload))):
            title, limit = MAX_COLOUR_COSTS[key.decoder]
            loss = 1 - row["fps"] / full["fps"]
            yield f"{key.workload} {title} {loss:.0%}", loss < limit


def python(results: Results) -> Iterator[Finding]:
    for key, ratio in python_ratios(results).items():
        if key.setting in MIN_PYTHON_RATIOS:
            yield f"{key.workload} {key.setting} {ratio:.2f} times", ratio >= MIN_PYTHON_RATIOS[key.setting]


def scene(results: Results) -> Iterator[Finding]:
    for key, ratio in scene_ratios(results).items():
        if goal := MIN_SCENE_RATIOS.get((key.decoder, key.setting)):
            yield f"{key.setting} by {key.decoder} {ratio:.2f} times", ratio >= goal


def packages(results: Results) -> Iterator[Finding]:
    for kind, playback in playbacks(results).items():
        yield f"{kind} {playback.share:.0%}", playback.share >= MIN_PACKAGE_SHARES[kind]


def conditions(results: Results) -> Iterator[str]:
    checks = {
        f"at most {MAX_HOST_CORES} host cores, flat out": host_cores,
        f"small-host keeps {MIN_SMALL_HOST_SHARE_IF_HUGE:.0%} at 8192x8192, and else {MIN_SMALL_HOST_SHARE:.0%} "
        "of the full rate": small_host,
        f"at most {MAX_DEVICE_MB_IF_HUGE} MB of the card at 8192x8192, and else {MAX_DEVICE_MB}": device_memory,
        "ordinary and element are level with the peer": level_with_peer,
        f"tiles cost at most {MAX_TILING_COST} times, and colour under 10%, or 25% by a table": tiling_and_colour,
        "Python keeps 80% of the library, is 50 times pylibjpeg, and within 1.2 times of imagecodecs": python,
        "a scene's windows are 20 times OpenJPEG, all of it 5 times, and a cpu window within 1.5 times": scene,
        "a package keeps 70% of the decoder's rate or the reading threads', and an encrypted one half": packages,
    }
    for title, check in checks.items():
        findings = list(check(results))
        short = [text for text, met in findings if not met]
        yield f"{title}: " + (f"{verdict(not short)} ({len(findings)} checked)" if findings else "not measured")
        yield from (f"    short: {text}" for text in short)


def against_goals(results: Results, baseline: Results) -> Iterator[str]:
    """The peer's rate varies from start to start, so the goals are multiples of the baseline's."""
    loads = [load for load in WORKLOADS if Key(load.name) in results and Key(load.name) in baseline]
    if loads:
        yield f"\n{'times the baseline':20}{'latency / goal':21}throughput / goal"
    for load in loads:
        row = results[Key(load.name)]
        latency, throughput = ratios(row, baseline[Key(load.name)])
        at_bus = bus_share(row) >= MIN_BUS_SHARE
        yield (
            f"{load.name:20}{latency:6.2f} / {load.latency_goal:<4g} {verdict(latency >= load.latency_goal):7}"
            f"{throughput:6.2f} / {load.throughput_goal:<4g} {verdict(at_bus or throughput >= load.throughput_goal)}"
            + (f" ({bus_share(row):.0%} of the bus)" if at_bus else "")
        )


def interfaces(results: Results, baseline: Results) -> Iterator[str]:
    measured = [(path, key) for path in INTERFACES for key in path.rows() if key in results and key.decoder == OURS]
    if measured:
        yield f"\n{'interfaces':34}{'a second':>10}{'goal':>10}"
    for path, key in measured:
        row, goal = results[key], path.goal(key, results, baseline) if path.goal else None
        over = [f"{name} {row[name]:.4g} / {most:.4g}" for name, most in path.limits(key, baseline) if row[name] > most]
        met = verdict(row["fps"] >= goal and not over) if goal else "what it is held against was not measured"
        met = met if path.goal else verdict(not over) if path.at_most else "has no goal"
        line = f"{key.workload:16}{key.setting:18}{row['fps']:10.1f}{f'{goal:.1f}' if goal else '':>10}  {met}"
        yield ", ".join([line, *over])


def against_baseline(results: Results, baseline: Results) -> Iterator[str]:
    if baseline:
        yield f"\n{'baseline':62}{'ms':>7}{'fps':>10}   times better now: latency, throughput, host time"
    for key, old in baseline.items():
        line = f"{' '.join(key):62}{cell(old, 'latency_ms', 7, 2)}{old['fps']:10.1f}"
        if new := results.get(key):
            gains = {
                name: new[name] / old[name] if name == "fps" else old[name] / max(new[name], 1e-9)
                for name in ("latency_ms", "fps", "host_ms")
                if name in old.figures
            }
            line += cell(Row(gains), "latency_ms", 28, 2) + cell(Row(gains), "fps", 12, 2)
            line += cell(Row(gains), "host_ms", 11, 2)
            line += "  over 5% slower" if min(gains["fps"], gains.get("latency_ms", 1)) < 1 / 1.05 else ""
        yield line.rstrip()


def summary(results: Results, baseline: Results) -> str:
    lines = [*headline(results), *other_rates(results), "", *conditions(results), *interfaces(results, baseline)]
    return "\n".join([*lines, *against_goals(results, baseline), *against_baseline(results, baseline)])

"""The manual's tables of figures, in Markdown."""

from collections.abc import Callable, Iterable

from results import (
    BY_MATRIX,
    BY_TABLE,
    OPENJPEG,
    OURS_ON_CPU,
    PEER,
    SOURCE,
    SRGB,
    STAGES,
    Key,
    Results,
    Row,
    bus_share,
    geometric_mean,
    playbacks,
    python_ratios,
    ratios_to_peer,
    scene_ratios,
)
from workloads import WORKLOADS

MEANINGS = {load.name: load.meaning for load in WORKLOADS}
README_WORKLOADS = ["tiled", "uhd-lossless", "cinema-4k", "uhd-422-ht", "slide-256"]


def number(value: float) -> str:
    """Three significant digits, and all those before the point."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def figure(row: Row | None, name: str, form: Callable[[float], str] = number) -> str:
    return form(row[name]) if row and name in row.figures else ""


def tenths(value: float) -> str:
    return f"{value:.1f}"


def whole(value: float) -> str:
    return f"{value:,.0f}"


def percent(share: float) -> str:
    return f"{share:.0%}"


def with_spread(row: Row | None, name: str) -> str:
    spread = figure(row, f"{name.removesuffix('_ms')}_spread", percent)
    return figure(row, name) + (f" ({spread})" if spread else "")


def table(titles: list[str], rows: Iterable[list[str]]) -> str:
    lines = [f"| {' | '.join(cells)} |" for cells in (titles, *rows)]
    return "\n".join([lines[0], "|---" * len(titles) + "|", *lines[1:]])


def headline_rows(results: Results) -> dict[str, Row]:
    return {name: results[Key(name)] for name in MEANINGS if Key(name) in results}


def text_of(results: Results, name: str, decoder: str = Key("").decoder) -> str:
    return next((row.texts[name] for key, row in results.items() if key.decoder == decoder and name in row.texts), "")


def host_of(results: Results) -> str:
    return f"{text_of(results, 'card')} with {next(iter(headline_rows(results).values()))['host_cores']:.0f} host cores"


def machine(results: Results) -> str:
    software = f"GStreamer {text_of(results, 'gstreamer')} and nvJPEG2000 {text_of(results, 'version', PEER)}"
    row = next(iter(headline_rows(results).values()))
    return (
        f"The headline is from one run on an {host_of(results)}, with {software}.\n"
        f"The bus carried {row['upload_gbs']:.0f} GB/s up, {row['download_gbs']:.0f} down and "
        f"{row['both_ways_gbs']:.0f} both ways at once, and device memory {row['memory_gbs']:,.0f}."
    )


def headline(results: Results) -> str:
    to_peer = ratios_to_peer(results)
    rows = []
    for name, ours in headline_rows(results).items():
        peer = results.get(Key(name, PEER))
        timings = [with_spread(row, column) for row in (ours, peer) for column in ("latency_ms", "fps")]
        ratios = [f"{ratio:.2f}" for ratio in to_peer[name]] if peer else ["", ""]
        rows.append([f"`{name}`", MEANINGS[name], figure(ours, "input_mb"), *timings, *ratios])
    rows.append(["Geometric mean", *[""] * 6, *(f"{ratio:.2f}" for ratio in geometric_mean(to_peer.values()))])
    titles = ["Workload", "What it stands for", "MB", "ms", "fps", "nvJPEG2000 ms", "fps"]
    return table([*titles, "Latency, times better", "Throughput, times"], rows)


def rates(results: Results, columns: dict[str, list[Key]]) -> str:
    """A column shows the first of its rows that a workload has. Empty rows and columns are left out."""

    def rate(name: str, keys: list[Key]) -> str:
        return with_spread(next(filter(None, (results.get(key._replace(workload=name)) for key in keys)), None), "fps")

    names = headline_rows(results)
    measured = {title: keys for title, keys in columns.items() if any(rate(name, keys) for name in names)}
    rows = [[f"`{name}`", *(rate(name, keys) for keys in measured.values())] for name in names]
    rows = [row for row in rows if any(row[1:])]
    return table(["Workload", *measured], rows) if rows else "The run did not include these."


def settings(results: Results) -> str:
    columns = {
        "`ordinary`": [Key("", setting="ordinary")],
        "nvJPEG2000, `ordinary`": [Key("", PEER, setting="ordinary")],
        "`small-host`": [Key("", setting="small-host")],
        "`element`": [Key("", setting="element")],
        "`files`": [Key("", setting="files")],
        "`multifilesrc` alone": [Key("", SOURCE, "system", "files")],
    }
    return rates(results, columns)


def other_paths(results: Results) -> str:
    columns = {
        "To system memory": [Key("", memory="system")],
        "XYZ to sRGB": [Key("", SRGB)],
        "By a profile's matrix": [Key("", BY_MATRIX)],
        "By its table": [Key("", BY_TABLE)],
        "OpenJPEG, or OpenJPH for HT": [Key("", OPENJPEG, "system"), Key("", "openjph", "system")],
    }
    cpu_peers = {"OpenJPEG": OPENJPEG, "OpenJPH": "openjph"}
    versions = [
        f"{title} is {found}." for title, name in cpu_peers.items() if (found := text_of(results, "version", name))
    ]
    return "\n\n".join(filter(None, [rates(results, columns), " ".join(versions)]))


def python(results: Results) -> str:
    calls = {
        "imread_batch": ("`imread_batch` to CUDA", "the library"),
        "batches": ("`batches` to CUDA", "the library"),
        "dicom": ("`read_dicom`", "pydicom with pylibjpeg"),
        "imread": ("`imread` on `cpu`", "imagecodecs"),
    }
    rows = []
    for key, ratio in python_ratios(results).items():
        call, rival = calls[key.setting]
        rows.append([f"`{key.workload}`", call, with_spread(results[key], "fps"), rival, f"{ratio:.2f}"])
    return table(["Workload", "Call", "Frames a second", "Beside", "Times its rate"], rows)


def scene(results: Results) -> str:
    requests = {"windows": "1,000 windows", "window": "One window", "whole": "The whole band"}
    rows = []
    for key, ratio in scene_ratios(results).items():
        path = "on `cpu`" if key.decoder == OURS_ON_CPU else f"to {key.memory.replace('cuda', 'CUDA')} memory"
        pair = results[key], results[key._replace(decoder=OPENJPEG, memory="system")]
        rows.append([f"{requests[key.setting]}, {path}", *(with_spread(r, "latency_ms") for r in pair), number(ratio)])
    return table(["Request", "ms", "OpenJPEG ms", "Times as fast"], rows)


def packages(results: Results) -> str:
    titles = {"dcp": "4K DCP", "encrypted-dcp": "4K DCP, encrypted", "imf": "UHD IMF"}
    rows = (
        [titles[kind], *(with_spread(row, "fps") for row in playback), percent(playback.share)]
        for kind, playback in playbacks(results).items()
    )
    return table(["Package", "Frames a second", "The decoder alone", "Reading alone", "Of the lesser"], rows)


def cost(results: Results) -> str:
    columns = {"cores": tenths, "host_ms": number, "in_flight": whole, "device_mb": whole, "pinned_mb": whole}
    rows = []
    for name, ours in headline_rows(results).items():
        peer = results.get(Key(name, PEER), Row())
        ours_cells = [figure(ours, column, form) for column, form in columns.items()]
        rows.append([f"`{name}`", *ours_cells, peer.texts.get("setup", "")])
    titles = ["Workload", "Host cores", "Host ms a frame", "In flight", "Device MB", "Pinned MB", "nvJPEG2000's best"]
    live = [(name, row["cores_at_60"]) for name, row in headline_rows(results).items() if "cores_at_60" in row.figures]
    return table(titles, rows) + "".join(f"\n\nAt 60 frames a second, `{n}` takes {c:.2f} of a core." for n, c in live)


def stages(results: Results) -> str:
    shown = [stage for stage in STAGES if stage != "download"]
    rows = []
    for name, row in headline_rows(results).items():
        times = [row[f"{stage}_ms"] for stage in shown]
        flat_out = 1000 / row["fps"]
        limits = [
            number(row["floor_ms"]),
            number(flat_out),
            tenths(flat_out / row["floor_ms"]),
            percent(bus_share(row)),
        ]
        rows.append([f"`{name}`", *(percent(time / sum(times)) for time in times), *limits])
    titles = ["Floor, ms", "Flat out, ms a frame", "Times the floor", "Of the bus"]
    return table(["Workload", *map(str.capitalize, shown), *titles], rows)


def speed(results: Results) -> str:
    """For the README: a few workloads, the worst, and the mean of them all."""
    to_peer = ratios_to_peer(results)
    worst = min(to_peer, key=lambda name: to_peer[name].throughput)
    rows = []
    for name in [*(name for name in README_WORKLOADS if name in to_peer and name != worst), worst]:
        row = results[Key(name)]
        title = MEANINGS[name] + (" (our worst)" if name == worst else "")
        costs = [tenths(row["cores"]), f"{row['device_mb']:,.0f} MB"]
        rows.append(
            [title, f"{number(row['latency_ms'])} ms", number(row["fps"]), tenths(to_peer[name].throughput), *costs]
        )
    mean = geometric_mean(to_peer.values())
    rows.append([f"Geometric mean of all {len(to_peer)} workloads", "", "", tenths(mean.throughput), "", ""])
    titles = ["Stream", "One frame", "Frames a second", "Times nvJPEG2000's rate", "Host cores", "GPU memory"]
    return (
        f"**Speed**, on an {host_of(results)}, beside nvJPEG2000 {text_of(results, 'version', PEER)} at its best\n"
        f"([all figures and the method](docs/performance.md)):\n\n{table(titles, rows)}"
    )

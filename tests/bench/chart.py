#!/usr/bin/env python3
"""Draws a benchmark's ratios as an SVG chart: chart.py RESULTS.tsv OUT.svg"""

import csv
import math
import sys
from pathlib import Path

ROW, LEFT, PANEL, GAP, TOP = 26, 130, 300, 50, 50
LARGEST = 32  # the axis is logarithmic, from 1 to this


def ratios(path: Path) -> dict[str, tuple[float, float]]:
    """For each workload, how many times better than the peer: in latency, and in throughput."""
    with path.open() as file:
        rows = {(r["workload"], r["decoder"]): r for r in csv.DictReader(file, delimiter="\t") if r["memory"] == "cuda"}
    pairs = {
        name: (ours, rows[name, "nvjpeg2000"]) for (name, decoder), ours in rows.items() if decoder == "jp2cudadec"
    }
    return {
        name: (float(peer["latency_ms"]) / float(ours["latency_ms"]), float(ours["fps"]) / float(peer["fps"]))
        for name, (ours, peer) in pairs.items()
    }


def length(ratio: float) -> float:
    return PANEL * math.log(ratio, LARGEST)


def panel(title: str, values: list[float], left: int) -> list[str]:
    bottom = TOP + ROW * len(values)
    shapes = [f'<text x="{left}" y="{TOP - 20}" font-weight="bold">{title}</text>']
    for tick in (2**i for i in range(int(math.log2(LARGEST)) + 1)):
        x = left + length(tick)
        shapes.append(f'<path d="M{x:.0f} {TOP - 6}V{bottom}" stroke="#ddd"/>')
        shapes.append(f'<text x="{x:.0f}" y="{bottom + 16}" text-anchor="middle" fill="#666">{tick}x</text>')
    for row, value in enumerate(values):
        y, reach = TOP + ROW * row, length(value)
        shapes.append(
            f'<rect x="{left + min(reach, 0):.0f}" y="{y}" width="{abs(reach):.0f}" height="16" fill="#2a6fb0"/>'
        )
        shapes.append(f'<text x="{left + max(reach, 0) + 5:.0f}" y="{y + 13}">{value:.1f}</text>')
    return shapes


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    figures = ratios(Path(sys.argv[1]))
    width, height = LEFT + 2 * (PANEL + GAP), TOP + ROW * len(figures) + 30
    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']
    shapes += [
        f'<text x="{LEFT - 12}" y="{TOP + ROW * i + 13}" text-anchor="end">{name}</text>'
        for i, name in enumerate(figures)
    ]
    shapes += panel("Latency: times lower than nvJPEG2000's", [pair[0] for pair in figures.values()], LEFT)
    shapes += panel("Throughput: times nvJPEG2000's", [pair[1] for pair in figures.values()], LEFT + PANEL + GAP)
    font = 'font-family="sans-serif" font-size="13"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" {font}>'
    Path(sys.argv[2]).write_text("\n".join([head, *shapes, "</svg>\n"]))


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Fills the tables of README.md and docs/performance.md, and draws docs/performance.svg, from the results.

docs/results.tsv has a run of ./dev bench. A table stands between the lines <!-- generated: NAME --> and <!-- end -->.
"""

import argparse
import re
import sys
from collections.abc import Callable
from pathlib import Path

import results
import tables
from chart import chart
from results import Results

PAGES: dict[str, list[Callable[[Results], str]]] = {
    "README.md": [tables.speed],
    "docs/performance.md": [tables.machine, tables.engine, tables.interfaces, tables.datasets, tables.live],
}


def filled(path: Path, parts: dict[str, str]) -> str:
    text = path.read_text()
    for name, part in parts.items():
        start = f"<!-- generated: {name} -->\n"
        found = re.search(f"{start}((?:(?!<!--).)*)<!-- end -->", text, re.DOTALL)
        if not found:
            sys.exit(f"{path} has no {start.strip()} with an <!-- end --> after it")
        text = f"{text[: found.start(1)]}\n{part}\n\n{text[found.end(1) :]}"
    return text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="change nothing, and fail if a file is out of date")
    parser.add_argument("--root", type=Path, default=Path(__file__).resolve().parents[2], help="the project's folder")
    options = parser.parse_args()
    root: Path = options.root

    figures = results.read(root / "docs/results.tsv")
    if not (to_peer := results.ratios_to_peer(figures)):
        sys.exit("docs/results.tsv has no workload with a full row of both decoders")
    wanted = {root / "docs/performance.svg": chart(to_peer)}
    for page, parts in PAGES.items():
        texts = {part.__name__: part(figures) for part in parts}
        wanted[root / page] = filled(root / page, texts)

    stale = [path for path, text in wanted.items() if not path.exists() or path.read_text() != text]
    if options.check and stale:
        sys.exit(f"Out of date: {', '.join(str(path.relative_to(root)) for path in stale)}. Run tests/bench/report.py.")
    for path in stale:
        path.write_text(wanted[path])


if __name__ == "__main__":
    main()

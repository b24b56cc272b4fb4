#!/usr/bin/env python3
"""Checks that includes run one way, and that the front ends use only the public headers and the reader."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CORE = "include base io codestream boxes image device memory color layout packets jobs batch fallback engine"
CORE += " schedule compose api"
PLUGIN = "common input negotiation memory decoder parser source rtp"

# In each list, a folder may include itself and those before it.
FOR_FRONT_ENDS = ["core/include", "core/media"]
ORDERS = [
    ["kernels", *(f"core/{name}" for name in CORE.split()), "core/media"],
    [*FOR_FRONT_ENDS, "core/cli"],
    [*FOR_FRONT_ENDS, *(f"gst/{name}" for name in PLUGIN.split()), "gst"],
    [*FOR_FRONT_ENDS, "bindings/gdal"],
    [*FOR_FRONT_ENDS, "bindings/python"],
]
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def folder_of(path: str) -> str | None:
    known = (folder for order in ORDERS for folder in order if path.startswith(f"{folder}/"))
    return max(known, key=len, default=None)


def faults_of(path: str, text: str) -> list[str]:
    folder = folder_of(path)
    if folder is None:
        return [f"{path}: its folder has no place in scripts/{Path(__file__).name}"]
    order = next(order for order in ORDERS if folder in order)
    allowed = order[: order.index(folder) + 1]
    return [
        f"{path}: {folder} may not include {name}"
        for name in INCLUDE.findall(text)
        if folder_of(f"core/include/{name}" if name.startswith("jp2cuda/") else name) not in allowed
    ]


def main() -> None:
    sources = (file for top in ("kernels", "core", "gst", "bindings") for file in sorted((ROOT / top).rglob("*")))
    faults = [
        fault
        for file in sources
        if file.suffix in (".h", ".cpp", ".cuh", ".cu")
        for fault in faults_of(str(file.relative_to(ROOT)), file.read_text())
    ]
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()

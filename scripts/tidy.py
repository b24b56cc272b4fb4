#!/usr/bin/env python3
"""Runs clang-tidy on every C++ file of a build: tidy.py BUILD_FOLDER

Much of its time goes to reading the headers that every file includes, so each folder's files are checked together, as
one translation unit. The kernels are checked as the emulator compiles them.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SETTINGS = re.compile(r"-(I|D|isystem|std=).*")
# Tests and examples seed their generators, run commands, expect exceptions, and need not be fast.
NOT_FOR_TESTS = (
    "-bugprone-random-generator-seed,-bugprone-command-processor,-bugprone-empty-catch,-bugprone-inc-dec-in-conditions,"
    "-bugprone-unchecked-string-to-number-conversion,-performance-inefficient-vector-operation,-performance-avoid-endl"
)


def flags_of(command: str) -> list[str]:
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word for word in words if SETTINGS.fullmatch(word)]


def check(build: Path, name: str, files: list[Path], flags: list[str]) -> bool:
    unit = build / "tidy" / f"{name}.cpp"
    unit.write_text("".join(f'#include "{file}"  // NOLINT(bugprone-suspicious-include)\n' for file in files))
    command = [
        "clang-tidy",
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        f"--header-filter=^({ROOT}|\\.\\.)/",
        f"--checks={NOT_FOR_TESTS if name.startswith(('tests', 'docs')) else ''}",
        str(unit),
    ]
    done = subprocess.run([*command, "--", *flags], cwd=build, capture_output=True, text=True, check=False)
    print(done.stdout, end="", flush=True)
    return done.returncode == 0


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    (build / "tidy").mkdir(exist_ok=True)
    flags: dict[str, None] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        flags |= dict.fromkeys(flags_of(entry["command"]))
    has_cuda = (build / "kernels" / "launch.o").exists()

    units: dict[str, list[Path]] = defaultdict(list)
    for folder in ("core", "gst", "bindings", "tests", "docs"):
        for file in sorted((ROOT / folder).rglob("*.cpp")):
            text = file.read_text()
            if not has_cuda and re.search(r"cuda_runtime|gst/cuda/|cuda_context\.h|(bench|gpu)/\w+\.h", text):
                continue
            # Programs and stand-ins define the same names as their neighbours.
            apart = file.name.startswith("no_") or re.search(r"^int main|LLVMFuzzer|cuda_shim", text, re.MULTILINE)
            units["-".join((file.with_suffix("") if apart else file.parent).relative_to(ROOT).parts)].append(file)

    largest_first = sorted(units.items(), key=lambda unit: -len(unit[1]))
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda unit: check(build, unit[0], unit[1], list(flags)), largest_first))
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Runs GoogleTest programs in shards on every core, and sums up the results."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

# These depend on time or measure the card's memory, and so must have the machine to themselves.
ALONE = "Scale.*:GpuPipelines.*:MixedPictures.AFolderTakesFarFewerLaunches*"
# This one runs under GStreamer's leak tracer.
TRACED = "Stress.*"
# These fork thousands of times, which is slow in a process that other tests have made large.
FORKING = "RandomStreams.*"
# A shard that takes longer has hung.
MAX_SHARD_SECONDS = 400


@dataclass
class Run:
    program: str
    tests: list[str]
    environment: dict[str, str] = field(default_factory=dict)


def list_tests(program: str, pattern: str) -> list[str]:
    listing = subprocess.run(
        [program, "--gtest_list_tests", f"--gtest_filter={pattern}"], capture_output=True, text=True, check=True
    )
    tests, suite = [], ""
    for line in listing.stdout.splitlines():
        if line.startswith("  "):
            tests.append(suite + line.split()[0])
        elif line:
            suite = line.split()[0]
    return tests


def execute(run: Run) -> Counter[str]:
    """Counts "passed", "failed", and each reason for skipping. Prints what went wrong in a run that fails."""
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder) / "report.json"
        command = [
            *("timeout", "--verbose", "--kill-after=10", str(MAX_SHARD_SECONDS)),
            run.program,
            f"--gtest_filter={':'.join(run.tests)}",
            f"--gtest_output=json:{report}",
        ]
        done = subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=os.environ | run.environment, check=False
        )
        suites = json.loads(report.read_text())["testsuites"] if report.exists() else []
    counts: Counter[str] = Counter()
    for test in (test for suite in suites for test in suite["testsuite"]):
        if test["result"] == "SKIPPED":
            counts[f"skipped: {test['classname']} on {test.get('value_param', 'this host')}"] += 1
        else:
            counts["failed" if "failures" in test else "passed"] += 1
    if done.returncode != 0:
        counts["failed"] = max(counts["failed"], 1)
        # What is left names the test that failed, or the one that never ended.
        parts = re.split(r"^(?=\[ RUN )", done.stdout.decode(errors="replace"), flags=re.MULTILINE)
        output = "".join(part for part in parts[:-1] if not re.search(r"\[ +(OK|SKIPPED) \]", part)) + parts[-1]
        output = re.sub(r"^(Note: Google Test filter|\[  SKIPPED \]).*\n", "", output, flags=re.MULTILINE)
        print(f"{output}\n{run.program} ended with status {done.returncode}", flush=True)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+")
    parser.add_argument("--filter", default="*", help="a GoogleTest filter")
    options = parser.parse_args()

    workers = min(len(os.sched_getaffinity(0)), 8)
    shared: list[Run] = []
    alone: list[Run] = []
    for program in options.programs:
        wanted = list_tests(program, options.filter)
        solitary, traced, forking = (
            sorted(set(list_tests(program, pattern)) & set(wanted)) for pattern in (ALONE, TRACED, FORKING)
        )
        rest = [test for test in wanted if test not in solitary + traced + forking]
        shared += [Run(program, [test]) for test in forking]
        shards = 2 * workers + 1  # odd, so that a slow test's backends go to different shards
        shared += [Run(program, rest[i::shards]) for i in range(shards)]
        shared.append(Run(program, traced, {"GST_TRACERS": "leaks"}))
        alone.append(Run(program, solitary))

    with ThreadPoolExecutor(workers) as pool:
        total = sum(pool.map(execute, [run for run in shared if run.tests]), Counter[str]())
    total = sum((execute(run) for run in alone if run.tests), total)
    skips = {key: count for key, count in sorted(total.items()) if key.startswith("skipped")}
    if skips:
        print("skipped: " + ", ".join(f"{key.removeprefix('skipped: ')} ({count})" for key, count in skips.items()))
    print(f"{total['passed']} passed, {total['failed']} failed, {sum(skips.values())} skipped")
    sys.exit(1 if total["failed"] or not total["passed"] else 0)


if __name__ == "__main__":
    main()

#!/usr/bin/env python3
"""Times jp2cudadec beside nvJPEG2000, OpenJPEG and OpenJPH, by the method in docs/performance.md."""

import argparse
import importlib.util
import math
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import commands
import results
from plan import DECODERS, SETTINGS, Task, baseline_host, plan
from results import PEER, SOURCE, Key, Results, Samples
from runner import Failure, Hang, Host, Program
from summary import summary
from workloads import ALL_WORKLOADS, Workload

# The peer's rows include its search, a live feed lasts 30 s, and the baseline's tool writes on one thread.
MAX_ROW_SECONDS, MAX_SLOW_ROW_SECONDS = 30, 120
# A decoder that hangs on this many workloads is given up, since it would only use up the time.
MAX_HUNG_WORKLOADS = 3
# What to expect of reading files, before it has been timed.
USUAL_FILE_BYTES_A_SECOND, USUAL_FILES_A_SECOND = 2e9, 20_000


def some_of(known: list[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if unknown := set(text.split(",")) - set(known):
            raise argparse.ArgumentTypeError(f"{', '.join(sorted(unknown))} is none of {', '.join(known)}")
        return text.split(",")

    return parse


def parse_arguments() -> argparse.Namespace:
    known = [load.name for load in ALL_WORKLOADS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"the workloads to run, out of {', '.join(known)}")
    add("--photo", type=Path, required=True, help="the photograph that the workloads are made from")
    add("--out", type=Path, required=True, help="the folder for the workloads and the results")
    add("--results", type=Path, metavar="FOLDER", help="another folder for the results")
    add("--settings", type=some_of(SETTINGS), default=SETTINGS, help=f"some of {','.join(SETTINGS)}")
    add("--decoders", type=some_of(DECODERS), default=DECODERS, help=f"some of {','.join(DECODERS)}; system and srgb "
        "are ours to system memory and with colours converted, and cpu is the decoders that use no GPU")  # fmt: skip
    add("--quick", action="store_true", help="the same as --settings full --decoders ours,peer")
    add("--runs", type=int, default=3, help="how many runs each figure is the median of")
    add("--baseline", type=Path, metavar="FOLDER", help="also time the build that ./dev baseline left here")
    add("--time-limit", type=float, default=math.inf, metavar="SECONDS", help="give up the rows that are left by then")
    add("--backend", choices=["cuda", "emulated", "cpu"], default="cuda", help="for trying the benchmark with no GPU")
    options = parser.parse_args()
    if unknown := set(options.names) - set(known):
        parser.error(f"there is no workload {', '.join(sorted(unknown))}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if options.settings is SETTINGS and not importlib.util.find_spec("jp2cuda"):
        options.settings = [s for s in SETTINGS if s not in ("python", "loader", "datasets")]  # as with packed programs
    if options.quick:
        options.settings, options.decoders = ["full"], ["ours", "peer"]
    for name in ("jp2cuda-bench", "jp2cuda-decode", "libgstjp2cuda.so") if options.baseline else ():
        if not (options.baseline / name).exists():
            parser.error(f"{options.baseline} has no {name}")
    return options


def make_missing(loads: list[Workload], photo: Path, store: Path) -> None:
    """A workload that cannot be made fails later, in its own rows."""
    missing = [load.name for load in loads if not all(load.path(store, n).exists() for n in range(load.frames))]
    if missing:
        maker = Path(__file__).with_name("make_workloads.py")
        subprocess.run([sys.executable, maker, photo, store, *missing], stdout=sys.stderr, check=False)


class Run:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.start = time.monotonic()
        self.store: Path = options.out.resolve() / "workloads"
        self.folder: Path = options.results or options.out
        self.program = Program(["jp2cuda-bench"], options.backend, options.runs)
        python_rows = [sys.executable, str(Path(__file__).with_name("python_rows.py"))]
        self.python = Program(python_rows, options.backend, options.runs)
        self.card: Samples = {}
        self.results: Results = {}
        self.baseline: Results = {}
        self.failures: list[str] = []
        self.hung: dict[tuple[str, bool], set[str]] = defaultdict(set)

    def elapsed(self) -> float:
        return time.monotonic() - self.start

    def likely_fps(self, task: Task) -> float:
        """The most that a launch line may reach, by the rows that have been measured."""
        name = task.load.name
        bounds = [Key(name), Key(name, setting="element")]
        bounds += [Key(name, SOURCE, "system", "files")] if task.key.setting == "files" else []
        limits = [self.results[key]["fps"] for key in bounds if key in self.results and task.key.decoder != SOURCE]
        file_bytes = task.load.path(self.store, 0).stat().st_size
        return min(limits or [USUAL_FILE_BYTES_A_SECOND / file_bytes, USUAL_FILES_A_SECOND])

    def sample(self, task: Task) -> Samples:
        seconds = (
            MAX_SLOW_ROW_SECONDS if task.driver in (PEER, "tool") or task.key.setting == "rtp" else MAX_ROW_SECONDS
        )
        seconds = min(seconds * max(self.options.runs / 3, 1), self.options.time_limit - self.elapsed())
        if task.driver in ("launch", "tool"):
            self.program.stop()
            self.python.stop()
            row = commands.Row(task, self.store, self.options.backend, self.options.runs, seconds)
            return row.convert() if task.driver == "tool" else row.launch(self.likely_fps(task))
        program, idle = (self.python, self.program) if task.driver == "python" else (self.program, self.python)
        idle.stop()
        samples = program.measure(task.host, [task.driver, str(self.store / task.load.name), task.options], seconds)
        for path in samples.get("loaded", []) if task.baseline else []:
            if not Path(path).is_relative_to(self.options.baseline.resolve()):
                raise Failure(f"{path} was loaded in place of the baseline's")
        return self.card | samples if task.key == Key(task.load.name) else samples

    def measure(self, task: Task) -> None:
        """Adds a row to the files at once. One with wrong pixels is shown, but is left out of them."""
        title = " ".join([*(["baseline"] if task.baseline else []), *task.key])
        hung = self.hung[task.driver, task.baseline]
        try:
            if len(hung) >= MAX_HUNG_WORKLOADS:
                raise Failure(f"not tried, after it hung on {', '.join(sorted(hung))}")
            samples = self.sample(task)
            row = results.row_of(samples)
            shown = ("latency_ms", "fps", "fps_spread", "in_flight")
            figures = [
                f"{name} {row[name]:.{2 if name == 'fps_spread' else 6}g}" for name in shown if name in row.figures
            ]
            print(f"{self.elapsed():4.0f} s  {title}:", ", ".join(figures + samples.get("setup", [])), flush=True)
            with (self.folder / "samples.log").open("a") as log:
                print(title, samples, file=log)
            if "wrong" in samples:
                raise Failure(f"wrong pixels: {samples['wrong'][0]}; {', '.join(figures)}")
        except (Failure, OSError) as failure:
            if isinstance(failure, Hang):
                hung.add(task.load.name)
            self.failures.append(f"{title}: {failure}")
            print(f"{self.elapsed():4.0f} s  FAILED {self.failures[-1]}", flush=True)
            return
        table = self.baseline if task.baseline else self.results
        table[task.key] = row
        results.write(table, self.folder / ("baseline.tsv" if task.baseline else "results.tsv"))

    def measure_all(self) -> None:
        options = self.options
        self.folder.mkdir(parents=True, exist_ok=True)
        for name in ("results.tsv", "baseline.tsv", "samples.log"):
            (self.folder / name).unlink(missing_ok=True)
        if options.backend == "cuda":
            try:
                self.card = self.program.measure(Host(), ["card"], MAX_ROW_SECONDS)
            except Failure as failure:
                sys.exit(f"The benchmark needs a GPU: {failure}")
        loads = [load for load in ALL_WORKLOADS if load.name in options.names or not options.names]
        baseline = baseline_host(options.baseline.resolve(), options.out.resolve()) if options.baseline else None
        tasks = plan(loads, options.settings, options.decoders, baseline)
        make_missing(list(dict.fromkeys(task.load for task in tasks)), options.photo, self.store)
        for done, task in enumerate(tasks):
            if self.elapsed() >= options.time_limit:
                self.failures.append(f"the last {len(tasks) - done} rows: out of time")
                break
            self.measure(task)


def main() -> None:
    run = Run(parse_arguments())
    try:
        run.measure_all()
    finally:
        run.program.stop()
        run.python.stop()
    print("\n" + ", ".join(f"{name} {values[0]}" for name, values in run.card.items()))
    print(summary(run.results, run.baseline))
    print(f"\nAll the figures are in {run.folder / 'results.tsv'}. The run took {run.elapsed():.0f} s.", flush=True)
    if run.failures:
        sys.exit("Not measured:\n" + "\n".join(f"  {failure}" for failure in run.failures))


if __name__ == "__main__":
    main()

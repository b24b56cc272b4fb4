"""The benchmark's arithmetic and the manual's generator, on made-up figures."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import results
from plan import SETTINGS, plan
from report import PAGES
from results import (
    LIBRARY,
    OPENJPEG,
    OURS,
    OURS_ON_CPU,
    PEER,
    PILLOW,
    PYLIBJPEG,
    READERS,
    SRGB,
    STAGES,
    Key,
    Results,
    Row,
)
from runner import Host
from summary import summary
from workloads import ALL_WORKLOADS

CARD = {"card": "Test Card", "host_cores": 16, "upload_gbs": 50, "download_gbs": 40, "both_ways_gbs": 60}


def row(**figures: object) -> Row:
    return results.row_of({k: [str(x) for x in (v if isinstance(v, list) else [v])] for k, v in figures.items()})


def ours(**figures: object) -> Row:
    usual = {"cores": 3, "host_ms": 1, "device_mb": 1500, "input_mb": 1, "output_mb": 9, "memory_gbs": 2000}
    return row(**CARD | usual | {f"{stage}_ms": 1 for stage in STAGES} | figures)


def made_up() -> Results:
    return {
        Key("cinema-4k"): ours(latency_ms=2, fps=[1500, 1600, 1900]),
        Key("cinema-4k", PEER): row(latency_ms=18, fps=200, version="9.9.9"),
        Key("cinema-4k", setting="ordinary"): ours(latency_ms=20, fps=1000),
        Key("cinema-4k", PEER, setting="ordinary"): row(latency_ms=18, fps=200),
        Key("cinema-4k", setting="imread_batch"): row(fps=1200),
        Key("uhd-lossless-ht", setting="numbered"): row(fps=2000),
        Key("uhd-lossless-ht", setting="batches-of-paths"): row(fps=1500),
        Key("uhd-lossless-ht", OURS, "system", "to-tif"): row(fps=90),
        Key("slice-512", OURS, "system", "dicom"): row(fps=6000),
        Key("slice-512", PYLIBJPEG, "system", "dicom"): row(fps=25),
        Key("uhd-lossless-ht"): ours(latency_ms=4, fps=2200, input_mb=20, cores=7.5, device_mb=4100),
        Key("uhd-lossless-ht", PEER): row(latency_ms=4, fps=4400),
    }


class Generator(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.root / "docs").mkdir()
        results.write(made_up(), self.root / "docs/results.tsv")
        for page, parts in PAGES.items():
            marked = "".join(f"<!-- generated: {part.__name__} -->\nstale\n<!-- end -->\n" for part in parts)
            (self.root / page).write_text(f"before\n{marked}after\n")

    def report(self, *flags: str) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, str(Path(__file__).with_name("report.py")), "--root", str(self.root), *flags]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_the_readme_shows_the_mean_and_the_worst_row_through_each_interface(self) -> None:
        self.assertEqual(self.report().stderr, "")
        text = (self.root / "README.md").read_text()
        self.assertRegex(text, "Test Card with 16 host cores.*\nbeside nvJPEG2000 9.9.9")
        self.assertIn("| UHD 10-bit RGB HT master (our worst) | 4.00 ms | 2,200 | 0.5 | 2,000 | 1,500 | 90.0 |", text)
        self.assertIn("| Geometric mean of all 2 workloads |  |  | 2.0 |", text)
        self.assertRegex(text, r"(?s)\Abefore\n(?!.*stale).*after\n\Z")

    def test_the_manual_shows_medians_with_their_spread(self) -> None:
        self.report()
        text = (self.root / "docs/performance.md").read_text()
        self.assertIn("| 2.00 | 1,600 (25%) | 18.0 | 200 | 9.00 | 8.00 |", text)
        self.assertIn("| 1.00 | 0.50 | 7.5 | 4,100 | 88% |", text)  # 2,200 times 20 MB, of 50 GB/s
        self.assertIn("on numbered files |  |  |  | 2,000 |  |", text)
        self.assertNotIn("To Y4M", text)

    def test_the_chart_has_room_for_a_ratio_under_one(self) -> None:
        self.report()
        chart = (self.root / "docs/performance.svg").read_text()
        self.assertIn('<rect x="480" y="76" width="60"', chart)  # the first of five octaves, from 0.5 to 16

    def test_check_names_what_is_stale_and_changes_nothing(self) -> None:
        self.report()
        self.assertEqual(self.report("--check").returncode, 0)
        readme = self.root / "README.md"
        readme.write_text(readme.read_text().replace("2,200", "9,999"))
        checked = self.report("--check")
        self.assertEqual(checked.returncode, 1)
        self.assertIn("Out of date: README.md.", checked.stderr)
        self.assertIn("9,999", readme.read_text())

    def test_a_lost_marker_is_an_error(self) -> None:
        page = self.root / "docs/performance.md"
        page.write_text(page.read_text().replace("<!-- end -->", "", 1))
        self.assertIn("has no <!-- generated: machine -->", self.report().stderr)


class Summary(unittest.TestCase):
    def test_pythons_rows_are_held_against_their_rivals(self) -> None:
        self.assertIn("short (2 checked)\n    short: cinema-4k imread_batch 0.75 times", summary(made_up(), {}))

    def test_a_scenes_requests_are_held_against_the_same_by_openjpeg(self) -> None:
        times = {
            (OURS, "cuda", "windows"): 50,
            (OPENJPEG, "system", "windows"): 2000,
            (OURS_ON_CPU, "system", "window"): 32,
            (OPENJPEG, "system", "window"): 20,
        }
        figures = {Key("scene", *key): row(latency_ms=ms, fps=1000 / ms) for key, ms in times.items()}
        self.assertIn("short (2 checked)\n    short: window by jp2cudadec-cpu 0.62 times\n", summary(figures, {}))

    def test_a_package_is_held_against_the_decoder_or_plain_reading_whichever_is_slower(self) -> None:
        rates = {
            Key("cinema-4k", setting="dcp"): 1040,
            Key("cinema-4k", READERS, "system", "dcp"): 9000,
            Key("cinema-4k", setting="encrypted-dcp"): 880,
            Key("cinema-4k", READERS, "system", "encrypted-dcp"): 900,
            Key("imf-uhd", setting="imf"): 400,
            Key("imf-uhd", READERS, "system", "imf"): 500,
        }
        figures = {key: row(fps=fps) for key, fps in rates.items()} | {Key("imf-uhd"): ours(latency_ms=5, fps=1000)}
        self.assertIn("short (3 checked)\n    short: dcp 65%", summary(made_up() | figures, {}))

    def test_a_row_at_the_limit_of_the_bus_has_met_its_throughput(self) -> None:
        baseline = {Key("uhd-lossless-ht"): ours(latency_ms=4, fps=4400)}
        self.assertRegex(summary(made_up(), baseline), r"1.00 / 1.6 +short +0.50 / 1 +met \(88% of the bus\)")

    def test_an_interface_is_held_against_the_library_or_the_baseline(self) -> None:
        png, element = Key("cinema-2k", OURS, "system", "to-png"), Key("slide-256", setting="element")
        figures = made_up() | {
            Key("cinema-4k", setting="numbered"): row(fps=1300),
            Key("cinema-4k", setting="joined"): row(fps=1200),
            Key("cinema-2k", setting="filesrc"): row(fps=3000),
            Key("slide-256"): ours(latency_ms=2, fps=100_000),
            element: ours(latency_ms=2, fps=110_000),
            png: row(fps=60, written_mb=130),
        }
        printed = summary(figures, {png: row(fps=2, written_mb=100), element: ours(latency_ms=2, fps=50_000)})
        self.assertRegex(printed, r"numbered +1300.0 +1280.0  met\n")
        self.assertRegex(printed, r"joined +1200.0 +1280.0  short\n")
        self.assertRegex(printed, r"filesrc +3000.0 +what it is held against was not measured\n")
        self.assertRegex(printed, r"element +110000.0 +100000.0  met\n")
        self.assertRegex(printed, r"to-png +60.0 +50.0  short, written_mb 130 / 120\n")

    def test_each_condition_names_the_rows_that_fall_short(self) -> None:
        figures = made_up() | {
            Key("cinema-4k", setting="small-host"): ours(latency_ms=2, fps=800),
            Key("uhd-lossless-ht", setting="small-host"): ours(latency_ms=2, fps=2000),
            Key("cinema-4k", SRGB): ours(latency_ms=2, fps=1200),
            Key("tiled"): ours(latency_ms=12, fps=100, device_mb=5900, cores=4.2),
            Key("tiled", setting="small-host"): ours(latency_ms=12, fps=61),
            Key("untiled"): ours(latency_ms=10, fps=100),
        }
        short = [line.split("short: ")[1] for line in summary(figures, {}).splitlines() if "short: " in line]
        expected = [
            "tiled 4.2 cores",
            "uhd-lossless-ht 7.5 cores",
            "cinema-4k 50% on 3.0 cores",
            "uhd-lossless-ht 4100 MB",
            "cinema-4k ordinary 0.90 in latency, 5.00 in throughput",
            "tiled 1.20 in latency, 1.00 in throughput",
            "cinema-4k sRGB 25%",
            "cinema-4k imread_batch 0.75 times",
        ]
        self.assertEqual(short, expected)

    def test_a_condition_with_no_rows_is_not_called_met(self) -> None:
        self.assertIn("of the full rate: not measured", summary(made_up(), {}))

    def test_a_loss_to_the_baseline_is_pointed_out(self) -> None:
        baseline = {Key("cinema-4k"): ours(latency_ms=3, fps=2000, host_ms=2)}
        self.assertRegex(summary(made_up(), baseline), r"1.50 +0.80 +2.00 +over 5% slower")


class Plan(unittest.TestCase):
    def test_the_baseline_runs_each_of_our_rows_that_it_can(self) -> None:
        tasks = plan(ALL_WORKLOADS, SETTINGS, ["ours", "peer", "system"], Host({"PATH": "old"}))
        new, old = ({task.key: task for task in tasks if task.baseline == side} for side in (False, True))
        self.assertEqual(len(new) + len(old), len(tasks))
        left_out = {key.setting if key.decoder == OURS else key.decoder for key in new.keys() - old.keys()}
        new = {"numbered", "joined", "uridecodebin", "feeds", "batches-of-paths", "to-tif", "rtp"}
        new |= {"crops", "model", "crops-and-model", "slide-patches", LIBRARY, PILLOW}
        self.assertEqual(left_out - {"camera"}, new | {PEER, "multifilesrc"})  # that one needs the outside files
        self.assertEqual(old[Key("tiled", setting="small-host")].host, Host({"PATH": "old"}, cores=4))

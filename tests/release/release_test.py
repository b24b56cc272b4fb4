"""Compares today's build with the release's, which `check` has made. Anything may be added, and nothing taken away."""

import json
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import gi
import numpy as np
from PIL import Image

gi.require_version("Gst", "1.0")
from gi.repository import Gst  # noqa: E402

HERE = Path(__file__).parent
SOURCE = Path(os.environ["JP2CUDA_RELEASE"])
RELEASE = SOURCE / "build"
TODAY = Path(os.environ["JP2CUDA_BUILD"])
INPUTS = TODAY / "release" / "inputs"
PICTURE = INPUTS / "picture.jp2"


def setUpModule():
    INPUTS.mkdir(exist_ok=True)
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (150, 200, 3), np.uint8)).save(INPUTS / "picture.ppm")
    encode = ["opj_compress", "-i", INPUTS / "picture.ppm", "-o", PICTURE, "-t", "64,64", "-n", "3", "-r", "8,1"]
    subprocess.run(encode, check=True, capture_output=True)
    (INPUTS / "cut.jp2").write_bytes(PICTURE.read_bytes()[:-3000])


def run(build, *command, cwd=None, status=0):
    """Runs a command on that build's library and plugin, and returns what it prints."""
    environment = os.environ | {
        "LD_LIBRARY_PATH": str(build / "core"),
        "LD_BIND_NOW": "1",
        "GST_PLUGIN_PATH": str(build / "gst"),
        "GST_REGISTRY": str(build / "registry.bin"),
    }
    done = subprocess.run(command, env=environment, cwd=cwd, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, f"{command} on {build} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done.stdout


class Library(unittest.TestCase):
    def test_the_abi_is_kept(self):
        old, new = (build / "core/libjp2cuda.so.0" for build in (RELEASE, TODAY / "release/today"))
        options = ["--fail-no-debug-info", "--no-added-syms", "--suppressions", HERE / "private.abignore"]
        run(TODAY, "abidiff", *options, old, new)

    def test_the_c_api_is_kept(self):
        source, core = HERE / "c_api_abi.c", TODAY / "core"
        include = HERE.parents[1] / "core/include"
        run(TODAY, "cc", "-std=c11", "-Werror", "-I", include, source, "-L", core, "-ljp2cuda", "-o", INPUTS / "c_abi")
        exported = re.findall(r"\bjp2cuda_\w+", run(TODAY, "nm", "-D", "--defined-only", core / "libjp2cuda.so.0"))
        self.assertEqual(set(exported), set(re.findall(r"FUNCTION\((jp2cuda_\w+)", source.read_text())))

    def test_the_benchmark_loads_with_the_release_as_its_baseline(self):
        program = TODAY / "tests/jp2cuda-bench"
        if not program.exists():
            self.skipTest("it is built only with nvcc")
        loaded = run(RELEASE, "sh", "-c", f"ldd -r {program} 2>&1")
        self.assertIn(f"{RELEASE}/core/libjp2cuda.so.0", loaded)
        self.assertNotIn("undefined symbol", loaded)


class Examples(unittest.TestCase):
    def assert_same_output(self, *command):
        expected = run(RELEASE, *command)
        self.assertIn("sum", expected)
        self.assertEqual(run(TODAY, *command), expected)

    def test_decode_file(self):
        program = RELEASE / "docs/examples/decode_file"
        self.assertIn(f"{TODAY}/core/libjp2cuda.so.0", run(TODAY, "ldd", program))
        self.assert_same_output(program, PICTURE)

    def test_pan(self):
        self.assert_same_output(RELEASE / "docs/examples/pan", PICTURE, "101", "50", "4")

    def test_frames_to_numpy(self):
        self.assert_same_output(SOURCE / "docs/examples/frames_to_numpy.py", PICTURE)

    def test_batch_of_tiles_links(self):
        program = RELEASE / "docs/examples/batch_of_tiles"
        if not program.exists():
            self.skipTest("it needs nvcc")
        run(TODAY, program, status=2)  # every symbol is bound before it prints its usage

    def test_batch_of_tiles(self):
        if "backend: cuda" not in run(RELEASE, RELEASE / "core/jp2cuda-decode", "--stats", PICTURE, INPUTS / "out.pnm"):
            self.skipTest("it needs a GPU")
        self.assert_same_output(RELEASE / "docs/examples/batch_of_tiles", "0", PICTURE, PICTURE)


class Element(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        Gst.init(None)
        describe = [sys.executable, HERE / "describe_element.py", PICTURE]
        cls.old, cls.new = (json.loads(run(build, *describe)) for build in (RELEASE, TODAY))
        assert [Path(element["file"]).parents[1] for element in (cls.old, cls.new)] == [RELEASE, TODAY]

    def test_properties_keep_their_type_default_range_and_values(self):
        self.assertIn("cuda = 1", self.old["properties"]["backend"]["abilities"])
        for name, old in self.old["properties"].items():
            with self.subTest(name):
                self.assertIn(name, list(self.new["properties"]))
                new = self.new["properties"][name]
                self.assertEqual((new["type"], new.get("default")), (old["type"], old.get("default")))
                self.assertLessEqual(set(old["abilities"]), set(new["abilities"]))
                if "range" in old:
                    self.assertLessEqual(new["range"][0], old["range"][0])
                    self.assertGreaterEqual(new["range"][1], old["range"][1])

    def test_pad_templates_are_no_narrower(self):
        for pad in ("sink", "src"):
            old, new = (Gst.Caps.from_string(element["caps"][pad]) for element in (self.old, self.new))
            self.assertTrue(old.is_subset(new), f"{pad} was {old.to_string()}\nand is {new.to_string()}")

    def test_stats_keep_their_fields(self):
        self.assertIn("parse-ns", self.old["stats"])
        self.assertEqual(self.old["stats"].items() - self.new["stats"].items(), set())


class Tool(unittest.TestCase):
    # Arguments, and the exit status.
    COMMANDS = (
        ("picture.jp2 out.png", 0),
        ("picture.jp2 out.pgx", 0),
        ("--backend cpu --device 0 --max-memory 64M picture.jp2 out.ppm", 0),
        ("--backend auto --reduce 1 picture.jp2 out.pnm", 0),
        ("--layers 1 picture.jp2 out.pnm", 0),
        ("--region 30,20,101,50 picture.jp2 out.pnm", 0),
        ("--format pgx picture.jp2 folder/", 0),
        ("picture.jp2 folder/", 0),
        ("--info picture.jp2", 0),
        ("--stats picture.jp2 out.pnm", 0),
        ("--strict cut.jp2 out.pnm", 1),
        ("--help", 0),
        ("-h", 0),
        ("--version", 0),
        ("--reduce x picture.jp2 out.pnm", 2),
    )

    @staticmethod
    def outcome(build, arguments, status):
        """Returns the files that the tool writes, and the keys of the `key: value` lines that it prints."""
        words = [INPUTS / word if word.endswith(".jp2") else word for word in arguments.split()]
        with tempfile.TemporaryDirectory() as folder:
            printed = run(build, build / "core/jp2cuda-decode", *words, cwd=folder, status=status)
            files = {
                path.relative_to(folder): Image.open(path).tobytes() if path.suffix == ".png" else path.read_bytes()
                for path in Path(folder).rglob("*.*")
            }
        return files, set(re.findall(r"^([a-z0-9 -]+): ", printed, re.MULTILINE))

    def test_every_flag_of_the_release_is_tried(self):
        flags = set(re.findall(r"--[a-z-]+", run(RELEASE, RELEASE / "core/jp2cuda-decode", "--help")))
        self.assertEqual(flags, {word for line, _ in self.COMMANDS for word in line.split() if word.startswith("--")})

    def test_commands_write_the_same_files_and_print_the_same_keys(self):
        for arguments, status in self.COMMANDS:
            with self.subTest(arguments):
                old_files, old_keys = self.outcome(RELEASE, arguments, status)
                new_files, new_keys = self.outcome(TODAY, arguments, status)
                self.assertTrue(
                    new_files == old_files, f"{list(new_files)} differ from the release's {list(old_files)}"
                )
                self.assertLessEqual(old_keys, new_keys)

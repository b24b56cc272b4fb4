"""Which compilers ./dev build chooses, on hosts made of a fake nvidia-smi and a fake nvcc.

Meson configures for real, and nothing is compiled. A fetched compiler is the real one, kept in this checkout's build/.
"""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NEW_GCC = "error: #error -- unsupported GNU version! gcc versions later than 12 are not supported!"
NEW_GLIBC = 'mathcalls.h(206): error: exception specification is incompatible with that of previous function "rsqrt"'


class CompilerChoice(unittest.TestCase):
    def setUp(self):
        self.host = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.checkout = self.host / "checkout"
        self.fetched = str(ROOT / "build/conda/nvcc/bin/nvcc")
        (self.checkout / "build").mkdir(parents=True)
        for entry in ROOT.iterdir():
            if not entry.name.startswith("build"):
                (self.checkout / entry.name).symlink_to(entry)

        (self.host / "bin").mkdir()
        for program in Path("/usr/bin").iterdir():
            if not re.fullmatch(r"nvcc|nvidia-smi|ninja|g\+\+-\d+|clang\+\+", program.name):
                (self.host / "bin" / program.name).symlink_to(program)
        self.program("bin/ninja", "true")

    def program(self, name, script):
        path = self.host / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)

    def driver(self, version):
        self.program("bin/nvidia-smi", f"echo {version}; echo {version}")

    def toolkit(self, version, accepts="*", complaint=""):
        """Puts an nvcc on the path that works only with the host compilers that the pattern matches."""
        nvcc = self.program(
            "cuda/bin/nvcc",
            f'case "$1 $2" in --version*) echo "Cuda compilation tools, release {version}, V{version}.1" ;;\n'
            f"-ccbin\\ {accepts}) ;; *) echo '{complaint}' >&2; exit 1 ;; esac",
        )
        (self.host / "cuda/lib").mkdir()
        (self.host / "cuda/lib/libcudart_static.a").write_text("!<arch>\n")
        return nvcc

    def run_here(self, *command):
        environment = os.environ | {
            "PATH": f"{self.host}/cuda/bin:{self.host}/bin",
            "CUDA_HOME": str(self.host / "cuda"),
            "JP2CUDA_FETCHED": str(ROOT / "build"),
            "NINJA": shutil.which("ninja"),
        }
        return subprocess.run(
            command, cwd=self.checkout, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def build(self, *options):
        """Returns the words of the command that compiles the kernels, if there is one."""
        done = self.run_here("./dev", "build", "-Dgstreamer=false", *options)
        self.said = done.stdout
        self.assertEqual(done.returncode, 0, done.stdout)
        rule = re.search(r"COMMAND = (.*launch\.cu.*)", (self.checkout / "build/build.ninja").read_text())
        return rule[1].split() if rule else []

    def assert_fetched(self, command):
        self.assertEqual(command[:2], [self.fetched, "-ccbin"])
        self.assertRegex(command[2], r"conda/nvcc/bin/.*g\+\+$")

    @staticmethod
    def codes(command):
        return [word.split(",code=")[1] for word in command if word.startswith("-gencode")]

    def test_driver_535_and_no_toolkit_gets_cuda_12_with_machine_code_for_every_card(self):
        self.driver("535.183.01")
        command = self.build()
        self.assert_fetched(command)
        self.assertEqual((self.checkout / "build/kernels/cuda-version").read_text(), "12.9\n")
        expected = {"sm_75", "sm_80", "sm_86", "sm_90", "sm_100", "sm_120", "compute_75", "compute_120"}
        self.assertLessEqual(expected, set(self.codes(command)))
        self.assertNotIn("compress-mode", " ".join(command))

    def test_a_cuda_13_toolkit_is_passed_over_until_the_driver_runs_it(self):
        nvcc = self.toolkit("13.0")
        self.driver("575.57.08")
        self.assert_fetched(self.build())
        self.assertIn("needs a newer driver", self.said)
        self.driver("580.65.06")
        self.assertEqual(self.build()[0], nvcc)

    def test_nvcc_11_does_not_stop_a_build_for_the_cpu(self):
        self.toolkit("11.5")
        self.assertEqual(self.build(), [])
        self.assertIn("CUDA 11.5, and 12.0 or later is needed", self.said)

    def test_nvcc_11_is_replaced_where_there_is_a_driver(self):
        self.toolkit("11.5")
        self.driver("535.183.01")
        self.assert_fetched(self.build())

    def test_disabled_fetches_nothing_and_is_remembered(self):
        self.toolkit("11.5")
        self.driver("535.183.01")
        for options in (["-Dcuda=disabled"], []):
            self.assertEqual(self.build(*options), [])
            self.assertNotIn(self.fetched, (self.checkout / "build/options").read_text())

    def test_enabled_fetches_without_a_driver_and_is_remembered(self):
        self.assert_fetched(self.build("-Dcuda=enabled"))
        self.assert_fetched(self.build())

    def test_nvcc_12_0_gets_an_older_gcc_or_else_is_replaced(self):
        nvcc = self.toolkit("12.0", accepts="*/g++-12", complaint=NEW_GCC)
        self.driver("535.183.01")
        self.assert_fetched(self.build())
        self.assertIn("unsupported GNU version", self.said)

        older = self.program("bin/g++-12", "true")
        command = self.build()
        self.assertEqual(command[:3], [nvcc, "-ccbin", older])
        self.assertEqual(self.codes(command)[-2:], ["sm_90", "compute_90"])

    def test_nvcc_13_0_is_replaced_on_glibc_2_42(self):
        self.toolkit("13.0", accepts="none", complaint=NEW_GLIBC)
        self.driver("580.65.06")
        self.assert_fetched(self.build())
        self.assertIn("rsqrt", self.said)

    def test_meson_alone_says_why_an_nvcc_is_of_no_use(self):
        self.toolkit("12.3", accepts="none", complaint=NEW_GCC)
        done = self.run_here("meson", "setup", "plain", "-Dgstreamer=false", "-Dcuda=enabled")
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("unsupported GNU version", done.stdout)

    def test_the_oldest_and_the_newest_architecture_have_ptx_in_whatever_order_they_are_given(self):
        self.toolkit("13.0")
        codes = self.codes(self.build("-Darchitectures=90,120,87"))
        self.assertCountEqual(codes, ["sm_87", "sm_90", "sm_120", "compute_87", "compute_120"])

"""How ./dev waits for apt's locks. apt is the real one, with a state folder of its own and a stand-in for dpkg."""

import fcntl
import hashlib
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = "jp2cuda-made-up"
LOCKS = ("var/lib/apt/lists/lock", "var/lib/dpkg/lock-frontend", "var/cache/apt/archives/lock")


class AptLocks(unittest.TestCase):
    def setUp(self):
        self.host = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for folder in (
            "etc/apt/apt.conf.d",
            "var/lib/apt/lists/partial",
            "var/cache/apt/archives/partial",
            "var/log/apt",
        ):
            (self.host / folder).mkdir(parents=True)
        self.write("var/lib/dpkg/status", "")
        self.write("repository/a.deb", "x")
        self.write(
            "repository/Packages",
            f"Package: {PACKAGE}\nVersion: 1\nArchitecture: all\nFilename: a.deb\nSize: 1\n"
            f"SHA256: {hashlib.sha256(b'x').hexdigest()}\n",
        )
        self.write("etc/apt/sources.list", f"deb [trusted=yes] file:{self.host}/repository ./\n")
        self.write(
            "apt.conf",
            f'Dir "{self.host}"; Dir::State::status "{self.host}/var/lib/dpkg/status";\n'
            f'Dir::Bin::dpkg "{self.host}/bin/dpkg"; APT::Sandbox::User "root";\n',
        )
        self.write("bin/dpkg", f'#!/bin/sh\necho "$@" >>{self.host}/dpkg.log\n')
        self.write("bin/sudo", '#!/bin/sh\nexec "$@"\n')
        self.write("bin/flock", '#!/bin/sh\nshift\nexec "$@"\n')

    def write(self, name, text):
        path = self.host / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def hold(self, name):
        lock = self.enterContext((self.host / name).open("w"))
        fcntl.lockf(lock, fcntl.LOCK_EX)
        return lock

    def install(self, package=PACKAGE, seconds=60):
        environment = os.environ | {
            "APT_CONFIG": str(self.host / "apt.conf"),
            "PATH": f"{self.host}/bin:{os.environ['PATH']}",
            "JP2CUDA_APT_WAIT": str(seconds),
            "root": str(ROOT),
        }
        command = ["bash", "-euc", f"source $root/scripts/setup.sh; need_packages {package}"]
        return self.enterContext(subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True))

    def test_it_installs_once_each_lock_is_let_go(self):
        for name in LOCKS:
            with self.subTest(name):
                self.write("dpkg.log", "")
                lock = self.hold(name)
                dev = self.install()
                waiting = next((line for line in dev.stderr if "waiting for apt" in line), "")
                lock.close()
                self.assertIn(name, waiting)
                self.assertEqual(dev.wait(), 0, dev.stderr.read())
                self.assertIn("--unpack", (self.host / "dpkg.log").read_text())

    def test_a_lock_that_stays_is_named(self):
        self.hold(LOCKS[0])
        dev = self.install(seconds=0)
        self.assertRegex(dev.stderr.read(), f"apt-get update failed: .*{LOCKS[0]}")
        self.assertEqual(dev.wait(), 1)

    def test_any_other_failure_ends_it_at_once(self):
        dev = self.install("jp2cuda-not-there")
        said = dev.stderr.read()
        self.assertIn("Unable to locate package", said)
        self.assertNotIn("waiting", said)
        self.assertEqual(dev.wait(), 1)

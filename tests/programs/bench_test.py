"""The benchmark's Python rows also time the last release, whose package lacks the newer names."""

import os
import subprocess
import sys
from pathlib import Path


def test_the_python_rows_start_with_a_package_that_has_no_names(tmp_path):
    (tmp_path / "jp2cuda.py").touch()
    rows = Path(__file__).parents[1] / "bench" / "python_rows.py"
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-B", rows, "cpu", "1"], env=environment, input="", text=True, check=True)

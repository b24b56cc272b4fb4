"""The small files of calls that users make, which are read in place."""

import os
from pathlib import Path

import numpy as np
import pytest

CASES = Path(os.environ.get("JP2CUDA_DATA", "missing")) / "cases"
needs_cases = pytest.mark.skipif(
    not CASES.exists() and not os.environ.get("JP2CUDA_REQUIRE_DATA"), reason="needs JP2CUDA_DATA"
)


def answer(name):
    return np.load(CASES / f"{name}.npy")

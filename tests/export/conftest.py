"""An environment that has never seen mmtrain."""

import subprocess
import sys

import pytest
from filelock import FileLock


@pytest.fixture(scope="session")
def bare_python(common):
    """A Python with only the newest onnxruntime, tokenizers, Pillow and NumPy."""
    python, done = common / "bare" / "bin" / "python", common / "bare" / "done"
    with FileLock(common / "bare.lock"):
        if not done.exists():
            subprocess.run([sys.executable, "-m", "venv", common / "bare"], check=True)
            packages = ["onnxruntime", "tokenizers", "pillow", "numpy"]
            subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *packages], check=True)
            done.touch()
    return python

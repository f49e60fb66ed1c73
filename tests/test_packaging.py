"""The wheel holds all of the package, and runs outside the checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from support import mmtrain, read_json

ROOT = Path(__file__).parents[1]


def test_the_wheel_is_whole_and_runs(project):
    for name in ("mmtrain", "conf"):
        shutil.copytree(ROOT / name, Path("source", name), ignore=shutil.ignore_patterns("__pycache__"))
    wanted = {str(path.relative_to("source")) for path in Path("source").rglob("*.*")}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, "source")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "./source"], check=True)
    with zipfile.ZipFile(next(project.glob("*.whl"))) as wheel:
        assert wanted <= {name.replace("mmtrain_conf/", "conf/") for name in wheel.namelist()}
        wheel.extractall("installed")
    with Path("installed/mmtrain_conf/mmtrain.yaml").open("a") as file:
        file.write("seed: 1234\n")
    mmtrain("model=dual_cnn", "train.epochs=1", "hydra.run.dir=run", env={"PYTHONPATH": str(project / "installed")})
    assert "seed: 1234" in Path("run/config.yaml").read_text(), "the wheel's own configs were used"
    assert read_json("run/run.json")["status"] == "finished"

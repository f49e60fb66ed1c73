"""Fixtures. Tests go through the real command line where they can, and share the runs that they only read."""

import os
from pathlib import Path

import pytest
from filelock import FileLock
from support import mmtrain


@pytest.fixture(scope="session")
def shared():
    """The folder of real public data."""
    folder = Path(os.environ.get("MMTRAIN_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip(f"no real data in {folder}")
    return folder


@pytest.fixture(scope="session")
def common(tmp_path_factory):
    """A folder that all of this session's test processes share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def _own_cache(common):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(Path.home() / ".cache" / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(common / "cache"))
        patch.setenv("ORT_DISABLE_TELEMETRY", "1")
        yield


@pytest.fixture
def project(tmp_path, monkeypatch):
    """An empty working folder, as a user's project."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def demo_run(common):
    """`demo_run(data, model)`: the folder of a short run on demo data, trained once a session. Do not change it."""

    def trained(data, model="auto"):
        folder = common / "runs" / f"{data}-{model}"
        with FileLock(common / f"{data}-{model}.lock"):
            if not (folder / "run.json").exists():
                mmtrain(f"data={data}", f"model={model}", "train.epochs=5", f"hydra.run.dir={folder}", cwd=common)
        return folder

    return trained

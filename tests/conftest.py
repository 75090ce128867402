import os
from pathlib import Path

import numpy as np
import pytest
import torch
from filelock import FileLock
from mmengine.registry import DefaultScope

from mmaerial.cli.scripts import import_stack

import_stack()  # MMEngine collects garbage for each data set, and this makes that quick.

from tests.helpers import tiny_config, write_flight  # noqa: E402


@pytest.fixture(autouse=True, scope="session")
def _isolated(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["HF_HUB_OFFLINE"] = "1"
    DefaultScope.get_instance("tests", scope_name="mmaerial")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    np.random.seed(0)


@pytest.fixture(scope="session")
def real_data():
    """A function from a name to its folder under $MMAERIAL_DATA (default: data/)."""
    root = Path(os.getenv("MMAERIAL_DATA", Path(__file__).parents[1] / "data"))

    def find(name):
        if not (root / name).exists():
            pytest.skip(f"needs {name} under $MMAERIAL_DATA")
        return root / name

    return find


@pytest.fixture(params=["cpu", "batched", "cuda"])
def device(request, monkeypatch):
    """The CPU with its sparse ops, the CPU with the batched ops of a GPU, and a GPU."""
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    if request.param == "batched":
        monkeypatch.setenv("MMAERIAL_BATCHED_OPS", "1")
    return "cuda" if request.param == "cuda" else "cpu"


def made_once(tmp_path_factory, name, make):
    """A folder that the workers of pytest-xdist share. The first to need it fills it."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if os.getenv("PYTEST_XDIST_WORKER") else base) / name
    with FileLock(f"{folder}.lock"):
        if not Path(f"{folder}.done").exists():
            folder.mkdir(exist_ok=True)
            np.random.seed(0)
            make(folder)
            Path(f"{folder}.done").touch()
    return folder


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    from mmaerial.datasets.scenes import write_scenes

    def make(folder):
        write_scenes(folder / "train", 30, seed=0)
        write_scenes(folder / "test", 7, seed=1)

    return made_once(tmp_path_factory, "scenes", make)


@pytest.fixture(scope="session")
def trained(scenes, tmp_path_factory):
    """A config file and weights that have learned the generated scenes."""
    from mmaerial.engine.jobs import train

    def make(folder):
        config = tiny_config(scenes, folder, steps=300)
        config.dump(str(folder / "tiny.py"))
        train(config)

    folder = made_once(tmp_path_factory, "trained", make)
    return folder / "tiny.py", folder / "weights.safetensors"


@pytest.fixture(scope="session")
def flight(tmp_path_factory):
    return made_once(tmp_path_factory, "flight", write_flight)

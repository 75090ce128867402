"""Kills, a full disk and a memory cap, in real processes."""

import csv
import os
import re
import struct
import sys
import zlib

import numpy as np
import pytest
import rasterio

from mmaerial import AerialInferencer
from mmaerial.io.checkpoints import read_checkpoint
from mmaerial.io.images import read_image
from mmaerial.search.flight import search_flight
from mmaerial.structures.records import Results
from tests.helpers import run_python, tiny_config

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")
MMAERIAL = "mmaerial/__main__.py"


def kill(folder, at_file, *command):
    result = run_python("-m", "tests.killed_entry", folder, at_file, *command)
    assert result.returncode == -9, result.stderr


def run_limited(kind, most, *command, **options):
    import resource

    def limit():
        resource.setrlimit(getattr(resource, kind), (most, most))

    # Under a size limit, Python 3.11 would leave cut bytecode files behind.
    return run_python("-B", *command, preexec_fn=limit, **options)


def visible_files(folder):
    paths = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {path for path in paths if not any(part.startswith(".") for part in path.parts)}


def test_a_search_that_is_killed_or_fills_the_disk_ends_as_an_undisturbed_one(
    trained, flight, tmp_path
):
    out, clean = tmp_path / "out", tmp_path / "clean"
    command = (
        MMAERIAL,
        "search",
        flight,
        "--out",
        out,
        "--model",
        trained[0],
        "--weights",
        trained[1],
    )
    full = run_limited("RLIMIT_FSIZE", 20_000, *command)
    assert full.returncode == 1 and re.search(f"{out}.*cannot be written: File too", full.stderr)
    for at_file in np.random.randint(15, 25, 3):
        finished = {p: p.stat().st_mtime_ns for p in (out / ".progress").glob("[0-9a-f]" * 64)}
        kill(out, at_file, *command)
        assert all(p.stat().st_mtime_ns == time for p, time in finished.items())
    assert finished
    resumed, undisturbed = (
        search_flight(flight, folder, AerialInferencer(*trained)) for folder in (out, clean)
    )
    assert resumed == undisturbed
    assert Results.load(out / "detections.json") == Results.load(clean / "detections.json")
    assert visible_files(out) == visible_files(clean)
    for name in (name for name in visible_files(out) if name.suffix == ".jpg"):
        assert (read_image(out / name) == read_image(clean / name)).all()


def test_training_killed_in_a_checkpoint_goes_on_from_the_one_before(scenes, tmp_path):
    out, at_step = tmp_path / "out", np.random.randint(2, 6)
    options = {"default_hooks.checkpoint.interval": 1, "log_level": "INFO"}
    tiny_config(scenes, out, 6, **options).dump(str(tmp_path / "c.py"))
    command = "tools/train.py", tmp_path / "c.py", "--resume"
    kill(out, at_step, *command)
    assert not (out / "weights.safetensors").exists()
    assert f"resumed epoch: 0, iter: {at_step - 1}" in run_python(*command).stdout
    assert read_checkpoint(out / "iter_6.pth")["optimizer"]["state"][0]["step"] == 6
    assert (out / "weights.safetensors").exists() and not list(out.glob(".*"))


def test_a_killed_sweep_keeps_its_finished_trials(trained, tmp_path):
    command = "tools/sweep.py", trained[0], "train_cfg.max_iters=1,2", "--work-dir", tmp_path
    kill(tmp_path, np.random.randint(3, 6), *command)  # after the first trial's two stages
    (weights,) = tmp_path.glob("*/weights.safetensors")
    written = weights.stat().st_mtime_ns
    assert run_python(*command).returncode == 0
    rows = list(csv.DictReader((tmp_path / "sweep.csv").read_text().splitlines()))
    assert sorted(row["train_cfg.max_iters"] for row in rows) == ["1", "2"]
    assert weights.stat().st_mtime_ns == written


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_pictures_past_the_limits_are_refused_under_a_memory_cap(tmp_path):
    sparse = {"tiled": True, "sparse_ok": True, "blockxsize": 4096, "blockysize": 4096}
    for name, side in (("pixels.tif", 300_000), ("tiles.tif", 200_000)):
        rasterio.open(
            tmp_path / name, "w", "GTiff", side, side, 3, dtype="uint16", **sparse
        ).close()
    header = b"IHDR" + struct.pack(">IIBBBBB", 40_000, 40_000, 8, 2, 0, 0, 0)
    chunks = [(13, header), (0, b"IDAT")]
    (tmp_path / "pixels.png").write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + b"".join(n.to_bytes(4) + c + zlib.crc32(c).to_bytes(4) for n, c in chunks)
    )
    command = MMAERIAL, "detect", tmp_path, "--out", tmp_path / "out", "--scale", 4
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # each thread's stack counts
    result = run_limited("RLIMIT_DATA", 4 * 2**30, *command, env=one_thread)
    assert result.returncode == 3, result.stderr
    errors = [image.error for image in Results.load(tmp_path / "out" / "detections.json").images]
    for error, limit in zip(
        errors, ("500,000,000", "62,500,000,000", "250,000 tiles"), strict=True
    ):
        assert limit in error

"""mmdet's and MMRotate's own entry points on our configs, each in a fresh process."""

import json
import shutil
from pathlib import Path

import cv2
import mmrotate
import numpy as np
import pytest

from mmaerial import AerialInferencer
from mmaerial.io.checkpoints import write_weights
from mmaerial.io.configs import build_model, load_config
from tests.helpers import ROOT, run_python

TOOLS = Path(mmrotate.__file__).parent / ".mim" / "tools" / "analysis_tools"


def succeeded(*arguments):
    result = run_python(*arguments)
    assert result.returncode == 0, result.stderr[-3000:]
    return result.stdout


def stock(config, weights, picture, folder, **options):
    roots = {f"{part}_dataloader.dataset.data_root": str(folder) for part in ("train", "test")}
    options |= roots | {"work_dir": str(folder / ".run"), "train_dataloader.batch_size": 2}
    output = succeeded("-m", "tests.stock_entry", config, weights, picture, json.dumps(options))
    report = json.loads(output.splitlines()[-1])
    assert (folder / ".run" / "vis" / picture.name).exists()
    assert (folder / ".run" / "weights.safetensors").exists()
    assert report["file"] and report["file"] == report["DetInferencer"]
    assert len(report["array"]) == len(report["file"])
    return report


def test_morpn(trained, scenes, tmp_path):
    folder = shutil.copytree(scenes / "test", tmp_path / "data")
    picture = folder / "images" / "scene_000.png"
    report = stock(ROOT / "configs/morpn_demo.py", trained[1], picture, folder)
    assert report["classes"] == ["vehicle"]
    assert report["val"]["oriented/AP50"] > 50 and report["test"]["oriented/AP50"] > 70
    ours = AerialInferencer(*trained, device="cpu")(picture).images[0].detections
    np.testing.assert_allclose(report["file"][0][:2], ours[0].centre, atol=0.05)


def test_rfccd(tmp_path):
    config = load_config("rfccd_light_custom")
    for part in ("rpn", "fpn", "classifier.patch", "classifier.context"):
        config.merge_from_dict({f"model.{part}.backbone.pretrained": False})
    config.merge_from_dict({"model.test_cfg.proposals.max_per_img": 4})
    config.dump(str(tmp_path / "c.py"))
    meta = {"dataset_meta": {"classes": ["person"]}}
    write_weights(tmp_path / "w.safetensors", build_model(config).state_dict(), meta)
    (folder := tmp_path / "data").mkdir()
    cv2.imwrite(str(folder / "a.png"), np.random.randint(0, 255, (300, 400, 3), np.uint8))
    (folder / "a.txt").write_text("0 0.5 0.5 0.1 0.1")
    report = stock(tmp_path / "c.py", tmp_path / "w.safetensors", folder / "a.png", folder)
    assert report["classes"] == ["person"]
    assert report["val"]["people/GT"] == report["test"]["people/GT"] == 1


def test_browse_dataset_draws_our_samples(scenes, tmp_path):
    root = f"train_dataloader.dataset.data_root={scenes / 'test'}"
    succeeded(
        *(TOOLS / "browse_dataset.py", "configs/morpn_light_custom.py", "--not-show"),
        *("--output-dir", tmp_path, "--cfg-options", root, "train_dataloader.dataset.part=all"),
    )
    assert len(list(tmp_path.glob("scene_*.png"))) == 7


def test_get_flops_counts_the_parameters():
    output = succeeded(TOOLS / "get_flops.py", "configs/morpn_light_oirds.py", "--shape", 128)
    counted = float(output.partition("Params: ")[2].partition("M")[0])
    parameters = build_model(load_config("morpn_light_oirds")).parameters()
    assert counted == pytest.approx(sum(p.numel() for p in parameters) / 1e6, abs=0.01)


def test_analyze_logs_plots_our_log(trained, tmp_path):
    log = min(trained[1].parent.glob("*/vis_data/scalars.json"))
    keys = "--keys", "loss_rpn_cls", "loss_bbox"
    succeeded(TOOLS / "analyze_logs.py", "plot_curve", log, *keys, "--out", tmp_path / "a.png")
    assert cv2.imread(str(tmp_path / "a.png")).std() > 0


def test_importing_changes_nothing_else_in_the_process():
    code = """
import gc, logging, os, warnings, cv2, torch
import mmdet.models, mmdet.datasets, mmrotate.datasets, mmrotate.models, rasterio, timm, onnx
import matplotlib.figure, pyproj, scipy.fft, scipy.ndimage, scipy.spatial
from mmengine.registry import DefaultScope

def state():
    loggers = [logging.getLogger(name).level for name in ("", "timm")]
    threads = torch.get_num_threads(), cv2.getNumThreads()
    collector = gc.isenabled(), gc.get_freeze_count(), logging.root.manager.disable
    return loggers, threads, collector, dict(os.environ), DefaultScope.get_current_instance()

before, filters = state(), list(warnings.filters)
import mmaerial.engine, mmaerial.models, mmaerial.datasets, mmaerial.search.flight
assert filters == warnings.filters
mmaerial.AerialInferencer("vehicles")
assert before == state(), (before, state())
"""
    succeeded("-c", code)

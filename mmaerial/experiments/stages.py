"""The stages of a trial: `python -m mmaerial.experiments.stages STAGE FOLDER`."""

import json
import os
import statistics
import sys
import tempfile
import threading
import time
from functools import partial
from itertools import batched
from pathlib import Path
from typing import Any

import psutil
import torch
from mmengine.config import Config
from mmengine.registry import DefaultScope

from mmaerial import AerialInferencer
from mmaerial.engine.jobs import evaluate, train
from mmaerial.engine.runner import AerialRunner
from mmaerial.engine.training_hooks import WEIGHTS_NAME
from mmaerial.errors import InputError
from mmaerial.inference.detector import Detector
from mmaerial.inference.loading import load_model
from mmaerial.inference.settings import Settings
from mmaerial.io.checkpoints import read_checkpoint
from mmaerial.io.configs import load_config
from mmaerial.io.files import write_file
from mmaerial.io.images import open_image
from mmaerial.io.sources import read_whole
from mmaerial.registry import DATASETS

_PROBE_STEPS = 40
_TIMED_IMAGES = 30


def train_stage(config: Config) -> dict[str, Any]:
    """Train, unless the trial has weights. Returns the training costs that are known."""
    if config.trial.weights is None:
        if config.trial.minutes:
            config.train_cfg.max_iters = _steps_within(config, config.trial.minutes)
        train(config, resume=True)
    meta = read_checkpoint(_weights(config))["meta"]
    seconds, steps = meta.get("training_seconds"), meta.get("iter")
    row = {"training_min": seconds and seconds / 60, "steps": steps}
    if config.trial.weights is None:
        row["training_images_per_s"] = steps * config.train_dataloader.batch_size / seconds
    return row


def score_stage(config: Config, split: str) -> dict[str, Any]:
    """The metric's scores on "val" or "test", with the backend and precision that are timed."""
    weights, settings = _weights(config), Settings.of(config)
    backend = "torch" if settings.backend == "torch" else AerialInferencer(config, weights).backend
    if _runs_in_half(config):
        config.test_cfg.fp16 = True
    if split == "val":
        config.work_dir = str(Path(config.work_dir, "val"))
    return evaluate(config, weights, backend=backend, split=split)


def time_stage(config: Config) -> dict[str, Any]:
    """From file to boxes, one test image at a time. Returns the cost columns of a benchmark."""
    inferencer = AerialInferencer(config, _weights(config))
    with DefaultScope.overwrite_default_scope(config.get("default_scope") or "mmaerial"):
        dataset = DATASETS.build(config.test_dataloader.dataset)
    paths = [dataset.get_data_info(i)["img_path"] for i in range(min(len(dataset), _TIMED_IMAGES))]
    inferencer(paths[0], progress=False)
    seconds, memory = [], 0
    for path in paths:
        start = time.perf_counter()
        inferencer(path, progress=False)
        seconds.append(time.perf_counter() - start)
        memory = max(memory, psutil.Process().memory_info().rss)
    if torch.cuda.is_available():
        memory = torch.cuda.max_memory_allocated()
    network = load_model(config, _weights(config)).network
    return {
        "latency_ms": 1000 * statistics.median(seconds),
        "inference_images_per_s": _measure_throughput(inferencer.model, paths),
        "memory_MB": round(memory / 1e6),
        "parameters_M": sum(p.numel() for p in network.parameters()) / 1e6,
        "runtime": _runtime(inferencer.backend, config),
    }


def _measure_throughput(detector: Detector, paths: list[str]) -> float:
    """From pixels in host memory to boxes there, on the top left tile of each image."""
    settings, tiles = detector.settings, []
    for path in paths:
        with open_image(path) as source:
            tiles.append(
                read_whole(source, settings.scale)[: settings.tile, : settings.tile].copy()
            )
    batches = list(batched(tiles, detector.batch, strict=False))
    for batch in (batches[0], batches[-1]):  # The first call with each shape selects kernels.
        detector(batch, settings.score)
    start = time.perf_counter()
    for batch in batches:
        detector(batch, settings.score)
    return len(tiles) / (time.perf_counter() - start)


def _runs_in_half(config: Config) -> bool:
    return torch.cuda.is_available() and Settings.of(config).half


def _runtime(backend: str, config: Config) -> str:
    if backend == "int8":
        return "onnx int8"
    return f"{backend} {'float16' if _runs_in_half(config) else 'float32'}"


def _weights(config: Config) -> Path:
    return Path(config.trial.weights or Path(config.work_dir, WEIGHTS_NAME))


def _steps_within(config: Config, minutes: float) -> int:
    """Time a few steps. The answer is kept, since a resumed run must follow the same schedule."""
    if "max_iters" not in config.train_cfg:
        raise InputError("--minutes needs a schedule in steps; name one with --protocol")
    kept = Path(config.work_dir, "steps.json")
    if not kept.exists():
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            probe = config.copy()
            probe.merge_from_dict({"work_dir": folder, "train_cfg.max_iters": _PROBE_STEPS})
            probe.val_dataloader = probe.val_cfg = probe.val_evaluator = None
            runner = AerialRunner.from_cfg(probe)
            runner.train()
        step = runner.message_hub.get_scalar("train/time").mean(_PROBE_STEPS // 2)
        write_file(kept, str(max(1, round(60 * minutes / step))))
    return int(kept.read_text())


def _exit_with_parent() -> None:
    """An orphan would go on training into the folder that the resumed run uses."""
    parent = psutil.Process().parent()
    while parent is not None and parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    stage, folder = sys.argv[1], Path(sys.argv[2])
    stages: dict[str, Any] = {"train": train_stage, "time": time_stage}
    stages |= {split: partial(score_stage, split=split) for split in ("val", "test")}
    write_file(
        folder / f"{stage}.json", json.dumps(stages[stage](load_config(folder / "trial.py")))
    )

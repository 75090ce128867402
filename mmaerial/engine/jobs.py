"""Train or score a config."""

import copy
import json
import re
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import torch
from mmengine.config import Config

from mmaerial.engine.data_settings import data_classes, validation_loader
from mmaerial.engine.loops import predict_with
from mmaerial.engine.runner import AerialRunner
from mmaerial.engine.training_hooks import WEIGHTS_NAME
from mmaerial.engine.tta import predict_with_tta
from mmaerial.engine.wrappers import bare_model
from mmaerial.errors import InputError
from mmaerial.inference.loading import load_model
from mmaerial.io.checkpoints import check_anchors, classes_of, read_checkpoint
from mmaerial.io.configs import set_num_classes
from mmaerial.io.files import PathLike, write_file
from mmaerial.io.predecessors import config_for
from mmaerial.io.processes import cpu_process_group, is_first_process
from mmaerial.weights import find_weights


def train(config: Config, resume: bool | str = False, amp: bool = False) -> Path:
    """Return the weights. `resume` is a checkpoint, or True for the work folder's latest."""
    config = copy.deepcopy(config)
    if amp:
        if not torch.cuda.is_available():
            raise InputError("--amp needs a GPU; on a CPU set cpu_bfloat16=True on the backbone")
        config.amp = True
    if resume is True or (not resume and config.get("resume") and not config.get("load_from")):
        resume = str(latest_checkpoint(config.work_dir) or "")
    if resume:
        config.resume, config.load_from = True, resume
    if config.get("predecessor") and config.get("load_from"):
        config = config_for(config, read_checkpoint(find_weights(str(config.load_from))))
    with _launched(config):
        AerialRunner.from_cfg(config).train()
    return Path(config.work_dir, WEIGHTS_NAME)


def latest_checkpoint(work_dir: PathLike) -> Path | None:
    """By time of writing: MMEngine's pointer file can be torn, and breaks when a folder moves."""
    saved = [p for p in Path(work_dir).glob("*.pth") if re.fullmatch(r"(iter|epoch)_\d+", p.stem)]
    return max(saved, key=lambda path: path.stat().st_mtime_ns, default=None)


def evaluate(
    config: Config,
    weights: PathLike,
    show_dir: str | None = None,
    backend: str = "torch",
    split: str = "test",
    tta: bool = False,
) -> dict[str, float]:
    """Score the `split` "test" or "val"; metrics.json and the curves go into the work folder.

    `backend` is as for `AerialInferencer`. `tta` fuses the predictions for eight views.
    """
    checkpoint = read_checkpoint(find_weights(str(weights)))
    config = copy.deepcopy(config_for(config, checkpoint))
    config.load_from, config.resume = str(weights), False
    if split == "val":
        config.test_dataloader = validation_loader(config.val_dataloader, config)
        config.test_evaluator = config.val_evaluator
    # Nothing is trained, so the heads follow the weights and not the training set.
    config.train_dataloader = config.train_cfg = config.optim_wrapper = None
    config.param_scheduler = config.val_dataloader = config.val_cfg = config.val_evaluator = None
    evaluators = config.test_evaluator
    evaluators = evaluators if isinstance(evaluators, list) else [evaluators]
    for metric in evaluators:
        if metric["type"].removeprefix("mmaerial.") in ("OrientedMetric", "PeopleMetric"):
            metric.setdefault("out_dir", config.work_dir)
            # MMEngine would use the current folder, which other machines may not share.
            metric.setdefault("collect_dir", str(Path(config.work_dir, ".collected")))
    _follow_weights(config, checkpoint, all(metric.get("merge_classes") for metric in evaluators))
    if show_dir:
        hook = {"type": "mmaerial.VerdictPictureHook", "out_dir": show_dir}
        config.custom_hooks = [*config.get("custom_hooks", []), hook]
    with _launched(config):
        logged = _test(config, backend, tta)
    metrics = {name: float(value) for name, value in logged.items() if "/" in name}
    if is_first_process():
        write_file(Path(config.work_dir, "metrics.json"), json.dumps(metrics, indent=1))
    return metrics


def _follow_weights(config: Config, checkpoint: dict[str, Any], merged: bool) -> None:
    check_anchors(checkpoint, config.model, config.load_from)
    learned = classes_of(checkpoint)
    dataset = config.test_dataloader.dataset
    if learned and not merged and dataset["type"] == "mmaerial.OrientedDataset":
        dataset.setdefault("classes", learned)  # A test set may lack a class, or all labels.
    labelled = data_classes(dataset)
    learned = learned or labelled
    reordered = learned != labelled and set(learned) == set(labelled)
    if not merged and (reordered or len(learned) != len(labelled)):
        raise InputError(
            f"{config.load_from} has the classes {learned} and the data {labelled}; "
            "give the data set the same `classes`, or set test_evaluator.merge_classes=True"
        )
    set_num_classes(config.model, len(learned))


def _test(config: Config, backend: str, tta: bool) -> dict[str, Any]:
    runner = AerialRunner.from_cfg(config)
    if backend != "torch":
        if next(runner.model.parameters()).is_cuda:
            raise InputError(f"the {backend} backend runs on CPUs: set CUDA_VISIBLE_DEVICES=")
        detector = load_model(config, config.load_from).on_onnx(backend == "int8")
        if detector.backend != backend:
            raise InputError(
                f"{config.load_from}: has no 8-bit networks; run tools/publish.py --int8"
            )
        bare_model(runner).predict = partial(predict_with, detector)
    if tta:
        bare_model(runner).predict = partial(predict_with_tta, bare_model(runner).predict)
    return runner.test()


def _launched(config: Config) -> AbstractContextManager:
    """MMEngine's own start-up asks for a GPU."""
    on_cpus = config.get("launcher") == "pytorch" and not torch.cuda.is_available()
    return cpu_process_group() if on_cpus else nullcontext()

"""Timings beside a peer in the same run, since only such a ratio carries over to other machines."""

import argparse
import math
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from mmcv.ops import box_iou_rotated, nms_rotated
from mmengine.dataset import pseudo_collate
from mmengine.optim import build_optim_wrapper
from mmengine.registry import init_default_scope
from mmengine.structures import InstanceData

from mmaerial.cli.scripts import run
from mmaerial.engine.data_settings import data_classes
from mmaerial.errors import InputError
from mmaerial.inference.inferencer import AerialInferencer
from mmaerial.io.configs import build_model, dicts_with, load_config
from mmaerial.io.listing import find_images
from mmaerial.io.progress import usable_cores
from mmaerial.io.tables import markdown_table
from mmaerial.models.dense_heads import morpn_head
from mmaerial.models.roi_heads import odn
from mmaerial.models.roi_heads.extractors import MOROIExtractor
from mmaerial.models.task_modules.anchors import OrientedAnchorGenerator
from mmaerial.models.task_modules.assigner import OrientedAssigner
from mmaerial.ops import rotated_nms
from mmaerial.ops.moroi import _RaggedMax
from mmaerial.registry import DATASETS

Row = dict[str, Any]
_DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def time_ops() -> list[Row]:
    """Milliseconds of mmcv's dense calls and of ours, for the anchors of a 600 px image."""
    places = OrientedAnchorGenerator().priors_by_place([(75, 75), (38, 38)], _DEVICE)
    anchors = places.view(-1, 5)
    gt_bboxes = anchors.new_tensor(
        [[100, 90, 24, 11, 0.3], [300, 410, 27, 12, -1], [520, 200, 22, 10, 1.2]]
    )
    priors = InstanceData(priors=anchors, metainfo={"priors_per_place": places.shape[1]})
    labelled = InstanceData(bboxes=gt_bboxes, labels=gt_bboxes.new_zeros(3).long())
    torch.manual_seed(0)
    boxes = (
        torch.rand(2000, 5) * torch.tensor([1024, 1024, 30, 12, math.pi])
        + torch.tensor([0, 0, 20, 10, 0])
    ).to(_DEVICE)
    scores = torch.rand(2000, device=_DEVICE)
    jobs: dict[str, tuple[Callable, Callable]] = {
        f"assign {len(anchors):,} anchors to 3 boxes": (
            lambda: box_iou_rotated(gt_bboxes, anchors),
            lambda: OrientedAssigner().assign(priors, labelled),
        ),
        "NMS of 2,000 scattered boxes": (
            lambda: nms_rotated(boxes, scores, 0.5),
            lambda: rotated_nms(boxes, scores, 0.5),
        ),
    }
    timed = {name: (_median(dense, 3), _median(ours, 21)) for name, (dense, ours) in jobs.items()}
    return [
        {"work": name, "mmcv_ms": a, "ours_ms": b, "ratio": a / b} for name, (a, b) in timed.items()
    ]


def time_detection(
    inputs: list[Path], model: str, peer: Path | None, python: str, rounds: int
) -> list[Row]:
    """From files to boxes, and with all that `mmaerial detect` writes. They take turns."""
    paths, inferencer = find_images(inputs), AerialInferencer(model, device="cpu")
    found = sum(len(image.detections) for image in inferencer(paths, progress=False).images)

    def ours(writes: bool) -> list[float]:
        with tempfile.TemporaryDirectory() as out:
            clock, processor = time.perf_counter(), time.process_time()
            inferencer(paths, out if writes else None, progress=False)
            return [time.perf_counter() - clock, time.process_time() - processor]

    name = f"{model}, {found / len(paths):.0f} boxes a picture"
    runs = {name: lambda: ours(False), "and its output folder": lambda: ours(True)}
    with ExitStack() as stack:
        if peer:
            runs[peer.stem] = stack.enter_context(_peer(python, peer, paths))
        seconds = [[work() for work in runs.values()] for _ in range(rounds + 1)]
    times = (1000 * np.median(seconds[1:], axis=0) / len(paths)).tolist()
    return [
        {"detector": name, "ms_a_picture": clock, "processor_ms": processor}
        | ({"ratio": times[-1][0] / clock} if peer else {})
        for name, (clock, processor) in zip(runs, times, strict=True)
    ]


def time_steps(name: str, steps: int, float32: bool) -> Row:
    """A config's median training step, and the share of it that our geometry takes."""
    config = load_config(name)
    for backbone in dicts_with("cpu_bfloat16", config.model) if float32 else ():
        backbone["cpu_bfloat16"] = False
    init_default_scope(config.default_scope)
    model = build_model(config, data_classes(config.train_dataloader.dataset))
    model.init_weights()
    optimiser = build_optim_wrapper(model.to(_DEVICE), config.optim_wrapper)
    dataset, size = (
        DATASETS.build(config.train_dataloader.dataset),
        config.train_dataloader.batch_size,
    )
    batches = iter(
        [
            pseudo_collate([dataset[(n * size + k) % len(dataset)] for k in range(size)])
            for n in range(steps + 2)
        ]
    )
    geometry: list[float] = []

    def timed(function: Callable) -> Callable:
        def wrapper(*arguments: Any, **options: Any) -> Any:
            results: list[Any] = []
            geometry.append(_median(lambda: results.append(function(*arguments, **options)), 1))
            return results[0]

        return wrapper

    _median(lambda: model.train_step(next(batches), optimiser), 2)
    with ExitStack() as stack:
        for owner, method in (
            (morpn_head, "get_targets"),
            (odn, "get_targets"),
            (morpn_head.MORPNHead, "propose"),
            (MOROIExtractor, "forward"),
            (_RaggedMax, "backward"),
        ):
            stack.enter_context(patch.object(owner, method, timed(getattr(owner, method))))
        step = _median(lambda: model.train_step(next(batches), optimiser), steps)
    share = 100 * sum(geometry) / steps / step if geometry else None
    return {"config": Path(name).stem, "step_ms": step, "assignment_nms_moroi_%": share}


@contextmanager
def _peer(python: str, model: Path, paths: list[Path]) -> Iterator[Callable[[], list[float]]]:
    """A function that has peer.py go through the pictures once, on as many cores as we use."""
    script = Path(__file__).with_name("peer.py")
    command = [python, str(script), f"--threads={usable_cores()}", *map(str, [model, *paths])]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

        def once() -> list[float]:
            assert process.stdin and process.stdout
            print(file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise InputError("the peer stopped, for the reason above")
            return list(map(float, answer.split()))

        yield once


def _median(work: Callable[[], object], repeats: int) -> float:
    """In milliseconds."""

    def now() -> float:
        if _DEVICE.type == "cuda":
            torch.cuda.synchronize()
        return 1000 * time.perf_counter()

    times = []
    for _ in range(repeats):
        start = now()
        work()
        times.append(now() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("ops", help="assignment and NMS against mmcv's dense calls")
    detect = commands.add_parser("detect", help="a folder, from files to boxes")
    detect.add_argument("images", nargs="+", type=Path)
    detect.add_argument("--model", default="vehicles")
    detect.add_argument("--peer", type=Path, help="an Ultralytics YOLO26 model as ONNX")
    detect.add_argument("--peer-python", default="python", help="of the environment for peer.py")
    detect.add_argument("--rounds", type=int, default=3)
    step = commands.add_parser("step", help="training steps, and the share of geometry in them")
    step.add_argument("configs", nargs="+")
    step.add_argument("--steps", type=int, default=10)
    step.add_argument("--float32", action="store_true", help="as on a CPU without bfloat16")
    arguments = parser.parse_args()
    if arguments.command == "ops":
        rows = time_ops()
    elif arguments.command == "detect":
        rows = time_detection(
            arguments.images,
            arguments.model,
            arguments.peer,
            arguments.peer_python,
            arguments.rounds,
        )
    else:
        rows = [
            time_steps(config, arguments.steps, arguments.float32) for config in arguments.configs
        ]
    print(markdown_table(rows))


if __name__ == "__main__":
    run(main)

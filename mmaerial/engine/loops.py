"""Validation and test loops that also score pictures too large to pass through a network whole."""

from typing import Any

import numpy as np
import torch
from mmdet.structures import DetDataSample, SampleList
from mmengine.runner import Runner, TestLoop, ValLoop
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import rbox2hbox
from torch import Tensor

from mmaerial.engine.data_settings import validation_loader
from mmaerial.engine.wrappers import bare_model
from mmaerial.inference.detector import Detector
from mmaerial.inference.settings import Description, Settings
from mmaerial.inference.tiled import TiledDetector
from mmaerial.inference.torch_detector import TorchDetector
from mmaerial.io.sources import ArraySource
from mmaerial.registry import LOOPS
from mmaerial.structures.found import Found


def predict_with(detector: Detector, images: Tensor, samples: SampleList) -> SampleList:
    """In place of a model's `predict`, so that a loop scores what `detector` finds."""
    for image, sample in zip(images, samples, strict=True):
        height, width = sample.img_shape
        _attach(detector([_as_array(image[:, :height, :width])], 0)[0], sample)
    return samples


def _as_array(image: Tensor) -> np.ndarray:
    return image.permute(1, 2, 0).numpy()


def _attach(found: Found, sample: DetDataSample) -> DetDataSample:
    """In the pixels of the picture before resizing, and in the kind of box that its labels have."""
    found = found.scaled([1 / factor for factor in sample.scale_factor])
    boxes, scores = torch.tensor(found.bboxes).float(), torch.tensor(found.scores).float()
    if "gt_instances" in sample and sample.gt_instances.bboxes.shape[-1] == 4:
        boxes = rbox2hbox(boxes)
    sample.pred_instances = InstanceData(
        bboxes=boxes, scores=scores, labels=torch.tensor(found.labels)
    )
    return sample


class _Tiling:
    """Cuts a picture of over twice the area of `inference.tile` as `mmaerial detect` does."""

    stage: str
    runner: Runner
    evaluator: Any

    def run_iter(self, idx: int, data_batch: dict[str, Any]) -> None:
        tile = self.runner.cfg.get("inference", {}).get("tile")
        if tile is None or all(image[0].numel() <= 2 * tile**2 for image in data_batch["inputs"]):
            super().run_iter(idx, data_batch)  # type: ignore[misc]
            return
        self.runner.call_hook(f"before_{self.stage}_iter", batch_idx=idx, data_batch=data_batch)
        outputs = list(
            map(self._predict, data_batch["inputs"], data_batch["data_samples"], strict=True)
        )
        self.evaluator.process(data_samples=outputs, data_batch=data_batch)
        self.runner.call_hook(
            f"after_{self.stage}_iter", batch_idx=idx, data_batch=data_batch, outputs=outputs
        )

    def _predict(self, image: Tensor, sample: DetDataSample) -> DetDataSample:
        description = Description(settings=Settings.of(self.runner.cfg))
        detector = TiledDetector(TorchDetector(bare_model(self.runner), description), score=0)
        return _attach(detector.detect_whole(ArraySource(_as_array(image)), scale=1), sample)


@LOOPS.register_module()
class TiledTestLoop(_Tiling, TestLoop):
    """`TestLoop`, in tiles where a picture is large."""

    stage = "test"


@LOOPS.register_module()
class TiledValLoop(_Tiling, ValLoop):
    """`ValLoop`, in tiles where a picture is large, on the data set of `validation_loader`."""

    stage = "val"

    def __init__(self, runner: Runner, dataloader: Any, **kwargs: Any) -> None:
        if isinstance(dataloader, dict):
            dataloader = validation_loader(dataloader, runner.cfg)
        super().__init__(runner, dataloader, **kwargs)

"""Any mmdet model as a detector, on the CPU or a GPU."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from mmdet.structures import DetDataSample

from mmaerial.errors import InputError
from mmaerial.inference.detector import Detector
from mmaerial.inference.settings import Description
from mmaerial.io.store import fingerprint
from mmaerial.ops import as_rotated
from mmaerial.structures.found import Found

_GPU_PIXELS_AT_ONCE = 8 * 2**20


class TorchDetector(Detector):
    backend = "torch"
    # torch has threads of its own. One batch is read and cut while the other is in the network.
    workers = 2

    def __init__(self, network: Any, description: Description) -> None:
        super().__init__(description)
        self.network = network

    @property
    def fingerprint(self) -> str:
        return fingerprint(self.description.model_dump_json())

    @property
    def batch(self) -> int:  # type: ignore[override]
        return max(1, _GPU_PIXELS_AT_ONCE // self.settings.tile**2) if self._is_on_gpu else 1

    @property
    def _is_on_gpu(self) -> bool:
        return next(self.network.parameters()).is_cuda

    def to(self, device: str) -> None:
        try:
            self.network.to(device)
        except (RuntimeError, AssertionError) as error:
            raise InputError(f"device {device!r} cannot be used: {error}") from None

    @torch.inference_mode()
    def __call__(self, images: Sequence[np.ndarray], min_score: float) -> list[Found]:
        if hasattr(self.network, "skip_below"):
            self.network.skip_below(min_score)
        shapes = [{"img_shape": i.shape[:2], "ori_shape": i.shape[:2]} for i in images]
        batch = {
            "inputs": [torch.from_numpy(image).permute(2, 0, 1) for image in images],
            "data_samples": [DetDataSample(metainfo=s | {"scale_factor": (1, 1)}) for s in shapes],
        }
        half = self._is_on_gpu and self.settings.half
        with torch.autocast("cuda" if self._is_on_gpu else "cpu", enabled=half):
            samples = self.network.test_step(batch)
        results = []
        for found in (sample.pred_instances for sample in samples):
            boxes, wanted = as_rotated(found.bboxes), found.scores >= min_score
            columns = boxes, found.scores, found.labels, found.get("features", boxes[:, :0])
            results.append(Found.of(*(column[wanted].float().cpu().numpy() for column in columns)))
        return results


def default_device() -> str:
    """A GPU if there is one; under torchrun, each process's own."""
    if not torch.cuda.is_available():
        return "cpu"
    return f"cuda:{int(os.getenv('LOCAL_RANK', '0')) % torch.cuda.device_count()}"

"""Is a place among trees?"""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from mmaerial.io.images import read_image
from mmaerial.io.onnx_files import OnnxFile
from mmaerial.io.sources import FILL
from mmaerial.weights import onnx_beside, shipped_weights

_AROUND = np.array([step for step in product((-1, 0, 1), repeat=2) if any(step)])
_SHIPPED_CONFIG = "forest_classifier"

# From (n, 4, side, side) blocks, BGR and an idle channel, to (n, 2) logits of (other, forest).
Network = Callable[[np.ndarray], np.ndarray]


class ForestClassifier:
    """Yes if any of the eight blocks around it is forest. The shipped one needs no torch."""

    def __init__(self, config: str = _SHIPPED_CONFIG, weights: str | None = None) -> None:
        is_shipped = weights is None and config == _SHIPPED_CONFIG
        self._network, self._side = _shipped() if is_shipped else _trained(config, weights)
        self._photo: tuple[str, np.ndarray] | None = None

    def __call__(self, path: str, place: np.ndarray) -> bool:
        if self._photo is None or self._photo[0] != path:
            self._photo = path, cv2.cvtColor(read_image(path), cv2.COLOR_BGR2BGRA)
        photo, side = self._photo[1], self._side
        # Blocks that would leave the photo are moved inside it.
        last = np.maximum(np.array(photo.shape[1::-1]) - side, 0)
        corners = np.clip(np.round(place + _AROUND * side - side // 2), 0, last).astype(int)
        blocks = np.full((len(corners), side, side, 4), FILL, np.uint8)
        for block, (left, top) in zip(blocks, corners, strict=True):
            window = photo[top : top + side, left : left + side]
            block[: window.shape[0], : window.shape[1]] = window
        return bool(self._network(blocks.transpose(0, 3, 1, 2)).argmax(1).any())


def _shipped() -> tuple[Network, int]:
    file = OnnxFile(onnx_beside(shipped_weights("forest")))
    return lambda blocks: file.run(input=blocks)[0], int(file.metadata["side"])


def _trained(config: str, weights: str | None) -> tuple[Network, int]:
    import torch

    from mmaerial.io.checkpoints import load_exactly, read_checkpoint
    from mmaerial.io.configs import build_model, load_config

    path, model = weights or shipped_weights("forest"), build_model(load_config(config)).eval()
    load_exactly(model.requires_grad_(False), read_checkpoint(path)["state_dict"], path)
    return lambda blocks: model(torch.from_numpy(blocks)).numpy(), model.side

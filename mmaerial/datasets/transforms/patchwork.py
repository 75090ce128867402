"""Make small pictures large enough to be seen from further away."""

from collections import deque
from typing import Any

import numpy as np
from mmcv.transforms import BaseTransform

from mmaerial.datasets.transforms.view import boxes_like
from mmaerial.ops import as_rotated
from mmaerial.registry import TRANSFORMS


@TRANSFORMS.register_module()
class Patchwork(BaseTransform):
    """Lay the picture and earlier ones of its size out `side` by `side`, each with its labels.

    Unlike mmdet's mosaic it neither resizes nor cuts them, so objects keep their size and outline.
    """

    def __init__(self, side: int = 2, memory: int = 64) -> None:
        self.side = side
        self._earlier: deque[tuple[np.ndarray, ...]] = deque(maxlen=memory)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image, boxes = results["img"], as_rotated(results["gt_bboxes"]).numpy()
        own = image, boxes, results["gt_bboxes_labels"], results["gt_ignore_flags"]
        self._earlier.append(own)
        alike = [piece for piece in self._earlier if piece[0].shape == image.shape]
        pieces = [own, *(alike[i] for i in np.random.randint(len(alike), size=self.side**2 - 1))]
        images, all_boxes, labels, ignored = zip(*pieces, strict=True)
        height, width = image.shape[:2]
        moved = [
            piece + [index % self.side * width, index // self.side * height, 0, 0, 0]
            for index, piece in enumerate(all_boxes)
        ]
        rows = [np.hstack(images[at : at + self.side]) for at in range(0, len(images), self.side)]
        return results | {
            "img": np.vstack(rows),
            "img_shape": (self.side * height, self.side * width),
            "gt_bboxes": boxes_like(results["gt_bboxes"], np.concatenate(moved)),
            "gt_bboxes_labels": np.concatenate(labels),
            "gt_ignore_flags": np.concatenate(ignored),
        }

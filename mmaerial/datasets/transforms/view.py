"""Geometric augmentation. Seen from above, every rotation and mirror image is as likely."""

from typing import Any

import cv2
import numpy as np
import shapely
import torch
from mmcv.transforms import BaseTransform
from mmdet.structures.bbox import BaseBoxes, HorizontalBoxes
from mmrotate.structures.bbox import RotatedBoxes

from mmaerial.io.sources import FILL, resize
from mmaerial.ops import as_rotated
from mmaerial.registry import TRANSFORMS
from mmaerial.structures.boxes import box_corners

_LEAST_SHOWN = 0.3


@TRANSFORMS.register_module()
class RandomView(BaseTransform):
    """A square view of `size` px at a random place, zoom, angle and mirroring.

    Args:
        zoom: The least and the greatest; or the least, the likeliest and the greatest.
        focus: The chance that the view is placed to hold an object.
        right_angles: The chance of turning by a multiple of 90 degrees only.
        smallest: Objects that end up shorter than this many pixels are ignored.
        unturned: The chance of only mirroring, for oblique pictures, which have an up.
    """

    def __init__(
        self,
        size: int,
        zoom: tuple[float, ...] = (1, 1),
        focus: float = 0.7,
        right_angles: float = 0.3,
        smallest: float = 0,
        unturned: float = 0,
    ) -> None:
        self.smallest, self.unturned = smallest, unturned
        self.size, self.zoom, self.focus, self.right_angles = size, zoom, focus, right_angles

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        boxes = as_rotated(results["gt_bboxes"]).numpy()
        draw: Any = np.random.triangular if len(self.zoom) == 3 else np.random.uniform
        zoom = float(np.exp(draw(*np.log(self.zoom))))
        matrix = self._matrix(results["img"].shape, boxes[~results["gt_ignore_flags"]], zoom)
        # Bilinear sampling skips pixels when it shrinks much, so those views are drawn larger.
        finer = max(1, round(0.85 / zoom))
        enlarged = finer * matrix + [[0, 0, (finer - 1) / 2]]
        side = finer * self.size
        view = cv2.warpAffine(results["img"], enlarged, (side, side), borderValue=(FILL,) * 3)
        results["img"] = resize(view, (self.size, self.size))
        results["img_shape"] = (self.size, self.size)
        keep_visible(results, move_boxes(boxes, matrix), self.smallest)
        return results

    def _matrix(self, shape: tuple[int, ...], objects: np.ndarray, zoom: float) -> np.ndarray:
        square = np.random.rand() < self.right_angles
        degrees = 90 * np.random.randint(4) if square else np.random.uniform(0, 360)
        if self.unturned and np.random.rand() < self.unturned:
            degrees = 0
        linear = random_mirror(cv2.getRotationMatrix2D((0, 0), degrees, zoom)[:, :2])
        reach, middle = self.size / 2 / zoom, (np.array(shape[1::-1]) - 1) / 2
        # Keep the view mostly inside the picture, while its border is still seen now and then.
        slack = np.maximum(middle - 0.85 * reach, 0)
        offset = np.random.uniform(-slack, slack)
        if len(objects) and np.random.rand() < self.focus:
            target = objects[np.random.randint(len(objects)), :2] - middle
            offset = np.clip(target + np.random.uniform(-0.7, 0.7, 2) * reach, -slack, slack)
        return np.column_stack([linear, (self.size - 1) / 2 - linear @ (middle + offset)])


def keep_visible(results: dict[str, Any], boxes: np.ndarray, smallest: float = 0) -> None:
    """Set the labels to what the picture shows of `boxes`, the old labels in their new places."""
    boxes, shown = clip_boxes(boxes, *results["img"].shape[1::-1])
    visible = shown > 0
    ignored = results["gt_ignore_flags"] | (shown < _LEAST_SHOWN)
    ignored |= boxes[:, 2:4].max(1) < smallest
    results["gt_bboxes"] = boxes_like(results["gt_bboxes"], boxes[visible])
    results["gt_bboxes_labels"] = results["gt_bboxes_labels"][visible]
    results["gt_ignore_flags"] = ignored[visible]


def clip_boxes(boxes: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """Shrink boxes to their part in the picture, as people label them; and that part's share."""
    boxes, shown, corners = boxes.copy(), np.ones(len(boxes)), box_corners(boxes)
    limits = np.array([width, height]) - 0.5
    before, beyond = corners < -0.5, corners > limits
    outside = (before.all(1) | beyond.all(1)).any(1)
    shown[outside] = 0
    for index in np.flatnonzero((before | beyond).any((1, 2)) & ~outside):
        part = shapely.clip_by_rect(shapely.Polygon(corners[index]), -0.5, -0.5, *limits)
        shown[index] = part.area / max(boxes[index, 2:4].prod(), 1e-9)
        if shown[index] > 0:
            cos, sin = np.cos(boxes[index, 4]), np.sin(boxes[index, 4])
            axes = np.array([[cos, sin], [-sin, cos]])
            along = shapely.get_coordinates(part) @ axes.T
            boxes[index, :4] = *(along.min(0) + along.max(0)) / 2 @ axes, *np.ptp(along, axis=0)
    return boxes, shown


def random_mirror(linear: np.ndarray) -> np.ndarray:
    return linear * [np.random.choice([-1, 1]), 1]


def move_boxes(boxes: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Rotated boxes under a 2x3 similarity, which may mirror."""
    linear = matrix[:, :2]
    heading = np.column_stack([np.cos(boxes[:, 4]), np.sin(boxes[:, 4])]) @ linear.T
    angle = (np.arctan2(heading[:, 1], heading[:, 0]) + np.pi / 2) % np.pi - np.pi / 2
    sides = boxes[:, 2:4] * np.hypot(*linear[0])
    return np.column_stack([boxes[:, :2] @ linear.T + matrix[:, 2], sides, angle])


def boxes_like(kind: BaseBoxes, boxes: np.ndarray) -> BaseBoxes:
    """Rotated `boxes` in the type of `kind`."""
    if isinstance(kind, RotatedBoxes):
        return RotatedBoxes(torch.from_numpy(boxes).float())
    # Bound the inscribed ellipse: a person does not reach the corners of a turned box.
    cos, sin = np.cos(boxes[:, 4]), np.sin(boxes[:, 4])
    w, h = boxes[:, 2], boxes[:, 3]
    half = np.column_stack([np.hypot(w * cos, h * sin), np.hypot(w * sin, h * cos)]) / 2
    corners = np.column_stack([boxes[:, :2] - half, boxes[:, :2] + half])
    return HorizontalBoxes(torch.from_numpy(corners).float())

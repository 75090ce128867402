"""Paste objects from earlier samples into this one."""

from collections import deque
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from mmcv.transforms import BaseTransform

from mmaerial.datasets.transforms.view import boxes_like, clip_boxes, move_boxes, random_mirror
from mmaerial.ops import as_rotated, overlapping_pairs
from mmaerial.registry import TRANSFORMS
from mmaerial.structures.boxes import box_corners


class Cutout(NamedTuple):
    pixels: np.ndarray  # BGR and opacity
    box: np.ndarray
    label: int


def paste(
    image: np.ndarray,
    cutout: Cutout,
    centre: np.ndarray,
    angle: float,
    zoom: float,
    shadow: np.ndarray | None = None,
) -> np.ndarray:
    """Blend `cutout` into `image` with its box at `centre` and `angle`; return that box.

    `shadow` is the offset of a shadow under it.
    """
    to_upright = cv2.getRotationMatrix2D((0, 0), np.degrees(cutout.box[4]), zoom)[:, :2]
    turn = cv2.getRotationMatrix2D((0, 0), -np.degrees(angle), 1)[:, :2]
    linear = random_mirror(turn) @ to_upright
    matrix = np.column_stack([linear, centre - linear @ cutout.box[:2]])
    reach = np.hypot(*cutout.pixels.shape[:2]) * zoom / 2 + (2 if shadow is None else 12)
    left, top = np.maximum(centre - reach, 0).astype(int)
    window = image[top : int(centre[1] + reach), left : int(centre[0] + reach)]
    local = matrix - [[0, 0, left], [0, 0, top]]
    layer = cv2.warpAffine(cutout.pixels, local, window.shape[1::-1])
    opacity = layer[..., 3].astype(np.float32) / 255
    if shadow is not None:
        shade = cv2.warpAffine(opacity, np.column_stack([np.eye(2), shadow]), window.shape[1::-1])
        window[:] = window * (1 - 0.55 * cv2.blur(shade, (3, 3)))[..., None]
    window[:] = cv2.blendLinear(np.ascontiguousarray(layer[..., :3]), window, opacity, 1 - opacity)
    return move_boxes(cutout.box[None], matrix)[0]


def add_objects(results: dict[str, Any], boxes: list[np.ndarray], labels: list[int]) -> None:
    old = results["gt_bboxes"]
    clipped, _ = clip_boxes(np.reshape(boxes, (-1, 5)), *results["img"].shape[1::-1])
    results["gt_bboxes"] = type(old).cat([old, boxes_like(old, clipped)])
    results["gt_bboxes_labels"] = np.append(results["gt_bboxes_labels"], labels).astype(np.int64)
    results["gt_ignore_flags"] = np.append(results["gt_ignore_flags"], np.zeros(len(labels), bool))


@TRANSFORMS.register_module()
class PasteParkedRows(BaseTransform):
    """Park remembered vehicles side by side, since the training scenes have few car parks.

    With each row goes a piece of bare ground pasted the same way, so that a seam proves nothing.

    Args:
        lengthen: The share of rows whose vehicles are drawn out to the length of buses and lorries.
    """

    def __init__(
        self, prob: float = 0.3, longest_row: int = 7, lengthen: float = 0, memory: int = 500
    ) -> None:
        self.prob, self.longest_row, self.lengthen = prob, longest_row, lengthen
        self._vehicles: deque[Cutout] = deque(maxlen=memory)
        self._ground: deque[Cutout] = deque(maxlen=memory)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image, boxes = results["img"].copy(), as_rotated(results["gt_bboxes"]).numpy()
        self._remember(image, boxes, results)
        if len(self._vehicles) < 10 or np.random.rand() > self.prob:
            return results
        limits = np.array(image.shape[1::-1]) - 1
        angle, size = np.random.uniform(0, np.pi), self._pick(self._vehicles).box[3]
        sideways = np.array([-np.sin(angle), np.cos(angle)])
        centre, added, labels = np.random.uniform(0, limits), [], []
        long = self.lengthen > 0 and np.random.rand() < self.lengthen
        fleet = (
            _lengthened(self._pick(self._vehicles), np.random.uniform(1.3, 2.1)) if long else None
        )
        for _ in range(np.random.randint(1, self.longest_row + 1)):
            bare = self._ground and np.random.rand() < 0.15
            cutout = self._pick(self._ground) if bare else fleet or self._pick(self._vehicles)
            zoom = size / cutout.box[3] * np.random.uniform(0.93, 1.07)
            centre = centre + sideways * size * np.random.uniform(1.2, 1.6)
            spot = centre + np.random.normal(0, size / 12, 2)
            inside = (spot > 0).all() and (spot < limits).all()
            if (
                inside
                and 0.6 < zoom < 1.6
                and is_free([*spot, *cutout.box[2:4] * zoom, angle], boxes)
            ):
                box = paste(image, cutout, spot, angle + np.random.normal(0, 0.04), zoom)
                if not bare:
                    added.append(box)
                    labels.append(cutout.label)
        results["img"] = image
        add_objects(results, added, labels)
        return results

    def _remember(self, image: np.ndarray, boxes: np.ndarray, results: dict[str, Any]) -> None:
        usable = np.flatnonzero(~results["gt_ignore_flags"])
        if len(usable) == 0:
            return
        index = np.random.choice(usable)
        self._vehicles += _cut(image, boxes[index], int(results["gt_bboxes_labels"][index]))
        elsewhere = np.array([*np.random.uniform(0, image.shape[1::-1]), *boxes[index, 2:]])
        if np.random.rand() < 0.2 and is_free(elsewhere, boxes):
            self._ground += _cut(image, elsewhere, -1)

    @staticmethod
    def _pick(cutouts: deque[Cutout]) -> Cutout:
        return cutouts[np.random.randint(len(cutouts))]


def _lengthened(cutout: Cutout, factor: float) -> Cutout:
    """Upright, with its middle fifth drawn out and its ends as they were."""
    x, y, w, h, angle = cutout.box
    length = w * factor
    along, across = np.meshgrid(
        np.arange(-length / 2 - 7, length / 2 + 8), np.arange(-h / 2 - 7, h / 2 + 8)
    )
    centre = -along[0, 0], -across[0, 0]
    middle = (length - 0.8 * w) / 2
    along -= along.clip(-middle, middle) * (1 - 0.1 * w / middle)
    cos, sin = np.cos(angle), np.sin(angle)
    maps = np.array([x + along * cos - across * sin, y + along * sin + across * cos], np.float32)
    pixels = cv2.remap(cutout.pixels, *maps, cv2.INTER_LINEAR)
    return Cutout(pixels, np.array([*centre, length, h, 0]), cutout.label)


def is_free(box: Any, taken: np.ndarray) -> bool:
    wanted = torch.tensor(np.array([box])).float()
    return len(overlapping_pairs(wanted, torch.from_numpy(taken), 0.01)[0]) == 0


def _cut(image: np.ndarray, box: np.ndarray, label: int) -> list[Cutout]:
    """The box with a soft rim of its surroundings, unless it leaves the picture."""
    rim = np.random.uniform(0.15, 0.4) * box[3]
    corners = box_corners(box + [0, 0, rim, rim, 0])[0]
    low, high = np.floor(corners.min(0)).astype(int) - 3, np.ceil(corners.max(0)).astype(int) + 3
    if (low < 0).any() or (high > image.shape[1::-1]).any():
        return []
    pixels = image[low[1] : high[1], low[0] : high[0]]
    mask = np.zeros(pixels.shape[:2], np.uint8)
    cv2.fillConvexPoly(mask, np.round((corners - low) * 16).astype(np.int32), 255, shift=4)
    layer = np.dstack([pixels, cv2.GaussianBlur(mask, (5, 5), 1)])
    return [Cutout(layer, box - [*low, 0, 0, 0], label)]

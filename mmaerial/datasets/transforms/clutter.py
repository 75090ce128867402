"""What hides vehicles and what resembles them. A few hundred scenes hold too little of either."""

from collections import deque
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform

from mmaerial.datasets.transforms.paste import Cutout, is_free, paste
from mmaerial.datasets.transforms.view import boxes_like
from mmaerial.ops import as_rotated
from mmaerial.registry import TRANSFORMS

_SIDE = 72  # of a remembered piece of ground


@TRANSFORMS.register_module()
class PasteClutter(BaseTransform):
    """Add shadows, branches, roofs, and plain blocks like tanks, sheds and skips.

    Args:
        hide: The chance that an object gets a shadow, branches or a roof over a part of it. As many
            go on bare ground, so that they prove nothing.
        blocks: The mean number of blocks in a view.
    """

    def __init__(self, hide: float = 0.14, blocks: float = 0.4, memory: int = 300) -> None:
        self.hide, self.blocks = hide, blocks
        self._ground: deque[np.ndarray] = deque(maxlen=memory)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        image, boxes = results["img"].copy(), as_rotated(results["gt_bboxes"]).numpy().copy()
        self._remember(image, boxes)
        if not self._ground:
            return results
        for _ in range(np.random.poisson(self.blocks)):
            length = np.random.uniform(14, 36)  # a longer block may well be a lorry or a camper
            box = _anywhere(image, length, length / np.random.uniform(1.4, 3.6))
            if is_free(box, boxes):
                self._block(image, box)
        for index in np.flatnonzero(np.random.rand(len(boxes)) < self.hide):
            others, cover = np.delete(boxes, index, 0), np.random.choice(3, p=[0.4, 0.35, 0.25])
            bare = _anywhere(image, *boxes[index, 2:4])
            for box, taken in ((boxes[index], others), (bare, boxes)):
                (self._shadow, self._branches, self._roof)[cover](image, box, taken)
        results["img"], results["gt_bboxes"] = image, boxes_like(results["gt_bboxes"], boxes)
        return results

    def _remember(self, image: np.ndarray, boxes: np.ndarray) -> None:
        left, top = (np.random.randint(max(side - _SIDE, 1)) for side in image.shape[1::-1])
        piece = image[top : top + _SIDE, left : left + _SIDE]
        place = [left + _SIDE / 2, top + _SIDE / 2, _SIDE, _SIDE, 0]
        if piece.shape[:2] == (_SIDE, _SIDE) and is_free(place, boxes):
            self._ground.append(piece.copy())

    def _texture(self) -> np.ndarray:
        return self._ground[np.random.randint(len(self._ground))]

    def _block(self, image: np.ndarray, box: np.ndarray) -> None:
        tone = np.random.choice([np.random.uniform(20, 230), 245]) + np.random.normal(0, 12, 3)
        colours = tone + np.random.uniform(0, 0.7) * (self._texture() - tone)
        along, across = _grid()
        if np.random.rand() < 0.3:  # ribs
            ribs = np.sin((along, across)[np.random.randint(2)] * np.random.uniform(0.8, 2))
            colours += np.random.uniform(5, 25) * ribs[..., None]
        if np.random.rand() < 0.4:  # a hatch or a vent
            spot = np.hypot(along - np.random.uniform(-0.3, 0.3) * box[2], across)
            colours[spot < np.random.uniform(0.1, 0.25) * box[3]] *= np.random.uniform(0.3, 0.7)
        opacity = _rounded(box[2:4], np.random.choice([0, box[3] / 2]))
        _lay(image, colours, opacity, box, np.random.normal(0, 2.5, 2))

    def _shadow(self, image: np.ndarray, box: np.ndarray, taken: np.ndarray) -> None:
        place = box.copy()
        place[:2] += np.random.normal(0, 10, 2)
        opacity = _rounded(np.random.uniform(24, _SIDE - 6, 2)) * np.random.uniform(0.35, 0.7)
        place[4] += np.random.choice([0, np.random.uniform(0, np.pi)])
        _lay(image, np.tile(np.random.uniform(0, [35, 20, 15]), (_SIDE, _SIDE, 1)), opacity, place)

    def _branches(self, image: np.ndarray, box: np.ndarray, taken: np.ndarray) -> None:
        cells = np.random.randint(10, 36)
        gaps = cv2.resize(np.random.rand(cells, cells), (_SIDE, _SIDE))
        leaves = np.clip(4 * (gaps - np.random.uniform(0.3, 0.55)), 0, 0.9)
        crown = np.clip((np.random.uniform(14, 30) - np.hypot(*_grid())) / 5, 0, 1)
        place = box.copy()
        place[:2] += np.random.normal(0, 12, 2)
        _lay(image, self._texture(), leaves * crown, place)

    def _roof(self, image: np.ndarray, box: np.ndarray, taken: np.ndarray) -> None:
        """Covers one side or end, and shrinks `box` to what a labeller still sees."""
        axis, share = np.random.randint(2), np.random.uniform(0.15, 0.45)
        heading = box[4] + axis * np.pi / 2 + np.random.randint(2) * np.pi
        outward = np.array([np.cos(heading), np.sin(heading)])
        depth, hidden = np.random.uniform(24, _SIDE - 6), share * box[2 + axis]
        centre = box[:2] + outward * (box[2 + axis] / 2 - hidden + depth / 2)
        roof = np.array([*centre, depth, _SIDE - 6, heading])
        inside = (centre > 0).all() and (centre < image.shape[1::-1]).all()
        if inside and box[3 - axis] < roof[3] and is_free(roof, taken):
            _lay(image, self._texture(), _rounded(roof[2:4]), roof)
            box[:2] -= outward * hidden / 2
            box[2 + axis] -= hidden


def _anywhere(image: np.ndarray, length: float, width: float) -> np.ndarray:
    centre = np.random.uniform(0, image.shape[1::-1])
    return np.array([*centre, length, width, np.random.uniform(0, np.pi)])


def _grid() -> tuple[np.ndarray, ...]:
    steps = np.arange(_SIDE) - (_SIDE - 1) / 2
    return tuple(np.meshgrid(steps, steps))


def _rounded(sides: np.ndarray, radius: float = 0) -> np.ndarray:
    """The opacity of a centred rectangle with round corners and a soft edge."""
    along, across = _grid()
    x, y = abs(along) - sides[0] / 2 + radius, abs(across) - sides[1] / 2 + radius
    outside = np.hypot(x.clip(0), y.clip(0)) + np.maximum(x, y).clip(max=0) - radius
    return np.clip(0.5 - outside / 1.5, 0, 1)


def _lay(
    image: np.ndarray,
    colours: np.ndarray,
    opacity: np.ndarray,
    box: np.ndarray,
    shadow: np.ndarray | None = None,
) -> None:
    pixels = np.dstack([colours, opacity * 255]).clip(0, 255).astype(np.uint8)
    middle = (_SIDE - 1) / 2
    centre = box[:2].clip(0, np.array(image.shape[1::-1]) - 1)
    paste(image, Cutout(pixels, np.array([middle, middle, 1, 1, 0]), -1), centre, box[4], 1, shadow)

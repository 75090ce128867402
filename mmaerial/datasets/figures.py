"""Drawn people and stones, seen from above, for augmentation and the demo."""

import cv2
import numpy as np

from mmaerial.datasets.transforms.paste import Cutout

_CANVAS = 96
SKIN = np.array([125, 160, 215])

Random = np.random.RandomState


def draw_person(random: Random) -> Cutout:
    """A jointed figure, shortened as if anything from lying flat to standing under the camera."""
    layer = np.zeros((_CANVAS, _CANVAS, 4), np.uint8)
    stretch = random.choice([random.uniform(0.75, 1), random.uniform(0.25, 0.75)])
    skin = SKIN * random.uniform(0.45, 1.15)
    shirt, trousers = random_cloth(random, dark=0.2), random_cloth(random, dark=0.6)

    def limb(
        start: np.ndarray, angle: float, length: float, width: int, colour: np.ndarray
    ) -> np.ndarray:
        end = start + length * np.array([np.cos(angle) * stretch, np.sin(angle)])
        shade = (colour * random.uniform(0.8, 1.15)).clip(0, 255)
        cv2.line(layer, start.astype(int).tolist(), end.astype(int).tolist(), (*shade, 255), width)
        return end

    hips = np.array([_CANVAS / 2, _CANVAS / 2])
    shoulders = hips - [22 * stretch, 0]
    for side in (-1, 1):
        angle = side * random.uniform(-0.1, 0.5) + random.normal(0, 0.25)
        knee = limb(hips + [0, 4 * side], angle, 19, 8, trousers)
        shin = trousers if random.rand() < 0.8 else skin
        foot = limb(knee, angle + random.normal(0, 0.5), 18, 6, shin)
        limb(foot, angle, 2, 5, random_cloth(random, dark=0.6))
        angle = side * random.uniform(0.1, 1.4)
        elbow = limb(shoulders + [0, 8 * side], angle, 13, 6, shirt)
        limb(elbow, angle + random.normal(0, 0.9), 12, 4, shirt if random.rand() < 0.5 else skin)
    for side in (-3, 3):
        limb(shoulders + [1, side], 0, 19, 11, shirt)
    if random.rand() < 0.25:
        limb(shoulders + [6 * stretch, 0], 0, 9, 12, random_cloth(random, dark=0.4))  # a rucksack
    hair = np.array([35, 42, 55]) * random.uniform(0.4, 2.2)
    limb(
        shoulders - [9 * stretch, 0],
        0,
        1,
        10,
        [skin, hair, hair, random_cloth(random, 0.3)][random.randint(4)],
    )
    return _finished(layer, random)


def draw_stone(random: Random) -> Cutout:
    """A pale, ragged lump, or a few of them: the commonest false alarm on rough ground."""
    layer = np.zeros((_CANVAS, _CANVAS, 4), np.uint8)
    tint = random.uniform(110, 245) * (1 + random.normal(0, 0.025, 3))
    for _ in range(random.randint(1, 5)):
        angles = np.sort(random.uniform(0, 2 * np.pi, 10))
        outline = np.column_stack([np.cos(angles), np.sin(angles)]) * random.uniform(
            0.6, 1, (10, 1)
        )
        outline = outline * random.uniform(7, [26, 16]) + _CANVAS / 2 + random.normal(0, 8, 2)
        colour = (tint * random.uniform(0.65, 1.05)).clip(0, 255)
        cv2.fillPoly(layer, [outline.astype(np.int32)], (*colour, 255))
    return _finished(layer, random)


def random_cloth(random: Random, dark: float) -> np.ndarray:
    value = random.uniform(25, 90) if random.rand() < dark else random.uniform(110, 255)
    hsv = np.array([[[random.uniform(0, 180), 230 * random.rand() ** 1.3, value]]], np.uint8)
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0, 0].astype(float)


def _finished(layer: np.ndarray, random: Random) -> Cutout:
    """Add folds of light and shade, and halve the size, which smooths the edges."""
    folds = cv2.resize(
        random.normal(1, 0.16, (20, 20)), layer.shape[:2], interpolation=cv2.INTER_CUBIC
    )
    layer[..., :3] = (layer[..., :3] * folds[..., None]).clip(0, 255)
    # Colour must reach past the outline, or blending leaves a dark rim.
    outside = layer[..., 3] == 0
    layer[outside, :3] = cv2.dilate(layer, np.ones((5, 5)))[outside, :3]
    layer = cv2.resize(layer, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    left, top, width, height = cv2.boundingRect(layer[..., 3])
    return Cutout(
        layer, np.array([left + width / 2, top + height / 2, width + 2, height + 2, 0]), 0
    )

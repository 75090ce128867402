"""Rock, scrub and shade, which the photos at hand hardly show."""

from functools import cache
from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform

from mmaerial.datasets.relief import Random, cast_shadows, random_sun, smooth_noise, sunlight
from mmaerial.registry import TRANSFORMS

_SIDE = 448


@TRANSFORMS.register_module()
class PasteRocks(BaseTransform):
    """Cover ground that has no labels with rendered boulders, outcrops and bushes.

    Args:
        prob: The chance of changing a sample.
        fields: How many different fields of rock are rendered and reused.
    """

    def __init__(self, prob: float = 0.5, fields: int = 160) -> None:
        self.prob, self.fields = prob, fields

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if len(results["gt_bboxes"]) or np.random.rand() >= self.prob:
            return results
        image = results["img"]
        centre = np.random.uniform(0.3 * _SIDE, 0.7 * _SIDE, 2)
        zoom = np.exp(np.random.uniform(-0.4, 0.4))
        matrix = cv2.getRotationMatrix2D(centre.tolist(), np.random.uniform(0, 360), zoom)
        matrix[:, 2] += np.array(image.shape[1::-1]) / 2 - centre
        field = _rock_field(np.random.randint(self.fields))
        layer = cv2.warpAffine(field, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        gain = np.clip(image[::8, ::8].mean() / 115, 0.6, 1.1) * np.random.uniform(0.85, 1.15)
        ground = cv2.multiply(image, cv2.merge([layer[..., 3]] * 3), scale=1 / 255)
        results["img"] = cv2.addWeighted(ground, 1, layer[..., :3].copy(), gain, 0)
        return results


@TRANSFORMS.register_module()
class BleachGround(BaseTransform):
    """Give the lighter parts of ground without labels the colour of limestone, and harden it.

    Rendered rock is easy to tell from a photo. Bleached treetops and soil keep a camera's grain
    and real shadows.
    """

    def __init__(self, prob: float = 0.3) -> None:
        self.prob = prob

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if len(results["gt_bboxes"]) or np.random.rand() >= self.prob:
            return results
        image, random = results["img"], Random(np.random.randint(2**31))
        grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(np.float32)
        relief = grey - cv2.blur(grey, (41, 41))
        relief /= max(relief.std(), 4)
        outline = cv2.blur(relief, (5, 5)) + smooth_noise(
            grey.shape, random.uniform(15, 70), random
        )
        bare = ((outline + random.uniform(-1, 1.5)) * 3).clip(0, 1)
        light = random.uniform(120, 200) + random.uniform(25, 55) * relief
        # Shade is lit by the sky, and sunlit stone is warmer.
        warmth = random.normal(2, 4) + random.uniform(0, 6) * relief.clip(-2.5, 0.5)
        stone = cv2.merge([light - 1.3 * warmth, light, light + warmth]).clip(15, 255)
        results["img"] = cv2.blendLinear(stone.astype(np.uint8), image, bare, 1 - bare)
        return results


@TRANSFORMS.register_module()
class RandomShade(BaseTransform):
    """Throw the bluish, ragged shade of trees or cliffs over a part of the picture, or all of it.

    Args:
        darkest: The least share of the light that the shade leaves.
    """

    def __init__(self, prob: float = 0.25, darkest: float = 0.25) -> None:
        self.prob, self.darkest = prob, darkest

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        if np.random.rand() >= self.prob:
            return results
        image, random = results["img"], Random(np.random.randint(2**31))
        outline = smooth_noise(image.shape, 90, random) + 0.3 * smooth_noise(image.shape, 9, random)
        shaded = ((outline + random.uniform(-0.7, 2)) * random.uniform(1, 5)).clip(0, 1)
        left = random.uniform(self.darkest, 0.7) * (1 + random.rand() * np.array([0.25, 0, -0.12]))
        dark = cv2.transform(image, np.diag(left))
        results["img"] = cv2.blendLinear(dark, image, shaded, 1 - shaded)
        return results


@cache
def _rock_field(seed: int) -> np.ndarray:
    """(side, side, 4) bytes: the BGR light of what stands there, and the ground's share in it."""
    random = Random(seed)

    def noise(grain: float) -> np.ndarray:
        return smooth_noise((_SIDE, _SIDE), grain, random)

    size = np.exp(random.uniform(np.log(7), np.log(36)))
    lumps = noise(size) + 0.45 * noise(size / 2.3) + 0.2 * noise(max(size / 6, 2))
    lumps += random.uniform(0.2, 0.9) * noise(110) - random.uniform(-0.5, 2.0)
    # Creases of a second field split the lumps into blocks.
    cracks = np.abs(noise(size * 1.2) + 0.25 * noise(size / 3)) / random.uniform(0.05, 0.4)
    rock = np.sqrt(lumps.clip(0)) * (0.45 + 0.55 * cracks.clip(0, 1))
    rock *= size * random.uniform(0.15, 0.45)
    leaves = noise(2.5)
    scrub = noise(random.uniform(14, 45)) + 0.3 * noise(6) + 0.2 * leaves - random.uniform(0.6, 3)
    bush = np.sqrt(scrub.clip(0)) * (10 + 1.5 * leaves)
    heights = np.maximum(rock, bush)

    warmth = random.normal(0.01, 0.04) + 0.025 * noise(size)
    stone = random.uniform(125, 235) * (1 + warmth[..., None] * np.array([-1.3, 0, 1], "f"))
    stains = 0.07 * noise(size) + 0.06 * noise(4) + 0.05 * noise(1.5)
    stone *= (1 + random.uniform(0.5, 1.6) * stains)[..., None]
    green = np.array([random.uniform(0.5, 0.85), 1, random.uniform(0.7, 1.15)], "f")
    foliage = random.uniform(55, 125) * green * (1 + 0.15 * leaves[..., None])
    colour = np.where((bush > rock)[..., None], foliage, stone)

    sun, contrast = random_sun(random), random.uniform(0.25, 0.8)
    direct = sunlight(heights, sun) * (1 - cast_shadows(heights, sun))
    hollows = (cv2.blur(heights, (9, 9)) - heights).clip(0, 3) / 5
    light = (1 - contrast) * (1 - hollows) + contrast * direct
    sky = 1 + (1 - light.clip(0, 1))[..., None] * random.rand() * np.array([0.35, 0, -0.18], "f")
    solid = (heights * random.uniform(0.6, 2)).clip(0, 1)
    shown = colour * sky * (light * solid)[..., None]
    layer = np.dstack([shown, 255 * (1 - solid) * light]).clip(0, 255)
    return cv2.GaussianBlur(layer, (3, 3), random.uniform(0.3, 0.7)).astype(np.uint8)

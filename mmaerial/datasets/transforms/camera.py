"""Photometric augmentation."""

from typing import Any

import cv2
import numpy as np
from mmcv.transforms import BaseTransform

from mmaerial.registry import TRANSFORMS

_GREY = np.array([0.114, 0.587, 0.299])
_PALETTES = [
    *(cv2.COLORMAP_INFERNO, cv2.COLORMAP_MAGMA, cv2.COLORMAP_PLASMA, cv2.COLORMAP_HOT),
    *(cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_OCEAN, cv2.COLORMAP_VIRIDIS),
]


@TRANSFORMS.register_module()
class RandomCamera(BaseTransform):
    """Imitate another camera and day: exposure, haze, colour cast, focus and grain.

    Args:
        strength: Scales the changes of tone and colour.
        blur: The chance of softening the picture.
        keep_shadows: Never push dark tones to black, which would erase a dark object but not its
            label.
    """

    def __init__(
        self, strength: float = 1.0, blur: float = 0.25, keep_shadows: bool = False
    ) -> None:
        self.strength, self.blur, self.keep_shadows = strength, blur, keep_shadows
        self._grain = np.random.RandomState(0).normal(0, 16, (512, 512, 3)).astype(np.int8)

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        def factor(spread: float, size: int | None = None) -> Any:
            return np.exp(np.random.uniform(-spread, spread, size) * self.strength)

        saturation = 0 if np.random.rand() < 0.05 else factor(0.6)
        colour = (saturation * np.eye(3) + (1 - saturation) * _GREY) * factor(0.07, 3)[:, None]
        tones = (np.linspace(0, 1, 256) ** factor(0.4) - 0.45) * factor(0.4) + 0.45 * factor(0.25)
        if self.keep_shadows and tones[0] < 0:
            tones = (tones - tones[0]) / (1 - tones[0])
        table = (tones * 255).clip(0, 255).astype(np.uint8)
        image = cv2.LUT(cv2.transform(results["img"], colour), table)

        focus = np.random.rand()
        if focus < self.blur:
            image = cv2.GaussianBlur(image, (5, 5), np.random.uniform(0.5, 1.3))
        elif focus > 0.75:  # undoes the softening by the warp that came before
            image = cv2.addWeighted(image, 1.8, cv2.GaussianBlur(image, (3, 3), 0), -0.8, 0)
        if np.random.rand() < 0.3:
            grain = np.resize(np.roll(self._grain, np.random.randint(10**5)), image.shape)
            image = cv2.addWeighted(image, 1, grain, np.random.uniform(0, 0.4), 0, dtype=cv2.CV_8U)
        results["img"] = image
        return results


@TRANSFORMS.register_module()
class RandomPalette(BaseTransform):
    """Show a white-hot thermal picture as cameras also do.

    Args:
        black_hot: The chance of inverting it.
        coloured: The chance of a colour palette. It is one of OpenCV's, which include iron, lava
            and rainbow, or a random ramp or sweep of hues, since each maker draws its own.
    """

    def __init__(self, black_hot: float = 0.25, coloured: float = 0.2) -> None:
        self.black_hot, self.coloured = black_hot, coloured

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        grey = cv2.cvtColor(results["img"], cv2.COLOR_BGR2GRAY)
        levels: np.ndarray = np.arange(256, dtype=np.uint8)
        if np.random.rand() < self.black_hot:
            levels = levels[::-1].copy()
        if np.random.rand() >= self.coloured:
            palette = np.tile(levels[:, None], 3)
        elif (kind := np.random.rand()) < 0.45:
            palette = cv2.applyColorMap(levels, np.random.choice(_PALETTES))
        elif kind < 0.85:
            palette = _hue_sweep()[levels]
        else:
            stops = np.linspace(0, 255, np.random.randint(3, 6))
            colours = 0.6 * np.random.uniform(0, 255, (3, len(stops))) + 0.4 * stops
            palette = np.column_stack([np.interp(levels, stops, channel) for channel in colours])
        results["img"] = palette.reshape(256, 3).astype(np.uint8)[grey]
        return results


def _hue_sweep() -> np.ndarray:
    """(256, 3) BGR colours part of the way round the hue circle, maybe from black or to white."""
    levels = np.linspace(0, 1, 256, dtype=np.float32)
    span = np.random.choice([-1, 1]) * np.random.uniform(180, 330)
    hue = (np.random.uniform(0, 360) + span * levels) % 360
    darkest, palest = np.random.uniform(0, 2, 2).clip(max=1)
    saturation = np.interp(levels, [0.8, 1], [1, palest])
    value = np.interp(levels, [0, 0.25], [darkest, 1])
    colours = np.dstack([hue, saturation, value]).astype(np.float32)
    return 255 * cv2.cvtColor(colours, cv2.COLOR_HSV2BGR)[0].clip(0, 1)

"""Random surfaces, and how the sun lights them."""

import cv2
import numpy as np

Random = np.random.RandomState


def smooth_noise(shape: tuple[int, ...], grain: float, random: Random) -> np.ndarray:
    """An (h, w) field of about unit deviation, whose bumps are `grain` px across."""
    height, width = shape[:2]
    coarse = random.randn(int(height / grain) + 3, int(width / grain) + 3).astype(np.float32)
    return cv2.resize(coarse, None, fx=grain, fy=grain, interpolation=cv2.INTER_CUBIC)[
        :height, :width
    ]


def random_sun(random: Random) -> np.ndarray:
    """A unit vector (x, y, up) towards a sun that stands 25 to 75 degrees high."""
    bearing, elevation = random.uniform(0, 2 * np.pi), np.radians(random.uniform(25, 75))
    return np.array([np.cos(bearing), np.sin(bearing), np.tan(elevation)]) * np.cos(elevation)


def sunlight(heights: np.ndarray, sun: np.ndarray) -> np.ndarray:
    """The direct light on each pixel of a height map, where level ground gets 1."""
    down, across = np.gradient(heights)
    facing = (sun[2] - across * sun[0] - down * sun[1]) / np.sqrt(1 + across**2 + down**2)
    return (facing / sun[2]).clip(0, 1.4).astype(np.float32)


def cast_shadows(heights: np.ndarray, sun: np.ndarray, reach: int = 24) -> np.ndarray:
    """1 where higher ground within `reach` px hides the sun, else 0. The map wraps around."""
    step = sun / np.hypot(*sun[:2])
    horizon = heights.copy()
    for distance in range(2, reach, 2):
        x, y, rise = step * distance
        np.maximum(horizon, np.roll(heights, (-round(y), -round(x)), (0, 1)) - rise, out=horizon)
    return (horizon - heights).clip(0, 1)

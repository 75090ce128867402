"""Generated scenes for the demo and the tests: cars on fields and roads."""

from pathlib import Path

import cv2
import numpy as np

from mmaerial.datasets.figures import Random, draw_stone
from mmaerial.datasets.transforms.paste import Cutout, is_free, paste
from mmaerial.io.drawing import write_image
from mmaerial.io.files import write_file
from mmaerial.structures.boxes import box_corners


def draw_ground(width: int, height: int, random: Random) -> np.ndarray:
    """Grass and soil with detail at every scale, a road, bushes and stones."""

    def noise(cell: int) -> np.ndarray:
        coarse = random.normal(size=(height // cell + 2, width // cell + 2)).astype(np.float32)
        return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)[..., None]

    soil = (0.5 + 0.4 * noise(160) + 0.15 * noise(40)).clip(0, 1)
    colour = soil * [105, 140, 160] + (1 - soil) * [70, 125, 90]
    ground = (colour + 6 * noise(12) + 5 * noise(3)).clip(0, 255).astype(np.uint8)
    ends = [(0, random.randint(height)), (width, random.randint(height))]
    cv2.line(ground, *ends, (118, 116, 114), 44, cv2.LINE_AA)
    cv2.line(ground, *ends, (200, 205, 205), 1, cv2.LINE_AA)
    for _ in range(width * height // 9000):
        centre = random.uniform(2, [width - 3, height - 3])
        if random.rand() < 0.4:
            paste(
                ground, draw_stone(random), centre, random.uniform(0, 6), random.uniform(0.3, 0.8)
            )
            continue
        for leaf in centre + random.normal(0, 4, (6, 2)):
            green = (np.array([40, 85, 45]) * random.uniform(0.6, 1.3)).tolist()
            cv2.circle(
                ground, leaf.astype(int).tolist(), random.randint(3, 7), green, -1, cv2.LINE_AA
            )
    return ground


def draw_car(random: Random) -> Cutout:
    length, width = random.randint(28, 42), random.randint(13, 17)
    layer = np.zeros((width + 4, length + 4, 4), np.uint8)
    layer[..., :3] = random.randint(20, 255, 3) if random.rand() < 0.6 else random.randint(20, 255)
    layer[2:-2, 2:-2, 3] = 255
    for start, stop in ((0.25, 0.34), (0.66, 0.78)):
        layer[4:-4, round(start * length) : round(stop * length) + 1, :3] = (60, 50, 45)
    return Cutout(layer, np.array([(length + 3) / 2, (width + 3) / 2, length, width, 0]), 0)


def write_scenes(folder: Path, count: int, seed: int, side: int = 256) -> None:
    """Write scenes with their labels in DOTA's format."""
    random = np.random.RandomState(seed)
    for index in range(count):
        image = draw_ground(side, side, random)
        boxes: np.ndarray = np.zeros((0, 5), np.float32)
        for _ in range(random.randint(2, 7) * side**2 // 256**2 + 1):
            car, centre, angle = (
                draw_car(random),
                random.uniform(16, side - 16, 2),
                random.uniform(0, 6.3),
            )
            if is_free([*centre, *car.box[2:4] + 4, angle], boxes):
                box = paste(image, car, centre, angle, 1, shadow=np.array([2.0, 2.0]))
                boxes = np.vstack([boxes, box], dtype=np.float32)
        rows = [
            " ".join(f"{v:.1f}" for v in corners.flat) + " vehicle 0\n"
            for corners in box_corners(boxes)
        ]
        write_image(folder / "images" / f"scene_{index:03d}.png", image)
        write_file(folder / "labelTxt" / f"scene_{index:03d}.txt", "".join(rows))

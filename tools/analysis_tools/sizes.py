"""Time and memory of whole commands, on pictures pieced together from OIRDS's test images."""

import argparse
import math
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle, product
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import psutil

from mmaerial.cli.scripts import run
from mmaerial.errors import InputError
from mmaerial.inference.inferencer import AerialInferencer
from mmaerial.io.configs import load_config
from mmaerial.io.drawing import write_image
from mmaerial.io.files import write_file
from mmaerial.io.images import read_image
from mmaerial.io.tables import markdown_table
from mmaerial.registry import DATASETS
from mmaerial.review.label_exports import to_dota
from mmaerial.structures.boxes import box_corners
from mmaerial.structures.records import Detection
from mmaerial.weights import DETECTOR_CONFIGS

Piece = tuple[np.ndarray, np.ndarray]  # square pixels, and the rotated boxes in them
_CONFIG = DETECTOR_CONFIGS["vehicles"]
_TRAINING_STEPS = 20
_IMAGE_SIDE, _PARKING_SIDE = 257, 56


def time_sizes(folder: Path, only: list[str]) -> list[dict[str, Any]]:
    images, parked = _pieces()
    scenes = {
        "small.png": (images, _IMAGE_SIDE, _IMAGE_SIDE),
        "photo.jpg": (images, 4000, 3000),
        "mosaic.tif": (images, 20_000, 20_000),
        "dense.jpg": (parked, 55 * _PARKING_SIDE, 55 * _PARKING_SIDE),
    }
    inferencer, rows = AerialInferencer(), []
    inferencer(images[0][0])
    for name, (pieces, width, height) in scenes.items():
        if Path(name).stem not in only:
            continue
        print(f"{name}...", flush=True)
        root = folder.absolute() / Path(name).stem
        picture = root / "images" / name
        objects = _write_scene(picture, root / "labelTxt", pieces, width, height)
        row = {"picture": name, "size": f"{width}x{height}", "objects": objects}
        row |= {command[0]: _measure(command) for command in _commands(root)}
        start = time.perf_counter()
        (image,) = inferencer(picture, progress=False).images
        row["Python, loaded"] = f"{time.perf_counter() - start:.2f} s"
        rows.append(row | {"detections": len(image.detections)})
    return rows


def _pieces() -> tuple[list[Piece], list[Piece]]:
    """Whole images, and each of their vehicles with a little ground."""
    dataset = DATASETS.build(load_config(_CONFIG).test_dataloader.dataset)
    images, parked, half = [], [], _PARKING_SIDE // 2
    for info in map(dataset.get_data_info, range(len(dataset))):
        pixels = read_image(info["img_path"])
        boxes = np.reshape([instance["bbox"] for instance in info["instances"]], (-1, 5))
        if pixels.shape[:2] == (_IMAGE_SIDE, _IMAGE_SIDE):
            images.append((pixels, boxes))
            for x, y, *shape in boxes[(abs(boxes[:, :2] - 128) < 128 - half).all(1)]:
                around = cv2.getRectSubPix(pixels, (_PARKING_SIDE, _PARKING_SIDE), (x, y))
                parked.append((around, np.array([[half - 0.5, half - 0.5, *shape]])))
    return images, parked


def _write_scene(path: Path, labels: Path, pieces: list[Piece], width: int, height: int) -> int:
    side, placed = len(pieces[0][0]), []
    canvas = np.zeros((*(math.ceil(n / side) * side for n in (height, width)), 3), np.uint8)
    corners = product(range(0, height, side), range(0, width, side))
    for (top, left), (pixels, boxes) in zip(corners, cycle(pieces)):
        canvas[top : top + side, left : left + side] = pixels
        placed.append(boxes + [left, top, 0, 0, 0])
    boxes = np.concatenate(placed)
    polygons = box_corners(boxes[(boxes[:, :2] < [width, height]).all(1)]).tolist()
    labelled = [(Detection(label="vehicle", score=1, polygon=p), False) for p in polygons]
    write_file(labels / f"{path.stem}.txt", to_dota(labelled))
    if path.suffix == ".tif":
        _write_tiled(path, canvas[:height, :width])
    else:
        write_image(path, canvas[:height, :width])
    return len(labelled)


def _write_tiled(path: Path, pixels: np.ndarray) -> None:
    import rasterio

    path.parent.mkdir(parents=True, exist_ok=True)
    place = {"crs": 32633, "transform": rasterio.Affine(0.15, 0, 500_000, 0, -0.15, 4_800_000)}
    layout = {"dtype": "uint8", "tiled": True, "compress": "jpeg", "photometric": "ycbcr"}
    with rasterio.open(path, "w", "GTiff", *pixels.shape[1::-1], 3, **place, **layout) as file:
        file.write(pixels[..., ::-1].transpose(2, 0, 1))


def _commands(root: Path) -> list[list[str]]:
    config = load_config(_CONFIG, {"load_from": "vehicles", "train_cfg.max_iters": _TRAINING_STEPS})
    for dataset in (config.train_dataloader.dataset, config.test_dataloader.dataset):
        del dataset["split"]
        dataset.update(type="mmaerial.DOTAFormatDataset", data_root=str(root), classes="vehicle")
    config.dump(file := str(root / "config.py"))
    return [
        ["train", file, "--work-dir"],
        ["test", file, "vehicles", "--work-dir"],
        ["detect", str(root / "images"), "--out"],
        ["search", str(root / "images"), "--model", "vehicles", "--out"],
    ]


def _measure(command: list[str]) -> str:
    """`command` ends in the option for its output folder."""
    with tempfile.TemporaryDirectory() as out, Path(out, "log").open("w+") as log:
        start, peak = time.perf_counter(), 0
        arguments = [sys.executable, "-m", "mmaerial", *command, str(Path(out, "run"))]
        process = psutil.Popen(arguments, stdout=log, stderr=subprocess.STDOUT)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        if process.returncode != 0:
            log.seek(0)
            raise InputError(f"mmaerial {' '.join(command)} failed: {log.read()[-500:]}")
        return f"{time.perf_counter() - start:.1f} s, {peak / 1e9:.1f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work-dir", type=Path, default=Path("work_dirs/sizes"))
    pictures = ["small", "photo", "mosaic", "dense"]
    parser.add_argument("--only", nargs="+", choices=pictures, default=pictures)
    arguments = parser.parse_args()
    print(markdown_table(time_sizes(arguments.work_dir, arguments.only)))


if __name__ == "__main__":
    run(main)

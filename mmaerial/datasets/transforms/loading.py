"""Read an image and its boxes into a sample."""

import os
from collections.abc import Iterable
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmcv.transforms import BaseTransform
from mmdet.structures.bbox import HorizontalBoxes
from mmrotate.structures.bbox import RotatedBoxes

from mmaerial.datasets.transforms.view import keep_visible
from mmaerial.io.images import is_tiff, open_image
from mmaerial.io.progress import in_parallel
from mmaerial.io.sources import ArraySource, read_whole, scaled_size
from mmaerial.ops import as_rotated, scale_boxes
from mmaerial.registry import TRANSFORMS
from mmaerial.structures.tiles import Tile


# mmdet's `DetInferencer` looks for the second name.
@TRANSFORMS.register_module(["LoadImage", "LoadImageFromFile"])
class LoadImage(BaseTransform):
    """Read with mmaerial's reader, resized by `scale` or to a `short_side`.

    Args:
        cache_mb: This much of decoded images stays in memory. Loader processes share it.
        window: For training: of a larger TIFF that is not cached, read only a square of this side
            after resizing, mostly one with an object in it.
    """

    def __init__(
        self,
        scale: float = 1.0,
        short_side: int | None = None,
        cache_mb: int = 0,
        window: int | None = None,
    ) -> None:
        self.scale, self.short_side, self.window = scale, short_side, window
        self._room = cache_mb * 2**20
        self._cache: dict[str, tuple[np.ndarray, int, int]] = {}

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        loaded = self._cache.get(results["img_path"]) or self._read(results)
        return results | _described(*loaded)

    def fill_cache(self, records: Iterable[dict[str, Any]]) -> None:
        """Decode the images of a data set's `records`, until one does not fit into the cache."""

        def cache_image(record: dict[str, Any]) -> bool:
            self.transform(record)
            return record["img_path"] in self._cache

        if self._room > 0:
            list(takewhile(bool, in_parallel(cache_image, records, os.process_cpu_count() or 1)))

    def _read(self, results: dict[str, Any]) -> tuple[np.ndarray, int, int]:
        path = results["img_path"]
        with open_image(path, 1.0 if self.short_side else self.scale) as source:
            size = np.array([source.width, source.height])
            scale = self.short_side / size.min() if self.short_side else self.scale
            fits = 3 * size.prod() * scale**2 <= self._room
            if (
                self.window
                and not fits
                and size.max() * scale > self.window
                and is_tiff(Path(path))
            ):
                tile = _random_window(size, round(self.window / scale), results["instances"])
                results["window"] = tile
                return source.read(tile, scaled_size(tile, scale)), tile.width, tile.height
            pixels = read_whole(source, scale)
        entry = pixels, source.width, source.height
        if pixels.nbytes <= self._room:
            self._room -= pixels.nbytes
            pixels.flags.writeable = False  # a transform that edits in place must not spoil it
            self._cache[path] = entry
        return entry


@TRANSFORMS.register_module()
class Rescale(BaseTransform):
    """Resize a loaded image as `LoadImage` would, and leave its boxes.

    Test pipelines need it apart, since mmdet's inference functions put in a loader of their own.
    """

    def __init__(self, scale: float = 1.0, short_side: int | None = None) -> None:
        self.scale, self.short_side = scale, short_side

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        source, (height, width) = ArraySource(results["img"]), results["ori_shape"]
        scale = (
            self.short_side / min(source.width, source.height) if self.short_side else self.scale
        )
        return results | _described(read_whole(source, scale), width, height)


def _described(pixels: np.ndarray, width: int, height: int) -> dict[str, Any]:
    return {
        "img": pixels,
        "img_shape": pixels.shape[:2],
        "ori_shape": (height, width),
        "scale_factor": (pixels.shape[1] / width, pixels.shape[0] / height),
    }


def _random_window(size: np.ndarray, side: int, instances: list[dict]) -> Tile:
    sides, centre = np.minimum(size, side), np.random.uniform(0, size)
    if instances and np.random.rand() < 0.7:
        place = instances[np.random.randint(len(instances))]["bbox"][:2]
        centre = place + np.random.uniform(-0.4, 0.4, 2) * side
    corner = np.clip(centre - sides / 2, 0, size - sides).astype(int)
    return Tile(*corner.tolist(), *sides.tolist())


@TRANSFORMS.register_module()
class LoadBoxes(BaseTransform):
    """`gt_bboxes` as `box_type` "rbox" or "hbox".

    With `resized`, for training, boxes follow `LoadImage`'s resizing. Scoring needs them as
    labelled.
    """

    def __init__(self, box_type: str = "rbox", resized: bool = True) -> None:
        self.box_type, self.resized = box_type, resized

    def transform(self, results: dict[str, Any]) -> dict[str, Any]:
        instances = results.get("instances", [])
        boxes = torch.tensor([i["bbox"] for i in instances]) if instances else torch.zeros(0, 5)
        if window := results.get("window"):
            shift = [*window[:2], 0, 0, 0] if boxes.shape[1] == 5 else [*window[:2]] * 2
            boxes = boxes - boxes.new_tensor(shift)
        if self.resized:
            boxes = scale_boxes(boxes, results["scale_factor"])
        kind = RotatedBoxes if boxes.shape[1] == 5 else HorizontalBoxes
        results.update(
            gt_bboxes=kind(boxes).convert_to(self.box_type),
            gt_bboxes_labels=np.array([i["bbox_label"] for i in instances], np.int64),
            gt_ignore_flags=np.array([i["ignore_flag"] for i in instances], bool),
        )
        if window:
            keep_visible(results, as_rotated(results["gt_bboxes"]).numpy())
        return results

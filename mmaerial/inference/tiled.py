"""Detect in one image of any size."""

import base64
from collections.abc import Sequence
from threading import Semaphore

import numpy as np

from mmaerial.errors import InputError
from mmaerial.inference.crowds import complete_crowds
from mmaerial.inference.detector import Detector
from mmaerial.inference.scales import get_person_labels
from mmaerial.io.progress import in_parallel
from mmaerial.io.sources import ImageSource, SquaredSource, scaled_size
from mmaerial.structures.boxes import box_corners
from mmaerial.structures.found import Found
from mmaerial.structures.merge import merge_tiles
from mmaerial.structures.records import Detection
from mmaerial.structures.tiles import Tile, plan_tiles

MAX_TILES = 250_000
MAX_DETECTIONS = 2_000_000


def check_count(detections: int) -> None:
    if detections > MAX_DETECTIONS:
        raise InputError(f"gives over {MAX_DETECTIONS:,} detections; raise --score or split it")


def to_detections(found: Found, classes: Sequence[str], source: ImageSource) -> list[Detection]:
    corners = box_corners(found.bboxes)
    corners = source.to_source(corners) if isinstance(source, SquaredSource) else corners
    polygons = corners.round(2).tolist()
    features = [base64.b64encode(row.tobytes()).decode() or None for row in found.features]
    return [
        Detection(label=classes[label], score=round(score, 4), polygon=polygon, features=seen)
        for label, score, polygon, seen in zip(
            found.labels.tolist(), found.scores.tolist(), polygons, features, strict=True
        )
    ]


class TiledDetector:
    def __init__(self, model: Detector, score: float) -> None:
        self.model, self.settings, self.score = model, model.settings, score
        # Pictures and their tiles both run side by side, and each call holds memory.
        self._calls = Semaphore(model.workers)

    def plan(self, source: ImageSource, scale: float) -> list[Tile]:
        """Tiles in the image's pixels, which have the network's tile size once scaled."""
        size, overlap = round(self.settings.tile / scale), round(self.settings.overlap / scale)
        if source.width * source.height > MAX_TILES * (size - overlap) ** 2:
            raise InputError(f"needs over {MAX_TILES:,} tiles at scale {scale:.3g}; split it")
        return plan_tiles(source.width, source.height, size, overlap)

    def detect_whole(self, source: ImageSource, scale: float) -> Found:
        tiles = self.plan(source, scale)
        return self.merge(self.detect_tiles(source, tiles, scale), tiles)

    def detect_tiles(self, source: ImageSource, tiles: Sequence[Tile], scale: float) -> list[Found]:
        size = self.model.batch
        batches = [tiles[at : at + size] for at in range(0, len(tiles), size)]
        workers = min(len(batches), self.model.workers)
        done = in_parallel(lambda batch: self.detect(source, batch, scale), batches, workers)
        return [found for batch in done for found in batch]

    def detect(self, source: ImageSource, tiles: Sequence[Tile], scale: float) -> list[Found]:
        """In each tile's own pixels."""
        with self._calls:
            wanted = [tile for tile in tiles if source.has_data(tile)]
            images = [source.read(tile, scaled_size(tile, scale)) for tile in wanted]
            results = self.model(images, self.score) if wanted else []
            results = list(map(self._complete_crowds, results, images, strict=True))
        found = {
            tile: result.scaled((tile.width / image.shape[1], tile.height / image.shape[0]))
            for tile, image, result in zip(wanted, images, results, strict=True)
        }
        return [found.get(tile, Found.of()) for tile in tiles]

    def _complete_crowds(self, found: Found, pixels: np.ndarray) -> Found:
        def detect_crop(crop: np.ndarray) -> Found:
            return self.model([crop], self.score)[0]

        labels, min_score = get_person_labels(self.model.classes), self.settings.score
        return complete_crowds(found, pixels, detect_crop, labels, min_score)

    def merge(self, found: list[Found], tiles: list[Tile]) -> Found:
        check_count(sum(map(len, found)))
        return merge_tiles(found, tiles)

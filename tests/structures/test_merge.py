import numpy as np
import pytest
import shapely

from mmaerial.structures.boxes import fit_box
from mmaerial.structures.found import Found
from mmaerial.structures.merge import merge_tiles
from mmaerial.structures.tiles import Tile, plan_tiles
from tests.helpers import shape, true_iou


@pytest.mark.parametrize("seed", range(5))
def test_each_object_is_found_once_wherever_the_seams_fall(seed):
    random = np.random.default_rng(seed)
    places = np.mgrid[40:860:70, 40:660:70].reshape(2, -1).T
    truths = [
        [*place + random.uniform(-12, 12, 2), 36, 16, random.uniform(0, 3)] for place in places
    ]
    tiles, results = plan_tiles(900, 700, 256, 64), []
    for left, top, width, height in tiles:
        parts = [shape(t) & shapely.box(left, top, left + width, top + height) for t in truths]
        boxes = [fit_box(shapely.get_coordinates(p) - [left, top]) for p in parts if p.area > 60]
        results.append(Found.of(boxes, random.uniform(0.3, 1, len(boxes))))
    merged = merge_tiles(results, tiles).bboxes
    assert len(merged) == len(truths)
    for truth in truths:
        nearest = np.linalg.norm(merged[:, :2] - truth[:2], axis=1).argmin()
        assert true_iou(merged[nearest], truth) > 0.85


def test_a_cut_detection_is_never_lost_or_weakened():
    tiles = [Tile(0, 0, 100, 100), Tile(60, 0, 100, 100)]
    part = Found.of([[95, 50, 10, 10, 0]], [0.9])
    assert len(merge_tiles([part, Found.of([], [])], tiles)) == 1
    merged = merge_tiles([part, Found.of([[45, 50, 30, 10, 0]], [0.1])], tiles)
    assert merged.bboxes.tolist() == [[105, 50, 30, 10, 0]]
    assert merged.scores.tolist() == pytest.approx([0.9])

import numpy as np
import pytest
import shapely

from mmaerial.errors import InputError
from mmaerial.structures.boxes import box_corners, fit_box
from mmaerial.structures.tiles import plan_tiles
from tests.helpers import random_boxes, shape, true_iou


def test_corners_and_fitting_agree_with_shapely():
    for box in random_boxes(200, 100_000).numpy():
        assert shapely.Polygon(box_corners(box)[0]).hausdorff_distance(shape(box)) < 1e-6
        fitted = fit_box(shapely.get_coordinates(shape(box)))
        assert true_iou(fitted, box) > 0.9999
        assert fitted[2] >= fitted[3] and -np.pi / 2 <= fitted[4] < np.pi / 2


def test_tiles_cover_any_image_with_the_overlap():
    random = np.random.default_rng(0)
    for _ in range(300):
        width, size = random.integers(1, 5000), random.integers(40, 1100)
        overlap = random.integers(size // 2)
        tiles = plan_tiles(width, 10, size, overlap)
        assert tiles[0].left == 0 and tiles[-1].left + tiles[-1].width == width
        assert len({t.width for t in tiles}) == 1 and tiles[0].width <= size
        assert (tiles[0].width - np.diff([t.left for t in tiles]) >= overlap).all()


def test_the_papers_blocks():
    tiles = plan_tiles(4000, 3000, 500, 0)
    assert set(tiles) == {
        (x, y, 500, 500) for x in range(0, 4000, 500) for y in range(0, 3000, 500)
    }
    with pytest.raises(InputError, match="overlap"):
        plan_tiles(4000, 3000, 500, 500)

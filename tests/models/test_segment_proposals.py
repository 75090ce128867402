import cv2
import numpy as np
import pytest
import torch
from mmdet.structures.bbox import bbox_overlaps

from mmaerial.datasets.scenes import draw_ground
from mmaerial.models.task_modules.segment_proposals import SelectiveSearchProposer, SLICProposer


@pytest.fixture(scope="module")
def scene():
    """A car in two shades, on textured ground."""
    image = draw_ground(160, 120, np.random.RandomState(0))
    cv2.rectangle(image, (40, 50), (59, 69), (30, 30, 220), -1)
    cv2.rectangle(image, (60, 50), (83, 69), (20, 20, 150), -1)
    return image


def best_iou(boxes, wanted):
    return bbox_overlaps(torch.from_numpy(boxes), torch.tensor([wanted]).float()).max()


def test_selective_search_proposes_the_parts_and_the_whole(scene):
    boxes = SelectiveSearchProposer()(scene)
    for wanted in ([40, 50, 60, 70], [60, 50, 84, 70], [40, 50, 84, 70]):
        assert best_iou(boxes, wanted) > 0.8


def test_superpixels_have_the_papers_density_and_cover_the_picture(scene):
    boxes, covered = SLICProposer()(scene), np.zeros(scene.shape[:2], bool)
    for left, top, right, bottom in boxes.astype(int):
        covered[top:bottom, left:right] = True
    assert covered.all() and len(boxes) == pytest.approx(700 * 160 * 120 / 600**2, rel=0.4)


@pytest.mark.parametrize("proposer", [SelectiveSearchProposer(), SLICProposer()])
def test_a_blank_picture_is_no_error(proposer):
    boxes = proposer(np.zeros((20, 20, 3), np.uint8))
    assert boxes.tolist() == [[0, 0, 20, 20]]

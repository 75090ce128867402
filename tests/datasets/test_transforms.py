import cv2
import numpy as np
import pytest
import torch
from mmrotate.structures.bbox import RotatedBoxes

from mmaerial.datasets.base import instance
from mmaerial.datasets.transforms.clutter import PasteClutter
from mmaerial.datasets.transforms.loading import LoadBoxes, LoadImage
from mmaerial.datasets.transforms.paste import PasteParkedRows
from mmaerial.datasets.transforms.paste_people import PastePeople
from mmaerial.datasets.transforms.view import RandomView, clip_boxes
from mmaerial.ops import as_rotated
from mmaerial.structures.boxes import box_corners, fit_box
from tests.helpers import shape, true_iou

BOX = [150, 120, 60, 24, 0.5]


def white_box(boxes=(BOX,), box_type="rbox"):
    image = np.zeros((260, 300, 3), np.uint8)
    for corners in box_corners(boxes):
        cv2.fillPoly(image, [np.round(corners * 16).astype(np.int32)], (255,) * 3, shift=4)
    return {
        "img": image,
        "gt_bboxes": RotatedBoxes(torch.tensor(boxes).reshape(-1, 5)).convert_to(box_type),
        "gt_bboxes_labels": np.zeros(len(boxes), np.int64),
        "gt_ignore_flags": np.zeros(len(boxes), bool),
    }


def painted(image):
    return fit_box(np.argwhere(image[..., 0] > 180)[:, ::-1])


def test_labels_follow_the_pixels_through_any_view():
    for _ in range(40):
        view = RandomView(220, zoom=(0.7, 1.2), focus=0)(white_box())
        assert true_iou(view["gt_bboxes"].tensor[0], painted(view["img"])) > 0.88


def test_labels_follow_resizing(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), white_box()["img"])
    sample = {
        "img_path": str(tmp_path / "a.png"),
        "instances": [{"bbox": BOX, "bbox_label": 0, "ignore_flag": 0}],
    }
    sample = LoadBoxes()(LoadImage(short_side=600)(sample))
    assert sample["img"].shape[0] == 600
    assert sample["gt_bboxes"].tensor[0, :2].tolist() == pytest.approx(
        painted(sample["img"])[:2], abs=1
    )


def test_boxes_shrink_to_their_visible_part():
    boxes, shown = clip_boxes(np.array([[-0.5, 50, 40, 10, 0], [-90, 0, 9, 9, 0]]), 100, 100)
    assert boxes[0].tolist() == pytest.approx([9.5, 50, 20, 10, 0])
    assert shown.tolist() == pytest.approx([0.5, 0])


def test_pasted_vehicles_are_labelled_where_they_land():
    transform = PasteParkedRows(prob=1)
    samples = [transform(white_box()) for _ in range(30)]
    assert max(len(sample["gt_bboxes"]) for sample in samples) > 3
    for sample in samples:
        for box in sample["gt_bboxes"].tensor:
            x, y = np.round(shape(box).centroid.coords[0]).astype(int).clip(0, [299, 259])
            assert sample["img"][y, x, 0] > 200


def test_pasted_people_change_the_pixels_in_their_boxes():
    samples = [PastePeople(most=3)(white_box((), "hbox")) for _ in range(10)]
    boxes = [
        (s["img"], b) for s in samples for b in s["gt_bboxes"].tensor.clamp(min=0).int().tolist()
    ]
    assert len(boxes) > 5
    assert all(image[y1:y2, x1:x2].any() for image, (x1, y1, x2, y2) in boxes)


@pytest.mark.parametrize("box_type", ["rbox", "hbox"])
def test_a_window_of_a_mosaic_has_the_labels_of_what_it_shows(tmp_path, box_type):
    image, corners = np.zeros((900, 1200, 3), np.uint8), np.mgrid[20:1180:90, 30:880:70]
    instances = []
    for x, y in corners.reshape(2, -1).T:
        image[y : y + 20, x : x + 40] = 255
        instances.append(instance([x + 19.5, y + 9.5, 40, 20, 0]))
    cv2.imwrite(str(tmp_path / "a.tif"), image)
    for _ in range(20):
        results = {"img_path": str(tmp_path / "a.tif"), "instances": instances}
        results = LoadBoxes(box_type)(LoadImage(scale=0.5, window=100)(results))
        shown, boxes = results["img"][..., 0] / 255, as_rotated(results["gt_bboxes"]).numpy()
        assert shown.shape == (100, 100)
        assert shown.sum() == pytest.approx(boxes[:, 2:4].prod(1).sum(), rel=0.01)
        assert all(shown[round(y), round(x)] > 0.2 for x, y in boxes[:, :2].clip(0, 99))


def test_clutter_keeps_labels_on_the_part_that_still_shows():
    clutter, shrunk = PasteClutter(hide=1, blocks=2), 0
    box = torch.tensor([[60.0, 70, 40, 16, 0]])
    for _ in range(100):
        image = np.zeros((192, 192, 3), np.uint8)
        image[62:79, 40:81, 2] = 255
        results = clutter({"img": image, "gt_bboxes": RotatedBoxes(box)})
        (label,) = results["gt_bboxes"].tensor
        assert shape(box[0]).buffer(1e-3).contains(shape(label))
        if not torch.allclose(label, box[0]):  # under a roof, which is black here
            shrunk += 1
            rows, columns = np.nonzero(results["img"][62:79, 40:81, 2] > 127)
            seen = [columns.mean() + 40, rows.mean() + 62, np.ptp(columns), np.ptp(rows)]
            assert label[:4].tolist() == pytest.approx(seen, abs=2)
    assert shrunk > 5

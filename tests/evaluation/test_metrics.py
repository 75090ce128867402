import csv
import zipfile

import numpy as np
import pytest
import shapely
import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from mmaerial.errors import InputError
from mmaerial.evaluation.oriented_metric import OrientedMetric
from mmaerial.evaluation.people_metric import PeopleMetric, count_table
from mmaerial.evaluation.vedai_metric import VEDAIMetric
from tests.helpers import random_boxes, shape, true_iou

# GT, TP, FP, then precision, recall, F1, F2, F5 and F10, from the RFCCD paper's three tables.
PAPER_ROWS = [
    (337, 322, 453, 41.55, 95.55, 57.91, 75.84, 91.00, 94.34),
    (337, 292, 88, 76.84, 86.65, 81.45, 84.49, 86.22, 86.54),
    (337, 322, 259, 55.42, 95.55, 70.15, 83.46, 92.96, 94.87),
    (337, 320, 163, 66.25, 94.96, 78.05, 87.38, 93.40, 94.55),
    (337, 319, 144, 68.90, 94.66, 79.75, 88.07, 93.32, 94.31),
    (339, 330, 176, 65.22, 97.35, 78.11, 88.61, 95.54, 96.87),
    (339, 330, 59, 84.83, 97.35, 90.66, 94.56, 96.80, 97.20),
    (339, 333, 89, 78.91, 98.23, 87.52, 93.64, 97.31, 97.99),
    (339, 332, 71, 82.38, 97.94, 89.49, 94.37, 97.23, 97.75),
]


@pytest.mark.parametrize("row", PAPER_ROWS)
def test_the_papers_rows(row):
    assert list(count_table(*row[:3]).values())[4:] == pytest.approx(row[3:], abs=0.011)


def at(x, y=0, angle=0):
    return [x, y, 40, 20, angle]


def score(metric, gt_bboxes, found, scores, ignored=(), labels=None, gt_labels=None):
    def instances(boxes, labels=None):
        boxes = torch.as_tensor(boxes, dtype=torch.float32).reshape(-1, 5)
        return {
            "bboxes": boxes,
            "labels": torch.tensor(labels or [0] * len(boxes), dtype=torch.long),
        }

    metric.dataset_meta = {"classes": ("a", "b")}
    predicted = instances(found, labels) | {"scores": torch.as_tensor(scores)}
    sample = {
        "gt_instances": instances(gt_bboxes, gt_labels),
        "ignored_instances": instances(ignored),
    }
    metric.process({}, [sample | {"pred_instances": predicted, "img_path": "set/P1.png"}])
    return metric.compute_metrics(metric.results)


def test_a_worked_example(tmp_path):
    # A hit, its repeat, a loose hit (IoU 0.6), a hit of the wrong class, and a miss.
    result = score(
        OrientedMetric(out_dir=str(tmp_path)),
        [at(0), at(100), at(200), at(300)],
        [at(0), at(1), at(110), at(200)],
        [0.9, 0.8, 0.7, 0.6],
        labels=[0, 0, 0, 1],
    )
    expected = {"AP50": 25 + 25 * 2 / 3, "AP75": 25, "recall": 50, "F1": 400 / 7, "threshold": 0.7}
    assert {key: result[key] for key in expected} == pytest.approx(expected)
    assert {"precision_recall.png", "recall_iou.png"} <= {path.name for path in tmp_path.iterdir()}


def read_csv(path):
    return list(csv.DictReader(path.read_text().splitlines()))


# Of three "a": one found, one taken for "b", one found too weakly to count. The "b" are found.
TWO_CLASSES = {
    "gt_bboxes": [at(0), at(100), at(200), at(300), at(400)],
    "gt_labels": [0, 0, 0, 1, 1],
    "found": [at(0), at(100), at(900), at(300), at(400), *[at(800)] * 5, at(200)],
    "labels": [0, 1, 0, 1, 1, *[0] * 5, 0],
    "scores": [0.9, 0.8, 0.75, 0.7, 0.5, *[0.2] * 5, 0.1],
}


def test_the_tables_count_at_one_threshold(tmp_path):
    result = score(OrientedMetric(out_dir=str(tmp_path)), **TWO_CLASSES)
    expected = {"threshold": 0.5, "precision": 60, "recall": 60, "F1": 60, "max_recall": 80}
    assert {key: result[key] for key in expected} == pytest.approx(expected)
    assert [list(row.values()) for row in read_csv(tmp_path / "confusion_matrix.csv")] == [
        ["a", "1", "1", "1"],
        ["b", "0", "2", "0"],
        ["background", "1", "0", "0"],
    ]
    rows = read_csv(tmp_path / "classes.csv")
    table = [[float(row[key]) for key in ("objects", "precision", "recall")] for row in rows]
    np.testing.assert_allclose(table, [[3, 50, 100 / 3], [2, 200 / 3, 100], [5, 60, 60]])
    assert (tmp_path / "confusion_matrix.png").exists()


def test_merged_classes_forgive_a_wrong_class():
    result = score(OrientedMetric(merge_classes=True), **TWO_CLASSES)
    assert result["max_recall"] == 100 and "AP50_a" not in result


@pytest.mark.parametrize(
    ("min_iou", "expected"), [(0.25, [100, 100, 100]), ({"b": 0.25}, [50, 0, 100])]
)
def test_the_main_iou_can_differ_by_class(min_iou, expected):
    found = [at(20), at(120)]  # IoU 1/3
    result = score(
        OrientedMetric(min_iou=min_iou), [at(0), at(100)], found, [0.9, 0.8], (), [0, 1], [0, 1]
    )
    assert next(iter(result.items())) == ("AP50", 0)
    assert [result[key] for key in ("AP", "AP_a", "AP_b")] == expected
    assert result["recall"] == expected[0]


def test_an_iou_for_an_unknown_class_is_an_error():
    with pytest.raises(InputError, match="'c' is not among"):
        score(OrientedMetric(min_iou={"c": 0.25}), [at(0)], [], [])


def test_an_unlabelled_set_gives_a_dota_submission(tmp_path):
    box = at(50, 30, 0.7)
    result = score(OrientedMetric(out_dir=str(tmp_path)), [], [box], [0.8125], labels=[1])
    with zipfile.ZipFile(tmp_path / "submission.zip") as zipped:
        assert zipped.read("Task1_a.txt") == b""
        name, confidence, *corners = zipped.read("Task1_b.txt").decode().split()
    assert result == {"detections": 1} and (name, float(confidence)) == ("P1", 0.8125)
    written = shapely.Polygon(np.array(corners, float).reshape(4, 2))
    assert written.hausdorff_distance(shape(box)) < 0.01


def test_ap_equals_a_literal_count():
    gt_bboxes = random_boxes(40, 300, sides=(15, 40))
    found, scores = (
        gt_bboxes.repeat(2, 1) + torch.randn(80, 5) * torch.tensor([3, 3, 2, 2, 0.2]),
        torch.rand(80),
    )
    taken, precisions = set(), []
    for rank, index in enumerate(scores.argsort(descending=True), 1):
        iou, gt_index = max((true_iou(found[index], box), n) for n, box in enumerate(gt_bboxes))
        if iou >= 0.5 and gt_index not in taken:
            taken.add(gt_index)
            precisions.append(len(taken) / rank)
    expected = 100 * sum(max(precisions[n:]) for n in range(len(precisions))) / 40
    assert score(OrientedMetric(), gt_bboxes, found, scores)["AP50"] == pytest.approx(expected)


def test_nothing_found_scores_zero():
    assert set(score(OrientedMetric(), [at(0)], [], []).values()) == {0}


def test_vedais_protocol_takes_centres_and_forgives_repeats():
    found = [[18, 0, 4, 4, 1], at(1), at(118, 9)]  # the last is in the box but not the ellipse
    result = score(VEDAIMetric(), [at(0), at(100)], found, [0.9, 0.8, 0.7])
    assert (result["AP"], result["recall@0.1"]) == pytest.approx((600 / 11, 50))


def test_people_in_ignored_regions_do_not_count():
    found = [at(10), at(500), at(900), at(100)]
    result = score(
        PeopleMetric(), [at(0), at(100)], found, [0.9, 0.9, 0.9, 0.2], [[500, 0, 200, 200, 0]]
    )
    assert [result[key] for key in ("GT", "TP", "FP", "FN", "FP_per_photo")] == [2, 1, 1, 1, 1]


def test_coco_aps_agree_with_pycocotools():
    gt_bboxes = random_boxes(60, 3000, sides=(10, 130)) * torch.tensor([1, 1, 1, 1, 0])
    detections = gt_bboxes[:50] + torch.randn(50, 5) * torch.tensor([3, 3, 2, 2, 0])
    detections = torch.cat([detections, gt_bboxes[:20] + torch.tensor([5000, 0, 0, 0, 0])])
    scores = torch.rand(70)
    metrics = score(OrientedMetric(), gt_bboxes, detections, scores)

    def to_annotations(boxes):
        return [
            {"id": n, "image_id": 1, "category_id": 1, "iscrowd": 0, "area": w * h}
            | {"bbox": [x - w / 2, y - h / 2, w, h]}
            for n, (x, y, w, h, _) in enumerate(boxes.tolist(), 1)
        ]

    truth = COCO()
    truth.dataset = {"info": {}, "images": [{"id": 1}], "categories": [{"id": 1}]}
    truth.dataset["annotations"] = to_annotations(gt_bboxes)
    truth.createIndex()
    rows = zip(to_annotations(detections), scores.tolist(), strict=True)
    evaluation = COCOeval(truth, truth.loadRes([row | {"score": s} for row, s in rows]), "bbox")
    evaluation.params.recThrs = np.linspace(0, 1, 10001)  # so that its mean is the area
    evaluation.evaluate()
    evaluation.accumulate()
    expected = 100 * evaluation.eval["precision"][..., -1].mean((0, 1, 2))
    names = ["AP50:95", "AP50:95_small", "AP50:95_medium", "AP50:95_large"]
    assert [metrics[name] for name in names] == pytest.approx(expected, abs=0.05)


def test_the_angle_error_is_between_the_long_sides():
    truths = [at(0, angle=1.55), at(100)]
    detections = [at(0, angle=-1.55), [100, 0, 20, 40, np.pi / 2 + 0.1]]
    metrics = score(OrientedMetric(), truths, detections, [0.9, 0.8])
    assert metrics["angle_error"] == pytest.approx(np.degrees(np.pi - 3.1 + 0.1) / 2, abs=1e-3)


def test_vedais_protocol_gives_each_class():
    labels = {"labels": [0, 0], "gt_labels": [0, 1]}
    metrics = score(VEDAIMetric(), [at(0), at(100)], [at(0), at(100)], [0.9, 0.8], **labels)
    assert (metrics["AP_a"], metrics["AP_b"], metrics["AP"]) == (100, 0, 50)

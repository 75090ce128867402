import numpy as np
import pytest
import torch

from mmaerial.ops import overlapping_pairs, paired_iou, rotated_nms
from mmaerial.ops.iou import batched_iou
from mmaerial.ops.neighbours import touching_circles
from tests.helpers import random_boxes, true_iou

MMCV_FAULTS = [
    (
        [19.35333, 14.169693, 30.942734, 20.543247, 0.08402803],
        [19.35333, 14.169693, 20.543247, 30.942734, 1.6548244],
        1,
    ),
    (
        [766.9255981, 902.3698120, 20.2212448, 13.0600929, 2.1020167],
        [766.9255371, 902.3698120, 20.2213249, 13.0600128, 2.1020181],
        1,
    ),
    (
        [166.0220642, 46.0478668, 54.7470779, 11.3018684, 0.0132997036],
        [169.0218048, 46.0877647, 54.7470779, 11.3018684, 0.0132997036],
        0.896,
    ),
]


@pytest.mark.parametrize(("a", "b", "expected"), MMCV_FAULTS)
def test_pairs_that_mmcv_gets_wrong(a, b, expected, device):
    boxes = torch.tensor([a, b], device=device)
    assert paired_iou(boxes[:1], boxes[1:]).item() == pytest.approx(expected, abs=1e-3)
    assert rotated_nms(boxes, boxes.new_tensor([0.5, 0.9]), 0.7).tolist() == [1]


def awkward_pairs(kind):
    a, b = random_boxes(400, 30), random_boxes(400, 30, seed=1)
    if kind == "rewritten":
        b = a[:, [0, 1, 3, 2, 4]] + torch.tensor([0, 0, 0, 0, np.pi / 2])
    elif kind == "slid":
        b = a.clone()
        b[:, :2] += torch.stack([a[:, 4].cos(), a[:, 4].sin()], 1) * torch.rand(400, 1) * 20
    elif kind == "nudged":
        b = a + torch.randn(400, 5) * 10 ** torch.empty(400, 1).uniform_(-7, -1)
    elif kind == "lattice":
        a, b = (torch.cat([(x[:, :4] / 4).ceil(), x[:, 4:].round() * np.pi / 4], 1) for x in (a, b))
    elif kind == "far":
        a[:, :2] += 1e5
        b[:, :2] += 1e5
    elif kind == "thin":
        a[:, 3] = 1e-4
        b[:200] = a[:200] * torch.tensor([1, 1, 0.5, 1, 1])
    return a, b


@pytest.mark.parametrize(
    "kind", ["random", "rewritten", "slid", "nudged", "lattice", "far", "thin"]
)
def test_iou_agrees_with_shapely(kind, device):
    a, b = awkward_pairs(kind)
    expected = [true_iou(*pair) for pair in zip(a, b, strict=True)]
    np.testing.assert_allclose(paired_iou(a.to(device), b.to(device)).cpu(), expected, atol=1e-4)


def test_boxes_without_area_overlap_nothing():
    a = torch.tensor([[5.0, 5, 0, 0, 0], [5, 5, 0, 9, 1]])
    assert paired_iou(a, a).tolist() == [0, 0]


@pytest.mark.parametrize("floor", [1e-6, 0.3])
def test_pruning_loses_no_pair(floor, device):
    a, b = random_boxes(70, 150), random_boxes(60, 150, seed=1)
    expected = {(i, j) for i in range(70) for j in range(60) if true_iou(a[i], b[j]) > floor}
    i, j, _ = overlapping_pairs(a.to(device), b.to(device), floor)
    assert expected and set(zip(i.tolist(), j.tolist(), strict=True)) == expected


def test_the_strip_search_equals_all_against_all(device):
    a, b = (
        random_boxes(900, 800, seed).to(device) - 300 * torch.eye(5, device=device)[0]
        for seed in (0, 1)
    )
    batches = list(touching_circles(a[:, :2], a[:, 2], b[:, :2], b[:, 2], at_once=5000))
    found = sorted(pair for i, j in batches for pair in zip(i.tolist(), j.tolist(), strict=True))
    dense = (a[:, None, :2] - b[:, :2]).square().sum(-1) <= (a[:, 2:3] + b[:, 2]) ** 2
    assert len(batches) > 1 and found == list(map(tuple, dense.nonzero().tolist()))


@pytest.mark.parametrize(("field", "threshold"), [(300, 0.1), (25, 0.3), (12, 0.6)])
def test_nms_equals_the_greedy_loop(field, threshold, device):
    boxes, scores = random_boxes(180, field, sides=(15, 40)), torch.rand(180)
    kept = []
    for index in scores.argsort(descending=True).tolist():
        if all(true_iou(boxes[index], boxes[other]) <= threshold for other in kept):
            kept.append(index)
    assert rotated_nms(boxes.to(device), scores.to(device), threshold).tolist() == kept


def test_nms_keeps_each_class_and_takes_nothing():
    boxes = torch.tensor([[9.0, 9, 8, 4, 0]] * 3)
    assert rotated_nms(
        boxes, torch.tensor([0.9, 0.8, 0.7]), 0.5, torch.tensor([0, 1, 0])
    ).tolist() == [0, 1]
    assert rotated_nms(boxes[:0], torch.zeros(0), 0.5).tolist() == []


@pytest.mark.parametrize("kind", ["random", "rewritten", "slid", "nudged", "lattice"])
@pytest.mark.parametrize("is_shared", [False, True])
def test_batched_iou_is_close_everywhere_and_exact_at_the_top(kind, is_shared, device):
    a, b = (boxes[:120].view(2, 60, 5) for boxes in awkward_pairs(kind))
    b = b[:1] if is_shared else b
    pairs = (boxes.expand(2, 60, 60, 5).reshape(-1, 5) for boxes in (a[:, :, None], b[:, None]))
    expected = paired_iou(*pairs).view(2, 60, 60)
    iou = batched_iou(a.to(device), b.to(device), num_exact=4).cpu()
    torch.testing.assert_close(iou, expected, atol=4e-3, rtol=0)
    torch.testing.assert_close(iou.amax(2), expected.amax(2), atol=1e-4, rtol=0)


def test_nms_is_greedy_on_collinear_boxes_of_two_classes(device):
    boxes, labels = random_boxes(150, 120, seed=3), torch.arange(150) % 2
    heading = torch.stack([boxes[:74, 4].cos(), boxes[:74, 4].sin()], 1)
    boxes[76:] = boxes[:74]
    boxes[76:, :2] += heading * boxes[:74, 2:3] * torch.rand(74, 1) * 0.6
    expected = []
    for index, box in enumerate(boxes):
        better = [boxes[kept] for kept in expected if labels[kept] == labels[index]]
        expected += [index] * all(true_iou(box, other) <= 0.4 for other in better)
    boxes, scores, labels = (t.to(device) for t in (boxes, -torch.arange(150.0), labels))
    assert rotated_nms(boxes, scores, 0.4, labels).tolist() == expected


def test_nms_follows_a_long_chain_of_suppressions(device):
    boxes = torch.tensor([[6.0 * index, 0, 10, 4, 0] for index in range(41)], device=device)
    assert rotated_nms(boxes, -boxes[:, 0], 0.2).tolist() == list(range(0, 41, 2))

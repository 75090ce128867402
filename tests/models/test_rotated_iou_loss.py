import pytest
import torch

from mmaerial.models.losses.rotated_iou_loss import ClosedFormRotatedIoULoss
from tests.helpers import random_boxes, true_iou


def test_values_and_gradients_follow_shapely():
    target = random_boxes(12, 10, sides=(15, 40))
    pred = random_boxes(12, 10, seed=1, sides=(15, 40)).requires_grad_()
    losses = ClosedFormRotatedIoULoss(mode="linear", reduction="none")(pred, target)
    losses.sum().backward()
    for box, label, loss, gradient in zip(pred.detach(), target, losses, pred.grad, strict=True):
        assert loss.item() == pytest.approx(1 - true_iou(box, label), abs=1e-5)
        steps = 1e-4 * torch.eye(5).double()
        expected = [(true_iou(box - s, label) - true_iou(box + s, label)) / 2e-4 for s in steps]
        assert gradient.tolist() == pytest.approx(expected, abs=1e-3)


def test_parallel_edges_give_finite_gradients():
    pred = torch.tensor([[5.0, 5, 8, 4, 0], [50, 5, 8, 4, 0]], requires_grad=True)
    ClosedFormRotatedIoULoss()(pred, torch.tensor([[6.0, 5, 8, 4, 0]] * 2)).backward()
    assert pred.grad.isfinite().all() and pred.grad[0, 0] < 0

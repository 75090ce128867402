import math

import cv2
import numpy as np
import pytest
import torch
from mmengine.structures import InstanceData

from mmaerial.engine.jobs import evaluate
from mmaerial.engine.tta import fuse_views, predict_with_tta
from mmaerial.io.configs import load_config
from tests.helpers import sample_with, shape, true_iou


@pytest.mark.parametrize("is_horizontal", [False, True])
def test_all_views_map_back_onto_the_object(is_horizontal, device):
    box = [70, 30, 40, 16, 0 if is_horizontal else 0.5]
    image = np.zeros((96, 128), np.uint8)
    cv2.fillConvexPoly(image, np.int32(shape(box).exterior.coords[:4]), 255)
    views = set()

    def detect_rectangle(inputs, samples):
        pixels = inputs[0, 0].cpu().numpy()
        views.add(pixels.tobytes())
        points = cv2.findNonZero(pixels).reshape(-1, 2)
        centre, size, degrees = cv2.minAreaRect(points)
        row = [*points.min(0), *points.max(0)]
        row = row if is_horizontal else [*centre, *size, math.radians(degrees)]
        samples[0].pred_instances = InstanceData(
            bboxes=torch.tensor([row]).float(), scores=torch.tensor([0.8]), labels=torch.tensor([0])
        ).to(device)
        return samples

    inputs = torch.from_numpy(image).to(device)[None, None]
    (expected,) = detect_rectangle(inputs, [sample_with([])])
    (sample,) = predict_with_tta(detect_rectangle, inputs, [sample_with([])])
    assert len(views) == 8 and sample.pred_instances.scores.tolist() == pytest.approx([0.8])
    fused, single = (s.pred_instances.bboxes[0].cpu() for s in (sample, expected))
    assert torch.equal(fused.round(), single) if is_horizontal else true_iou(fused, single) > 0.999


def test_fusion_averages_boxes_and_counts_missing_views_as_zero():
    def make_view(boxes, scores, labels):
        return InstanceData(
            bboxes=torch.tensor(boxes), scores=torch.tensor(scores), labels=torch.tensor(labels)
        )

    first = make_view([[50.0, 50, 30, 10, 0], [50, 50, 30, 10, 0]], [0.9, 0.4], [0, 1])
    second = make_view([[54.0, 50, 10, 34, math.pi / 2]], [0.3], [0])
    fused = fuse_views([first, second])
    assert fused.scores.tolist() == pytest.approx([0.6, 0.2]) and fused.labels.tolist() == [0, 1]
    assert fused.bboxes[0].tolist() == pytest.approx([51, 50, 31, 10, 0], abs=1e-4)


def test_a_trained_model_is_scored_with_tta(trained, tmp_path):
    config = load_config(
        trained[0], {"work_dir": str(tmp_path), "test_dataloader.dataset.indices": 2}
    )
    plain, augmented = (evaluate(config, trained[1], tta=tta) for tta in (False, True))
    assert augmented["oriented/AP50"] > 80
    assert augmented["oriented/threshold"] != plain["oriented/threshold"]

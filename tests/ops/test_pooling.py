import math
from itertools import product

import numpy as np
import pytest
import torch

from mmaerial.ops import cut_patches, moroi_pool, rotated_crops, rotated_roi_align
from tests.helpers import random_boxes


def literal_moroi(features, roi, rows, columns, stride):
    image, *box, angle = roi.tolist()
    x, y, w, h = (value / stride for value in box)
    across, down = math.ceil(w / columns), math.ceil(h / rows)
    cells = []
    for i, j in product(range(rows), range(columns)):
        probes = []
        for m, n in product(range(down), range(across)):
            u = -w / 2 + (j + (n + 0.5) / across) * w / columns
            v = -h / 2 + (i + (m + 0.5) / down) * h / rows
            px = math.floor(x + u * math.cos(angle) - v * math.sin(angle))
            py = math.floor(y + u * math.sin(angle) + v * math.cos(angle))
            inside = 0 <= px < features.shape[3] and 0 <= py < features.shape[2]
            probes.append(features[int(image), :, py, px] if inside else torch.zeros(3))
        cells.append(torch.stack(probes).max(0).values)
    return torch.stack(cells, 1).view(-1, rows, columns)


@pytest.mark.parametrize("stride", [4, 8])  # The smaller map gets padded probes on a GPU.
def test_moroi_equals_the_literal_loop_forward_and_backward(stride, device):
    features = torch.randn(2, 3, 80 // stride, 96 // stride, requires_grad=True)
    rois = torch.column_stack([torch.arange(14) % 2, random_boxes(14, 90, sides=(3, 70))])
    weights = torch.randn(14, 3, 3, 4)
    expected = torch.stack([literal_moroi(features, roi, 3, 4, stride) for roi in rois])
    pooled = moroi_pool(features.to(device), rois.to(device), (3, 4), stride).cpu()
    torch.testing.assert_close(pooled, expected)
    gradients = [
        torch.autograd.grad((out * weights).sum(), features)[0] for out in (pooled, expected)
    ]
    torch.testing.assert_close(*gradients)


def test_upright_moroi_is_plain_max_pooling():
    features = torch.randn(1, 2, 12, 12)
    pooled = moroi_pool(features, torch.tensor([[0.0, 6, 6, 12, 12, 0]]), (3, 3), 1)
    torch.testing.assert_close(pooled, torch.max_pool2d(features, 4))


@pytest.mark.parametrize(
    "pool", [moroi_pool, rotated_roi_align, lambda f, r, s, _: rotated_crops(f, r, s)]
)
def test_all_extractors_turn_clockwise_on_screen(pool, device):
    ramp = (
        torch.arange(64.0, device=device).view(1, 1, 64, 1).expand(1, 1, 64, 64)
    )  # rises downwards
    row = pool(ramp, ramp.new_tensor([[0, 32, 32, 40, 2, np.pi / 2]]), (1, 4), 1).flatten()
    np.testing.assert_allclose(row.diff().cpu(), 10, atol=0.01)
    assert pool(ramp, ramp.new_zeros(0, 6), (1, 4), 1).shape == (0, 1, 1, 4)


def test_each_crop_comes_from_its_own_image(device):
    images = torch.tensor([10.0, 200, 30], device=device).view(3, 1, 1, 1).repeat(1, 2, 9, 9)
    crops = rotated_crops(
        images, images.new_tensor([[n, 4, 4, 5, 3, 1] for n in (2, 0, 1)]), (2, 3)
    )
    assert crops.shape == (3, 2, 2, 3)
    np.testing.assert_allclose(
        crops.flatten(1).cpu(), [[30] * 12, [10] * 12, [200] * 12], atol=1e-3
    )


def test_patches_are_centred_and_padded():
    image = torch.arange(60, dtype=torch.uint8).view(3, 4, 5)
    patches = cut_patches(image, torch.tensor([[2.0, 1.2], [0, 3]]), 3, 99)
    assert torch.equal(patches[0], image[:, :3, 1:4])
    assert patches[1, 0].tolist() == [[99, 10, 11], [99, 15, 16], [99, 99, 99]]

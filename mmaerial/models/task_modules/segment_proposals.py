"""Region proposals from segmentation, for the baselines that have no proposal network."""

from typing import Any

import cv2
import numpy as np
import torch
from mmengine.structures import InstanceData
from scipy.ndimage import find_objects
from skimage import graph, segmentation

from mmaerial.models.task_modules.upright import HorizontalBoxPreprocessor
from mmaerial.registry import MODELS, TASK_UTILS

_COLOUR_BINS, _DIRECTIONS, _STRENGTHS = 25, 8, 4


def _bounds(segments: np.ndarray) -> np.ndarray:
    """(n, 4) boxes x1, y1, x2, y2 around segments that are numbered from 0."""
    slices = find_objects(segments + 1)
    return np.array([(x.start, y.start, x.stop, y.stop) for y, x in slices], np.float32)


@TASK_UTILS.register_module()
class SLICProposer:
    """The bounds of superpixels. The paper has about 700 in a picture of 600 px square."""

    def __init__(self, area: float = 600**2 / 700) -> None:
        self.area = area

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """(h, w, 3) BGR pixels to (n, 4) boxes."""
        count = max(1, round(image[..., 0].size / self.area))
        return _bounds(segmentation.slic(image[..., ::-1], count, start_label=0))


@TASK_UTILS.register_module()
class SelectiveSearchProposer:
    """Selective search with a single strategy: HSV, and colour, texture, size and fill together.

    Args:
        scale, min_size: Of the first segments, as in scikit-image's `felzenszwalb`.
        longest: Boxes with a longer side are left out.
    """

    def __init__(self, scale: float = 100, min_size: int = 20, longest: float = 160) -> None:
        self.scale, self.min_size, self.longest = scale, min_size, longest

    def __call__(self, image: np.ndarray) -> np.ndarray:
        """(h, w, 3) BGR pixels to (n, 4) boxes: of the first segments, and of each merger."""
        segments = segmentation.felzenszwalb(image, self.scale, 0.8, self.min_size)
        boxes, regions = list(_bounds(segments)), graph.RAG(segments)
        sizes, counts = np.bincount(segments.ravel()), _histograms(image, segments)
        for label, box in enumerate(boxes):
            regions.add_node(
                label, labels=[label], box=box, size=sizes[label], counts=counts[label]
            )

        def unlikeness(regions: graph.RAG, _: int, first: int, second: int) -> dict[str, float]:
            a, b = regions.nodes[first], regions.nodes[second]
            shared = np.minimum(a["counts"] / a["size"], b["counts"] / b["size"]).sum() / 3
            left, top, right, bottom = _around(a["box"], b["box"])
            # The terms for size and fill add up to one for the area of the joint box.
            return {"weight": (right - left) * (bottom - top) / segments.size - shared}

        def merge(regions: graph.RAG, source: int, target: int) -> None:
            a, b = regions.nodes[source], regions.nodes[target]
            b.update(
                box=_around(a["box"], b["box"]),
                size=a["size"] + b["size"],
                counts=a["counts"] + b["counts"],
            )
            boxes.append(b["box"])

        for first, second, edge in regions.edges(data=True):
            edge.update(unlikeness(regions, first, first, second))
        graph.merge_hierarchical(segments, regions, np.inf, False, True, merge, unlikeness)
        found = np.unique(boxes, axis=0)
        return found[(found[:, 2:] - found[:, :2]).max(1) <= self.longest]


def _around(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    low, high = np.minimum(a, b), np.maximum(a, b)
    return np.concatenate([low[:2], high[2:]])


def _histograms(image: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """(segments, bins) counts of each channel's values, and of its gradients."""
    hsv = cv2.cvtColor(image, cv2.COLOR_BGR2HSV_FULL).astype(np.float32)
    down, across = np.gradient(cv2.GaussianBlur(hsv, (0, 0), 1), axis=(0, 1))
    direction = np.round(np.arctan2(down, across) * _DIRECTIONS / (2 * np.pi)) % _DIRECTIONS
    strength = np.minimum(np.floor(np.log2(1 + np.hypot(down, across))), _STRENGTHS - 1)
    each = _COLOUR_BINS + _DIRECTIONS * _STRENGTHS
    bins = np.stack([hsv * _COLOUR_BINS // 256, _COLOUR_BINS + direction * _STRENGTHS + strength])
    cells = (segments[..., None] * 3 + np.arange(3)) * each + bins.astype(int)
    return np.bincount(cells.ravel(), minlength=(segments.max() + 1) * 3 * each).reshape(
        -1, 3 * each
    )


@MODELS.register_module()
class ProposalPreprocessor(HorizontalBoxPreprocessor):
    """Also gives each sample the `proposals` that mmdet's `FastRCNN` expects from a file."""

    def __init__(self, proposer: dict) -> None:
        super().__init__()
        self.proposer = TASK_UTILS.build(proposer)

    def forward(self, data: dict[str, Any], training: bool = False) -> dict[str, Any]:
        """`inputs` is a list of (3, h, w) images in 8-bit BGR."""
        for image, sample in zip(data["inputs"], data["data_samples"], strict=True):
            boxes = torch.from_numpy(
                self.proposer(image.permute(1, 2, 0).cpu().contiguous().numpy())
            )
            sample.proposals = InstanceData(bboxes=boxes, scores=boxes.new_ones(len(boxes)))
        return super().forward(data, training)

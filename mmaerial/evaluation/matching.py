"""Decide which detections are hits."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from mmrotate.structures.bbox import rbox2hbox

from mmaerial.ops import as_rotated, overlapping_pairs

HIT, FALSE_ALARM, IGNORED = 1, 0, -1


@dataclass
class Scene:
    """One image's detections, best first, and its ground truth. Boxes are (cx, cy, w, h, angle).

    Attributes:
        bboxes, scores, labels: (n, 5), (n,) and (n,).
        gt_bboxes, gt_labels: (k, 5) and (k,).
        ignored_bboxes: (m, 5) regions in which a detection of any class is no false alarm.
        name: The image file's stem.
    """

    bboxes: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    gt_bboxes: np.ndarray
    gt_labels: np.ndarray
    ignored_bboxes: np.ndarray
    name: str = ""

    @classmethod
    def from_sample(
        cls, sample: dict[str, Any], horizontal: bool = False, merge_classes: bool = False
    ) -> Scene:
        """
        Args:
            sample: A `DetDataSample` as a dict.
            horizontal: Replace each box by its upright bounds.
            merge_classes: Make every label 0.
        """

        def bboxes(instances: dict[str, Any] | None) -> np.ndarray:
            if not instances:
                return np.zeros((0, 5), np.float32)
            rotated = as_rotated(instances["bboxes"]).float()
            return (as_rotated(rbox2hbox(rotated)) if horizontal else rotated).cpu().numpy()

        def labels(instances: dict[str, Any] | None) -> np.ndarray:
            values = instances["labels"].cpu().numpy() if instances else np.zeros(0, np.int64)
            return np.zeros_like(values) if merge_classes else values

        pred, gt = sample["pred_instances"], sample.get("gt_instances")
        scores = pred["scores"].float().cpu().numpy()
        order = np.argsort(-scores, kind="stable")
        return cls(
            bboxes(pred)[order],
            scores[order],
            labels(pred)[order],
            bboxes(gt),
            labels(gt),
            bboxes(sample.get("ignored_instances")),
            Path(sample.get("img_path") or "").stem,
        )

    def select_objects(self, mask: np.ndarray) -> Scene:
        """A copy with only the labelled objects of a (k,) `mask`."""
        return replace(self, gt_bboxes=self.gt_bboxes[mask], gt_labels=self.gt_labels[mask])

    @cached_property
    def _gt_pairs(self) -> list[np.ndarray]:
        return _pairs(self.bboxes, self.gt_bboxes)

    @cached_property
    def _ignored_pairs(self) -> list[np.ndarray]:
        return _pairs(self.bboxes, self.ignored_bboxes, over_smaller=True)

    def match(
        self, min_iou: float | np.ndarray, other_class: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Judge the detections by PASCAL VOC's rule.

        A detection claims the object of its class that it overlaps most; the best claim on each is
        a hit. Any other detection that lies at least half in an ignored region does not count.

        Args:
            min_iou: The overlap that a claim needs: one value, or one for each class.
            other_class: Let detections claim the objects of other classes instead.

        Returns:
            (n,) verdicts, each HIT, FALSE_ALARM or IGNORED, and (n,) indices into `gt_bboxes` of
            the objects hit, or -1.
        """
        i, j, iou = self._gt_pairs
        required = min_iou[self.gt_labels[j]] if isinstance(min_iou, np.ndarray) else min_iou
        allowed = other_class ^ (self.labels[i] == self.gt_labels[j])
        allowed &= iou >= np.asarray(required, iou.dtype)
        claims = np.flatnonzero(allowed)
        claims = claims[np.argsort(-iou[claims], kind="stable")]
        claimants, first = np.unique(i[claims], return_index=True)
        return self._verdicts(claimants, j[claims][first], repeats=FALSE_ALARM)

    def match_centres(self) -> tuple[np.ndarray, np.ndarray]:
        """As `match`, by VEDAI's rule: a centre in the object's ellipse hits; repeats are free."""
        i, j, _ = self._gt_pairs
        dx, dy = (self.bboxes[i, :2] - self.gt_bboxes[j, :2]).T
        w, h, angle = self.gt_bboxes[j, 2:].T
        along, across = (
            dx * np.cos(angle) + dy * np.sin(angle),
            dy * np.cos(angle) - dx * np.sin(angle),
        )
        radius = np.hypot(2 * along / w, 2 * across / h)
        inside = np.flatnonzero((radius <= 1) & (self.labels[i] == self.gt_labels[j]))
        inside = inside[np.argsort(radius[inside], kind="stable")]
        claimants, first = np.unique(i[inside], return_index=True)
        return self._verdicts(claimants, j[inside][first], repeats=IGNORED)

    def _verdicts(
        self, claimants: np.ndarray, claimed: np.ndarray, repeats: int
    ) -> tuple[np.ndarray, np.ndarray]:
        verdicts, gt_inds = np.full(len(self.bboxes), FALSE_ALARM), np.full(len(self.bboxes), -1)
        verdicts[claimants] = repeats
        i, j, covered = self._ignored_pairs
        area, region = self.bboxes[i, 2:4].prod(1), self.ignored_bboxes[j, 2:4].prod(1)
        verdicts[i[covered * np.minimum(area, region) >= area / 2]] = IGNORED
        objects, first = np.unique(claimed, return_index=True)
        verdicts[claimants[first]], gt_inds[claimants[first]] = HIT, objects
        return verdicts, gt_inds


def _pairs(a: np.ndarray, b: np.ndarray, over_smaller: bool = False) -> list[np.ndarray]:
    pairs = overlapping_pairs(torch.from_numpy(a), torch.from_numpy(b), 0, over_smaller)
    return [part.numpy() for part in pairs]

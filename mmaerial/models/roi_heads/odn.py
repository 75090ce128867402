"""The object detection network, which scores and refines proposals."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from mmdet.models import StandardRoIHead
from mmdet.models.utils import unpack_gt_instances
from mmdet.structures import SampleList
from mmengine.structures import InstanceData
from torch import Tensor, nn
from torch.nn import functional

from mmaerial.errors import InputError
from mmaerial.models.pixels import ImageNetScaling
from mmaerial.models.settings import DetectionSettings, SamplingSettings
from mmaerial.models.task_modules.targets import get_targets
from mmaerial.ops import as_rotated, overlapping_pairs, rotated_nms, scale_boxes
from mmaerial.ops.dispatch import get_constant, use_batched_ops
from mmaerial.ops.tracing import cleared, in_batches, is_exporting, with_rows
from mmaerial.registry import MODELS

_REGIONS_AT_ONCE = 256
_GPU_REGIONS_AT_ONCE = 2048
# So few stay in a processor's cache.
_EXPORTED_REGIONS_AT_ONCE = 12
# A leader's verdict is clear outside these scores. An object accounts for what it covers so far.
_CLEARLY_NOT, _CLEARLY_SO, _COVERED = 0.1, 0.5, 0.4


class Chain(nn.Module):
    """Modules of one owner as a single network, which ONNX can stand in for.

    With a backbone it takes BGR pixels from 0 to 255 and hands on its map `level`.
    """

    def __init__(
        self, scaling: nn.Module, backbone: Any = None, head: Any = None, level: int = -1
    ) -> None:
        super().__init__()
        if backbone is not None:
            self.scaling = scaling
        self.backbone, self.head, self.level = backbone, head, level

    def forward(self, inputs: Tensor) -> Any:
        """From (n, c, h, w) to logits, deltas and features or, without a head, to the map."""
        x = inputs if self.backbone is None else self.backbone(self.scaling(inputs))[self.level]
        if self.head is None:
            return x
        if hasattr(self.head, "judge"):
            return self.head.judge(x)
        logits, deltas = self.head(x)
        return logits, deltas, logits[:, :0]


@MODELS.register_module()
class ODN(StandardRoIHead):
    """An RoI head that may have a backbone of its own, and look at a box twice.

    Other arguments are `StandardRoIHead`'s. `DetectionSettings` and `SamplingSettings` describe
    its `test_cfg` and `train_cfg`.

    Args:
        backbone: A config, or a list of a backbone's and a neck's. `x` is then the (n, 3, h, w)
            images alone, BGR from 0 to 255, as `MORPNDetector` hands them over.
        level: Which of that backbone's maps the regions are pooled from.
        gt_copies: In training, each labelled box is also a proposal this many times.
        gt_jitter: How far those copies stray, as a share of the box's size.
    """

    def __init__(
        self,
        backbone: dict | list[dict] | None = None,
        gt_copies: int = 1,
        gt_jitter: float = 0,
        level: int = -1,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.scaling = ImageNetScaling()
        self.backbone = MODELS.build(backbone) if backbone else None
        self.gt_copies, self.gt_jitter, self.level = gt_copies, gt_jitter, level
        DetectionSettings.of(self.test_cfg, "test_cfg.rcnn")
        if self.train_cfg:
            SamplingSettings.of(self.train_cfg, "train_cfg.rcnn")
            self.bbox_sampler.add_gt_as_proposals = False  # `gt_copies` does that.

    # A cached property is no child module, so the weights are saved once.
    @cached_property
    def image_network(self) -> Chain | None:
        """What runs on whole images."""
        return Chain(self.scaling, self.backbone, level=self.level) if self.backbone else None

    @cached_property
    def region_network(self) -> Chain:
        """What runs on each region, to its logits, deltas and features."""
        return Chain(self.scaling, head=self.bbox_head)

    def extract_feat(self, x: Sequence[Tensor]) -> Sequence[Tensor]:
        """The (n, c, h, w) maps that regions are cut from."""
        return x if self.image_network is None else [self.image_network(_images(x))]

    def forward(
        self, x: Sequence[Tensor], rpn_results_list: list[InstanceData], *_: Any
    ) -> tuple[Tensor, Tensor]:
        """Logits (r, num_classes + 1) and deltas (r, 5) of all images' proposals."""
        return self._predict_rois(self.extract_feat(x), _as_rois(rpn_results_list))[:2]

    def loss(
        self, x: Sequence[Tensor], rpn_results_list: list[InstanceData], samples: SampleList
    ) -> dict[str, Tensor]:
        """`loss_cls`, `loss_bbox` and `acc` on regions sampled from the proposals' `bboxes`."""
        gt_instances, ignored, img_metas = unpack_gt_instances(samples)
        settings, head = SamplingSettings.of(self.train_cfg, "train_cfg.rcnn"), self.bbox_head
        if (torch.cat([gt.labels for gt in gt_instances]) >= head.num_classes).any():
            raise InputError(f"the data has more classes than num_classes={head.num_classes}")
        gt_bboxes = [as_rotated(gt.bboxes) for gt in gt_instances]
        copies = self._jittered(torch.cat(gt_bboxes))
        copies_by_image = copies.split([len(boxes) * self.gt_copies for boxes in gt_bboxes])
        priors = [
            torch.cat([as_rotated(proposed.bboxes), boxes])
            for proposed, boxes in zip(rpn_results_list, copies_by_image, strict=True)
        ]
        targets = get_targets(
            *(priors, gt_instances, ignored, img_metas),
            *(self.bbox_assigner, self.bbox_sampler, head.bbox_coder),
            *(settings.allowed_border, settings.pos_weight),
        )
        rois = _concatenate_rois(priors)[targets.indices]
        logits, deltas, _ = self._predict_rois(self.extract_feat(x), rois)
        num_padded = len(rois) - len(targets.labels)
        labels = functional.pad(targets.labels, (0, num_padded))
        bbox_targets, bbox_weights = (
            functional.pad(rows, (0, 0, 0, num_padded))
            for rows in (targets.bbox_targets, targets.bbox_weights)
        )
        if head.reg_decoded_bbox:
            bbox_targets = as_rotated(head.bbox_coder.decode(rois[:, 1:], bbox_targets))
        return head.loss(
            *(logits.float(), deltas.float(), rois),
            torch.where(targets.is_positive, labels, head.num_classes),
            *(targets.label_weights, bbox_targets, bbox_weights),
        )

    def predict_bbox(
        self,
        x: Sequence[Tensor],
        batch_img_metas: list[dict],
        rpn_results_list: list[InstanceData],
        rcnn_test_cfg: dict,
        rescale: bool = False,
    ) -> list[InstanceData]:
        """For each image, best first: `bboxes` (k, 5), `scores`, `labels` and `features` (k, f).

        Boxes are in the pixels of the input or, with `rescale`, of the original image.
        """
        settings = DetectionSettings.of(rcnn_test_cfg, "test_cfg.rcnn")
        proposal_scores = torch.cat([proposed.scores for proposed in rpn_results_list])
        rois = _as_rois(rpn_results_list)
        x = self.extract_feat(x) if is_exporting() or len(rois) else x
        images, scores, boxes, features = self._score_proposals(x, rois, proposal_scores, settings)
        boxes = boxes + get_constant(boxes, (0, 0, settings.grow, settings.grow, 0))
        results = []
        for index, meta in enumerate(batch_img_metas):
            mine = (images == index).nonzero()[:, 0]
            found = _suppress(boxes[mine], scores[mine], features[mine], settings)
            if rescale and "scale_factor" in meta:
                found.bboxes = scale_boxes(found.bboxes, [1 / s for s in meta["scale_factor"]])
            results.append(found)
        return results

    def _score_proposals(
        self, x: Sequence[Tensor], rois: Tensor, prior: Tensor, settings: DetectionSettings
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Image indices (r,), scores (r, num_classes), refined boxes (r, 5) and features (r, f)."""
        if settings.lead_iou is None:
            scores, boxes, features = self._refine(x, rois, settings)
        else:
            judged, scores, boxes, features = self._leaders_first(x, rois, prior, settings)
            rois, prior = rois[judged], prior[judged]
        weight = settings.proposal_weight
        prior = prior[:, None] ** weight
        if settings.second_look_thr is not None:
            best, label = (scores ** (1 - weight) * prior).max(1)
            rivals = rois[:, 0] * scores.shape[1] + label * int(not settings.one_class_per_object)
            kept = rotated_nms(boxes, best, settings.same_object_iou, rivals)
            rois, scores, boxes, prior = rois[kept], scores[kept], boxes[kept], prior[kept]
            best, features = scores.amax(1), features[kept]
            doubtful = (best > settings.second_look_thr) & (best <= settings.second_look_max)
            again = doubtful.nonzero()[:, 0]
            # Turned half round, so that the two looks err differently.
            turned = boxes[again] + get_constant(boxes, (0, 0, 0, 0, math.pi))
            second, moved, _ = self._refine(x, torch.cat([rois[:, :1][again], turned], 1), settings)
            boxes = with_rows(boxes, again, moved)
            scores = with_rows(scores, again, (scores[again] + 2 * second) / 3)
        return rois[:, 0], scores ** (1 - weight) * prior, boxes, features

    def _leaders_first(
        self, x: Sequence[Tensor], rois: Tensor, prior: Tensor, settings: DetectionSettings
    ) -> tuple[Tensor, ...]:
        """Indices of the proposals that needed a look, and `_refine`'s results for them.

        Several proposals lie on each car. Stronger NMS would drop its neighbours with them.
        """
        assert settings.lead_iou is not None
        leaders = rotated_nms(rois[:, 1:], prior, settings.lead_iou, rois[:, 0])
        first = self._refine(x, rois[leaders], settings)
        best = first[0].amax(1)
        is_object = best > _CLEARLY_SO
        clear = (is_object | (best < _CLEARLY_NOT)).nonzero()[:, 0]
        # An object lies where it was refined to; empty ground, where it was proposed.
        settled = torch.where(is_object[:, None], first[1], rois[leaders][:, 1:])[clear]
        others = cleared(torch.ones_like(prior, dtype=torch.bool), leaders).nonzero()[:, 0]
        other, by, _ = overlapping_pairs(rois[others][:, 1:], settled, _COVERED, over_smaller=True)
        by = clear[by]
        is_same_image = rois[:, 0][others[other]] == rois[:, 0][leaders[by]]
        accounted = other[is_same_image]
        others = others[cleared(torch.ones_like(others, dtype=torch.bool), accounted)]
        later = self._refine(x, rois[others], settings)
        return tuple(map(torch.cat, zip((leaders, *first), (others, *later), strict=True)))

    def _refine(
        self, x: Sequence[Tensor], rois: Tensor, settings: DetectionSettings
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Scores, boxes and features of one look at each region."""

        def look(regions: Tensor) -> Tensor:
            logits, deltas, features = (t.float() for t in self._predict_rois(x, regions))
            boxes = as_rotated(self.bbox_head.bbox_coder.decode(regions[:, 1:], deltas))
            return torch.cat([logits.softmax(1)[:, :-1], boxes, features], 1)

        widths = [self.bbox_head.num_classes, 5, getattr(self.bbox_head, "num_features", 0)]
        size = _GPU_REGIONS_AT_ONCE if use_batched_ops(rois) else _REGIONS_AT_ONCE
        size = _EXPORTED_REGIONS_AT_ONCE if is_exporting() else size
        looks = in_batches(look, rois, size, rois.new_zeros(0, sum(widths)))
        scores, boxes, features = looks.split(widths, 1)
        if settings.one_class_per_object:
            scores = scores / scores.amax(1, True).clamp(min=1e-30) * scores.sum(1, True)
        return scores, boxes, features

    def _predict_rois(self, x: Sequence[Tensor], rois: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        extractor = self.bbox_roi_extractor
        return self.region_network(extractor(x[: extractor.num_inputs], rois))

    def _jittered(self, gt_bboxes: Tensor) -> Tensor:
        copies = gt_bboxes[:, None].expand(-1, self.gt_copies, -1).flatten(0, 1)
        noise = torch.randn_like(copies) * self.gt_jitter * torch.rand_like(copies[:, :1])
        size = copies[:, 2:4].prod(1, keepdim=True).sqrt()
        centres, sides = copies[:, :2] + noise[:, :2] * size, copies[:, 2:4] * noise[:, 2:4].exp()
        return torch.cat([centres, sides, copies[:, 4:] + noise[:, 4:]], 1)


@MODELS.register_module()
class CropODN(ODN):
    """Runs its backbone on rotated crops of the image, so its cost follows the proposals alone."""

    image_network = None  # type: ignore[assignment]

    def __init__(self, backbone: dict, **kwargs: Any) -> None:
        super().__init__(backbone, **kwargs)

    @cached_property
    def region_network(self) -> Chain:
        return Chain(self.scaling, self.backbone, self.bbox_head, self.level)

    def extract_feat(self, x: Sequence[Tensor]) -> Sequence[Tensor]:
        """The (n, 3, h, w) images, ready to be cropped."""
        return [self.bbox_roi_extractor.prepare(_images(x))]


def _images(x: Sequence[Tensor]) -> Tensor:
    if x[0].shape[1] not in (3, 4):  # An export's have an idle fourth channel.
        raise InputError("an ODN with a backbone needs the images: use a mmaerial.MORPNDetector")
    return x[0]


def _as_rois(proposals: list[InstanceData]) -> Tensor:
    return _concatenate_rois([as_rotated(proposed.bboxes) for proposed in proposals])


def _concatenate_rois(boxes: Sequence[Tensor]) -> Tensor:
    """(r, 6) rows of image index and box, from each image's (k, 5) boxes."""
    return torch.cat([functional.pad(b, (1, 0), value=index) for index, b in enumerate(boxes)])


def _suppress(
    boxes: Tensor, scores: Tensor, features: Tensor, settings: DetectionSettings
) -> InstanceData:
    wanted = scores > settings.score_thr
    if settings.one_class_per_object:
        classes = torch.arange(scores.shape[1], device=scores.device)
        wanted = wanted & (classes == scores.argmax(1, True))
    if settings.min_bbox_size:
        wanted = wanted & (boxes[:, 2:4].amin(1, True) > settings.min_bbox_size)
    row, label = wanted.nonzero().unbind(1)
    if settings.nms_pre is not None and settings.nms_pre > 0:
        best = scores[row, label].argsort(descending=True, stable=True)[: settings.nms_pre]
        row, label = row[best], label[best]
    scores, rivals = scores[row, label], None if settings.one_class_per_object else label
    keep = rotated_nms(boxes[row], scores, settings.nms.iou_threshold, rivals)
    keep = keep[: settings.max_per_img]
    return InstanceData(
        bboxes=boxes[row[keep]],
        scores=scores[keep],
        labels=label[keep],
        features=features[row[keep]],
    )

"""The head of the multiple-orientation region proposal network."""

from collections.abc import Sequence
from typing import Any

import torch
from mmdet.models import RPNHead
from mmdet.models.task_modules import PseudoSampler
from mmengine.model import bias_init_with_prob
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import RotatedBoxes
from torch import Tensor, nn

from mmaerial.errors import InputError
from mmaerial.models.settings import ProposalSettings, SamplingSettings
from mmaerial.models.task_modules.anchors import OrientedAnchorGenerator
from mmaerial.models.task_modules.targets import get_targets
from mmaerial.ops import as_rotated, rotated_nms, scale_boxes
from mmaerial.ops.dispatch import use_batched_ops
from mmaerial.ops.iou import fits_batched_iou
from mmaerial.ops.nms import batched_rotated_nms
from mmaerial.ops.tracing import ALL_ROWS, in_batches, shape_of
from mmaerial.registry import MODELS

# With a larger `nms_pre`, counting the anchors above `score_thr` is worth a host synchronisation.
_MAX_UNCOUNTED_ANCHORS = 512


@MODELS.register_module()
class MORPNHead(RPNHead):
    """An RPN head on oriented anchors: a 3x3 convolution for each map, then shared 1x1 layers.

    It takes `RPNHead`'s arguments. `in_channels` may differ from map to map, `anchor_generator` is
    an `OrientedAnchorGenerator` and `bbox_coder` codes five values. `ProposalSettings` and
    `SamplingSettings` describe its `test_cfg` and `train_cfg`.
    """

    def __init__(
        self, in_channels: int | Sequence[int], init_cfg: Any = None, **kwargs: Any
    ) -> None:
        super().__init__(in_channels, init_cfg=init_cfg, **kwargs)
        oriented = isinstance(self.prior_generator, OrientedAnchorGenerator)
        if not oriented or self.bbox_coder.encode_size != 5:
            raise InputError(
                "MORPNHead needs a mmaerial.OrientedAnchorGenerator and a coder of five values, "
                "as in configs/ablations/oriented_rcnn_morpn_head.py"
            )
        ProposalSettings.of(self.test_cfg, "test_cfg.rpn")
        if self.train_cfg:
            SamplingSettings.of(self.train_cfg, "train_cfg.rpn")
            self.sampler.add_gt_as_proposals = False  # Only anchors have predictions.
        self._has_default_init = init_cfg is None
        if self._has_default_init:
            self.init_cfg = {"type": "Normal", "layer": "Conv2d", "std": 0.01}

    def init_weights(self) -> None:
        """Every anchor starts at a score of 0.01. From 0.5, each would have to learn that alone."""
        is_fresh = self._has_default_init and not self.is_init
        super().init_weights()
        if is_fresh and (bias := self.pred_score.bias) is not None:
            bias.data[:: self.cls_out_channels] = bias_init_with_prob(0.01)

    def _init_layers(self) -> None:
        levels, channels = self.prior_generator.num_levels, self.in_channels
        # A neck may give more maps than have anchors.
        self.reg_convs = nn.ModuleList(
            nn.Conv2d(width, self.feat_channels, 3, padding=1)
            for width in ([channels] * levels if isinstance(channels, int) else channels[:levels])
        )
        scores = self.num_base_priors * self.cls_out_channels
        self.pred_score = nn.Conv2d(self.feat_channels, scores, 1)
        self.pred_bbox = nn.Conv2d(self.feat_channels, self.num_base_priors * 5, 1)

    def forward(self, x: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """For each (n, c, h, w) map: logits (n, num_base_priors * cls_out_channels, h, w), and
        deltas (n, num_base_priors * 5, h, w)."""
        hidden = [conv(level).relu() for conv, level in zip(self.reg_convs, x, strict=False)]
        return [self.pred_score(h) for h in hidden], [self.pred_bbox(h) for h in hidden]

    def per_anchor(
        self, cls_scores: Sequence[Tensor], bbox_preds: Sequence[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """`forward`'s maps as logits (n, anchors, cls_out_channels) and deltas (n, anchors, 5)."""
        return _flattened(cls_scores, self.cls_out_channels), _flattened(bbox_preds, 5)

    def loss_by_feat(
        self,
        cls_scores: list[Tensor],
        bbox_preds: list[Tensor],
        batch_gt_instances: list[InstanceData],
        batch_img_metas: list[dict],
        batch_gt_instances_ignore: list[InstanceData] | None = None,
    ) -> dict[str, Tensor]:
        """The paper's equation 1 on `forward`'s maps: `loss_rpn_cls` and `loss_rpn_bbox`."""
        count, settings = len(batch_img_metas), SamplingSettings.of(self.train_cfg, "train_cfg.rpn")
        targets = get_targets(
            [self._priors(cls_scores)] * count,
            batch_gt_instances,
            batch_gt_instances_ignore or [None] * count,
            batch_img_metas,
            *(self.assigner, self.sampler, self.bbox_coder),
            *(settings.allowed_border, settings.pos_weight),
        )
        # mmcv's focal loss can give NaN in half precision.
        logits, deltas = (t.flatten(0, 1).float() for t in self.per_anchor(cls_scores, bbox_preds))
        is_pseudo = isinstance(self.sampler, PseudoSampler)
        avg_factor = (
            (targets.is_positive if is_pseudo else targets.label_weights > 0).sum().clamp(1)
        )
        logits = logits.index_select(0, targets.indices)
        deltas = deltas.index_select(0, targets.indices[: len(targets.bbox_targets)])
        labels, weights = (~targets.is_positive).long(), targets.bbox_weights
        return {
            "loss_rpn_cls": self.loss_cls(
                logits, labels, targets.label_weights, avg_factor=avg_factor
            ),
            # Given the weights, mmdet's box losses would synchronise to test them for zero.
            "loss_rpn_bbox": self.loss_bbox(
                deltas * weights, targets.bbox_targets * weights, avg_factor=avg_factor
            ),
        }

    @torch.no_grad()
    def predict_by_feat(
        self,
        cls_scores: list[Tensor],
        bbox_preds: list[Tensor],
        score_factors: None = None,
        batch_img_metas: list[dict] | None = None,
        cfg: dict | None = None,
        rescale: bool = False,
        with_nms: bool = True,
    ) -> list[InstanceData]:
        """`propose` on `forward`'s maps; with `rescale`, in the pixels of the original images."""
        logits, deltas = self.per_anchor(cls_scores, bbox_preds)
        results = self.propose(logits, deltas, [level.shape[2:] for level in cls_scores], cfg)
        for result, meta in zip(results, batch_img_metas or (), strict=False):
            if rescale:
                factors = [1 / factor for factor in meta["scale_factor"]]
                result.bboxes = RotatedBoxes(scale_boxes(result.bboxes.tensor, factors))
        return results

    @torch.no_grad()
    def propose(
        self,
        logits: Tensor,
        deltas: Tensor,
        featmap_sizes: Sequence[Any],
        cfg: dict | None = None,
        min_score: float | Tensor = 0,
    ) -> list[InstanceData]:
        """Decode the best anchors and suppress repeats, from the results of `per_anchor`.

        Returns for each image, best first, `bboxes` (k, 5) as `RotatedBoxes` in the pixels of the
        input, `scores` (k,) and `labels` (k,), all 0. `min_score` raises `cfg`'s `score_thr`.
        """
        settings = ProposalSettings.of(cfg or self.test_cfg, "train_cfg.rpn_proposal")
        logits = logits.float()
        scores = logits.flatten(1).sigmoid() if self.use_sigmoid_cls else logits.softmax(-1)[..., 0]
        least = torch.as_tensor(min_score).float().clamp(min=settings.score_thr)
        if use_batched_ops(scores) and settings.weak_thr is None and not settings.one_per_place:
            count = min(settings.nms_pre, scores.shape[1])
            if count > _MAX_UNCOUNTED_ANCHORS:
                count = min(count, int((scores > least).sum(1).max()))
            if fits_batched_iou(len(scores) * count**2, is_shared=False):
                scores, anchors = scores.topk(count)
                priors = self.prior_generator.priors_by_place(featmap_sizes, scores.device)
                deltas = deltas.gather(1, anchors[..., None].expand(-1, -1, 5)).float()
                boxes = self.bbox_coder.decode(
                    priors.view(-1, 5)[anchors.flatten()], deltas.flatten(0, 1)
                )
                boxes = as_rotated(boxes).view_as(deltas)
                return _filter_proposals_batched(boxes, scores, scores > least, settings)
        places_a_pixel = sum(1 / (x * y) for x, y in self.prior_generator.strides)
        pixels = shape_of(logits)[1] / self.num_base_priors / places_a_pixel
        ration = settings.weak_per_img + (settings.weak_per_megapixel * pixels / 1e6).round().long()
        places = scores.reshape(len(scores), -1, self.num_base_priors)
        best = [_best_anchors(places[n], least, ration, settings) for n in range(len(scores))]
        image = torch.cat([torch.full_like(found, index) for index, found in enumerate(best)])
        anchor = torch.cat(best)
        priors = self.prior_generator.priors_at(anchor, featmap_sizes)
        boxes = in_batches(
            lambda rows: as_rotated(self.bbox_coder.decode(rows[:, :5], rows[:, 5:])),
            *(torch.cat([priors, deltas[image, anchor].float()], 1), ALL_ROWS, priors[:0]),
        )
        scores = scores[image, anchor]
        keep = rotated_nms(boxes, scores, settings.nms.iou_threshold, image)
        keep = keep[boxes[keep][:, 2:4].amin(1) >= settings.min_bbox_size]
        results = []
        for index in range(len(logits)):
            kept = keep[image[keep] == index][: settings.max_per_img]
            if settings.weak_thr is not None:
                strong = (scores[kept] > settings.weak_thr).sum()
                kept = kept[: (strong * (1.0 + settings.weak_per_strong)).long() + ration]
            bboxes, labels = RotatedBoxes(boxes[kept], clone=False), torch.zeros_like(kept)
            results.append(InstanceData(bboxes=bboxes, scores=scores[kept], labels=labels))
        return results

    def _priors(self, maps: Sequence[Tensor]) -> Tensor:
        return self.prior_generator.priors_by_place([m.shape[2:] for m in maps], maps[0].device)


def _flattened(maps: Sequence[Tensor], values: int) -> Tensor:
    rows = [level.permute(0, 2, 3, 1).flatten(1) for level in maps]
    return torch.cat(rows, 1).unflatten(1, (-1, values))


def _filter_proposals_batched(
    boxes: Tensor, scores: Tensor, is_valid: Tensor, settings: ProposalSettings
) -> list[InstanceData]:
    """Apply NMS, `min_bbox_size` and `max_per_img` to (n, k, 5) boxes, sorted best first."""
    keep = batched_rotated_nms(boxes, is_valid, settings.nms.iou_threshold)
    keep &= boxes[..., 2:4].amin(2) >= settings.min_bbox_size
    order = keep.argsort(dim=1, descending=True, stable=True)[:, : settings.max_per_img]
    boxes, scores = boxes.gather(1, order[..., None].expand(-1, -1, 5)), scores.gather(1, order)
    labels = torch.zeros_like(order)
    return [
        InstanceData(
            bboxes=RotatedBoxes(boxes[index, :count], clone=False),
            scores=scores[index, :count],
            labels=labels[index, :count],
        )
        for index, count in enumerate(keep.sum(1).tolist())
    ]


def _best_anchors(
    places: Tensor, least: Tensor, ration: Tensor, settings: ProposalSettings
) -> Tensor:
    """Indices of the anchors that are worth decoding, from one image's (places, k) scores."""
    scores = places.flatten()
    found = (scores > least).nonzero()[:, 0]
    if settings.one_per_place:
        found = found[places[found // places.shape[1]].argmax(1) == found % places.shape[1]]
    count = shape_of(found)[0].clamp(max=settings.nms_pre)
    if settings.weak_thr is not None:
        # Some ten anchors fire around each weak proposal.
        count = count.minimum(6 * (scores[found] > settings.weak_thr).sum() + 10 * ration)
    return found[scores[found].topk(count).indices]  # type: ignore[arg-type]

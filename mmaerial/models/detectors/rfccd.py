"""RPN + FPN + classification + context + deviation: the person detector and its variants."""

from functools import cached_property
from typing import Any

import torch
from mmdet.structures import DetDataSample, SampleList
from mmdet.structures.bbox import bbox_overlaps, get_box_tensor
from mmengine.structures import InstanceData
from torch import Tensor
from torch.nn import functional

from mmaerial.errors import InputError
from mmaerial.models.detectors.rfccd_settings import PredictSettings, TrainSettings
from mmaerial.models.detectors.staged import DensePart, Judge, StagedDetector, blank_image, prefixed
from mmaerial.models.exposure import brighten
from mmaerial.ops import as_rotated, overlapping_pairs, rotated_nms
from mmaerial.ops.tracing import (
    State,
    cleared,
    in_batches,
    is_exporting,
    repeat_while,
    shape_of,
    with_rows,
)
from mmaerial.registry import MODELS
from mmaerial.structures.tiles import plan_tiles


@MODELS.register_module()
class RFCCD(StagedDetector):
    """Proposers run on blocks of the photo; the classifier judges a patch around each proposal.

    Any part may be None, as long as one proposer remains. The classifier trains on patches around
    the labels and on the proposers' strongest false alarms of the moment.

    Args:
        rpn, fpn: Configs of `BlockProposer`.
        classifier: A config of `PatchClassifier` or `ViTClassifier`. Without it, a proposal's
            score is final.
        deviation: A config of `DeviationFilter`.
        rarity: A config of `ColourRarity`, which rescores the proposals before they are judged.
        train_cfg: See `TrainSettings`.
        test_cfg: See `PredictSettings`.
        data_preprocessor: It must leave pixels as BGR from 0 to 255, as the default does.
        backbone: Empty. mmdet's `init_detector` looks for this key; each part has its own backbone.
    """

    classifier: Any

    def __init__(
        self,
        rpn: dict | None = None,
        fpn: dict | None = None,
        classifier: dict | None = None,
        deviation: dict | None = None,
        train_cfg: dict | None = None,
        test_cfg: dict | None = None,
        data_preprocessor: dict | None = None,
        init_cfg: dict | list[dict] | None = None,
        backbone: dict | None = None,
        rarity: dict | None = None,
    ) -> None:
        if not rpn and not fpn:
            raise InputError("RFCCD needs a proposer: set model.rpn or model.fpn")
        if any(value is not None for value in (backbone or {}).values()):
            raise InputError("RFCCD has no model.backbone: set that of its rpn, fpn or classifier")
        training = TrainSettings.of(train_cfg, "train_cfg")
        preprocessor = data_preprocessor or {"type": "mmaerial.RawImagePreprocessor"}
        parts = {"rpn": rpn, "fpn": fpn, "classifier": classifier}
        super().__init__(parts, training.parts, preprocessor, init_cfg)
        self.deviation = MODELS.build(deviation) if deviation else None
        self.rarity = MODELS.build(rarity) if rarity else None
        self.train_cfg = training
        self.test_cfg = PredictSettings.of(test_cfg, "test_cfg")

    @property
    def proposers(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("rpn", "fpn") if name not in self.absent}

    # A cached property is no child module, so the weights are saved once.
    @cached_property
    def judge(self) -> Judge:
        return Judge(self.classifier)

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict[str, Any]:
        """The losses of the parts that train, each named after its part.

        Args:
            batch_inputs: (n, 3, h, w) BGR pixels from 0 to 255.
            batch_data_samples: Their `gt_instances` and `ignored_instances`, as horizontal boxes.
        """
        losses: dict[str, Any] = {}
        proposals = []
        shapes = [sample.img_shape for sample in batch_data_samples]
        for name, proposer in self.proposers.items():
            maps = proposer(batch_inputs)
            if name in self.trained:
                losses |= prefixed(name, proposer.loss(maps, batch_data_samples))
            if "classifier" in self.trained:
                proposals.append(proposer.decode(maps, shapes, self.train_cfg.proposals))
        if proposals:
            united = [self._unite(list(found)) for found in zip(*proposals, strict=True)]
            losses["classifier_loss"] = self._patch_loss(batch_inputs, united, batch_data_samples)
        return losses

    @torch.no_grad()
    def predict(
        self, batch_inputs: Tensor, batch_data_samples: SampleList, rescale: bool = True
    ) -> SampleList:
        """Detect in (n, 3, h, w) BGR pixels from 0 to 255.

        Returns:
            The samples with `pred_instances`: (k, 4) `bboxes` as x1, y1, x2, y2, (k,) `scores` and
            (k,) `labels`, and with a classifier (k, f) `features`. With `rescale`, boxes
            are in the pixels of the image before resizing.
        """
        results = [
            self.detect(padded[:, : sample.img_shape[0], : sample.img_shape[1]])
            for padded, sample in zip(batch_inputs, batch_data_samples, strict=True)
        ]
        return self.finish(batch_data_samples, results, rescale)

    def dense_parts(self) -> dict[str, DensePart]:
        """The networks that can be exported, by name."""
        parts = {}
        for name, proposer in self.proposers.items():
            strides = [stride for stride, _ in proposer.head.prior_generator.strides]
            outputs = [f"{kind}_{stride}" for kind in ("logits", "deltas") for stride in strides]
            parts[name] = DensePart(proposer, blank_image(), outputs, any_size=True)
        if self.classifier is not None:
            patch = blank_image(self.classifier.side)
            parts["classifier"] = DensePart(self.judge, patch, ["logits", "features"], False)
        return parts

    def _forward(self, batch_inputs: Tensor, batch_data_samples: Any = None) -> tuple[Tensor, ...]:
        """The proposers' raw maps, as `BlockProposer.forward` gives them."""
        return tuple(level for net in self.proposers.values() for level in net(batch_inputs))

    def detect(self, photo: Tensor) -> InstanceData:
        """`predict`'s instances for one (3, h, w) photo. This is what an export records."""
        cfg = self.test_cfg
        lit = brighten(photo[None], cfg.brightness)[0] if cfg.brightness else photo
        _, height, width = photo.shape
        blocks = [] if is_exporting() else plan_tiles(width, height, cfg.block, cfg.overlap)
        found = self._unite(
            [p.propose(lit, blocks, cfg.proposals) for p in self.proposers.values()]
        )
        if self.rarity is not None:
            found.scores = self.rarity(lit, found.bboxes, found.scores)
        if self.classifier is not None:
            found = self._judge(lit, found)
        found = found[found.scores > cfg.score_thr]
        if self.deviation is not None:
            found = found[self.deviation(lit, found.bboxes)]
        found = found[rotated_nms(as_rotated(found.bboxes), found.scores, cfg.nms_iou)]
        return _without_nested(found, cfg.nms_cover) if cfg.nms_cover < 1 else found

    def _judge(self, photo: Tensor, proposals: InstanceData) -> InstanceData:
        """The proposals that the classifier has seen, with their final scores and features."""
        cfg, classifier = self.test_cfg, self.classifier
        proposals = proposals[proposals.scores.argsort(descending=True, stable=True)]
        none = proposals.scores.new_zeros(0, 1 + classifier.num_features)

        def wanted(judged: Tensor) -> Tensor:
            """How many of the proposals to judge in all, given the first ones' scores."""
            count = shape_of(proposals.scores)[0]
            if cfg.patience is None:
                return count
            passed = functional.pad((judged[:, 0] > 0.5).nonzero()[:, 0] + 1, (1, 0))
            return count.minimum(passed[-1] + cfg.patience)

        def go_on(judged: Tensor) -> State:
            boxes = proposals.bboxes[judged.shape[0] : wanted(judged)]  # type: ignore[misc]
            more = in_batches(lambda b: self._classify(photo, b), boxes, classifier.batch, none)
            return (torch.cat([judged, more]),)

        (judged,) = repeat_while(lambda judged: judged.shape[0] < wanted(judged), go_on, none)
        found, weight = proposals[: judged.shape[0]], cfg.proposal_weight
        found.scores = judged[:, 0] ** (1 - weight) * found.scores**weight
        found.features = judged[:, 1:]
        return found

    def _classify(self, photo: Tensor, boxes: Tensor) -> Tensor:
        """A row of score and features for each box. Strong ones are judged in four turns."""
        patches = self.classifier.cut(photo, boxes)
        logits, features = self.judge(patches)
        scores = logits.float().softmax(1)[:, 1:]
        if self.test_cfg.second_look_thr < 1:
            again = (scores[:, 0] > self.test_cfg.second_look_thr).nonzero()[:, 0]
            others = in_batches(
                self._turned_scores, patches[again], self.classifier.batch, scores[:0]
            )
            scores = with_rows(scores, again, (scores[again] + others) / 4)
        return torch.cat([scores, features.float()], 1)

    def _turned_scores(self, patches: Tensor) -> Tensor:
        """The (n, 1) sums of the scores in the three other right-angle turns."""
        across = patches.transpose(2, 3)
        logits, _ = self.judge(torch.cat([across.flip(2), patches.flip(2, 3), across.flip(3)]))
        return logits.float().softmax(1)[:, 1].view(3, -1, 1).sum(0)

    def _unite(self, proposals: list[InstanceData]) -> InstanceData:
        if len(proposals) == 1:
            return proposals[0]
        return unite_proposals(proposals[0], proposals[1], self.test_cfg.union_iou)

    def _patch_loss(
        self, images: Tensor, proposals: list[InstanceData], samples: SampleList
    ) -> Tensor:
        """Rows of (image, x1, y1, x2, y2, priority) compete over the whole batch."""
        cfg = self.train_cfg
        people, alarms = [], []
        for index, (found, sample) in enumerate(zip(proposals, samples, strict=True)):
            gt_bboxes = get_box_tensor(sample.gt_instances.bboxes).repeat(2, 1)
            # Crowded images must not outweigh those with one person.
            priority = torch.rand_like(gt_bboxes[:, 0]) ** len(gt_bboxes)
            if cfg.proposed_score is not None and len(found):
                # People whom no proposer finds are mostly invisible, and would teach false alarms.
                seen = (bbox_overlaps(gt_bboxes, found.bboxes) > 0.25) & (
                    found.scores > cfg.proposed_score
                )
                priority = torch.where(seen.any(1), priority, -1)
            people.append(_rows(index, _jittered(gt_bboxes, cfg.jitter), priority))
            wrong = _false_alarms(found, sample)
            alarms.append(_rows(index, wrong.bboxes, wrong.scores))
        chosen = [
            _first(torch.cat(people), cfg.people),
            _first(torch.cat(alarms), cfg.false_alarms),
        ]
        rows = torch.cat(chosen)
        if len(rows) == 0:
            return torch.stack([p.sum() for p in self.classifier.parameters()]).sum() * 0
        labels = (torch.arange(len(rows), device=rows.device) < len(chosen[0])).long()
        members = [rows[:, 0] == index for index in range(len(images))]
        patches = [
            self.classifier.cut(image, rows[mine, 1:5])
            for image, mine in zip(images, members, strict=True)
            if mine.any()
        ]
        logits = self.classifier(torch.cat(patches))
        return functional.cross_entropy(logits, torch.cat([labels[mine] for mine in members]))


def unite_proposals(rpn: InstanceData, fpn: InstanceData, iou_threshold: float) -> InstanceData:
    """All of the FPN's boxes, and those of the RPN that overlap none of them by more than this."""
    repeated, _, iou = overlapping_pairs(
        as_rotated(rpn.bboxes), as_rotated(fpn.bboxes), iou_threshold
    )
    new = torch.ones_like(rpn.scores, dtype=torch.bool)
    new = cleared(new, repeated[iou > iou_threshold])
    return InstanceData.cat([fpn, rpn[new]])


def _false_alarms(found: InstanceData, sample: DetDataSample) -> InstanceData:
    spared = torch.cat(
        [get_box_tensor(i.bboxes) for i in (sample.gt_instances, sample.ignored_instances)]
    )
    inside = bbox_overlaps(found.bboxes, spared, mode="iof") > 0.25
    around = bbox_overlaps(spared, found.bboxes, mode="iof").T > 0.6
    return found[~(inside | around).any(1)]


def _without_nested(found: InstanceData, cover: float) -> InstanceData:
    """`found` is sorted by score. Of two boxes of which one lies in the other, the first stays."""
    boxes = as_rotated(found.bboxes)
    better, worse, _ = overlapping_pairs(boxes, boxes, cover, over_smaller=True)
    keep = torch.ones_like(found.scores, dtype=torch.bool)
    return found[cleared(keep, worse[better < worse])]


def _jittered(boxes: Tensor, deviation: float) -> Tensor:
    low, high = boxes.chunk(2, 1)
    centres = (low + high) / 2 + torch.randn_like(low) * deviation * (high - low)
    half = (high - low) / 2 * (torch.randn_like(low[:, :1]) * deviation).exp()
    return torch.cat([centres - half, centres + half], 1)


def _rows(image: int, boxes: Tensor, priority: Tensor) -> Tensor:
    return torch.column_stack([torch.full_like(priority, image), boxes, priority])


def _first(rows: Tensor, count: int) -> Tensor:
    rows = rows[rows[:, -1] >= 0]
    return rows[rows[:, -1].topk(min(count, len(rows))).indices]

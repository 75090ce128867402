"""RFCCD's RPN and FPN: mmdet's region proposal head, run on the blocks of a photo."""

from typing import Any

import torch
from mmdet.structures import SampleList
from mmengine.model import BaseModule
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import rbox2hbox
from torch import Tensor, no_grad

from mmaerial.models.detectors.rfccd_settings import ProposalSettings
from mmaerial.models.pixels import ImageNetScaling, stack_padded
from mmaerial.ops import as_rotated, upright_nms
from mmaerial.ops.tracing import ALL_ROWS, in_batches, shape_of
from mmaerial.registry import MODELS
from mmaerial.structures.found import Found
from mmaerial.structures.merge import merge_tiles
from mmaerial.structures.tiles import Tile

_PIXELS_AT_ONCE = 2**20


@MODELS.register_module()
class BlockProposer(BaseModule):
    """With an FPN neck it is the paper's FPN; without, its RPN.

    Args:
        head: A config of mmdet's `RPNHead`, with its own `train_cfg`.
    """

    def __init__(
        self,
        backbone: dict,
        head: dict,
        neck: dict | None = None,
        init_cfg: dict | list[dict] | None = None,
    ) -> None:
        super().__init__(init_cfg)
        self.scaling = ImageNetScaling()
        self.backbone, self.head = MODELS.build(backbone), MODELS.build(head)
        self.neck = MODELS.build(neck) if neck else None

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """Run on (n, 3, h, w) BGR pixels from 0 to 255.

        Returns:
            Each level's (n, priors, h / stride, w / stride) logits, then each level's box deltas,
            with four times the channels.
        """
        features = self.backbone(self.scaling(images))
        scores, deltas = self.head(features if self.neck is None else self.neck(features))
        return *scores, *deltas

    def loss(self, maps: tuple[Tensor, ...], samples: SampleList) -> dict[str, Tensor]:
        """`loss_cls` and `loss_bbox` of `forward`'s maps, one value a level."""
        gt_instances = [
            InstanceData(bboxes=s.gt_instances.bboxes.tensor, labels=s.gt_instances.labels)
            for s in samples
        ]
        ignored = [InstanceData(bboxes=s.ignored_instances.bboxes.tensor) for s in samples]
        shapes = [{"img_shape": s.img_shape, "pad_shape": s.img_shape} for s in samples]
        # mmcv's focal loss can give NaN in half precision.
        floats = _halves(tuple(level.float() for level in maps))
        losses = self.head.loss_by_feat(*floats, gt_instances, shapes, ignored)
        return {name.replace("rpn_", ""): value for name, value in losses.items()}

    @no_grad()
    def decode(
        self, maps: tuple[Tensor, ...], shapes: list[Any], cfg: ProposalSettings
    ) -> list[InstanceData]:
        """From `forward`'s maps to `bboxes`, `scores` and `labels` in images of (h, w) `shapes`."""
        return [
            self._decode_one(tuple(level[index].float() for level in maps), shape, cfg)
            for index, shape in enumerate(shapes)
        ]

    def propose(self, photo: Tensor, blocks: list[Tile], cfg: ProposalSettings) -> InstanceData:
        """Proposals for a whole (3, h, w) photo, with `bboxes` as x1, y1, x2, y2 in its pixels.

        With fewer than two `blocks` it is seen at once.
        """
        if len(blocks) < 2:
            return self.decode(self(stack_padded([photo], 32)), [shape_of(photo)[1:]], cfg)[0]
        shape = blocks[0].height, blocks[0].width
        step = max(1, _PIXELS_AT_ONCE // (shape[0] * shape[1]))
        results = []
        for start in range(0, len(blocks), step):
            pixels = [photo[:, *block.slices] for block in blocks[start : start + step]]
            results += self.decode(self(stack_padded(pixels, 32)), [shape] * len(pixels), cfg)
        found = [Found.of(as_rotated(r.bboxes).cpu().numpy(), r.scores.tolist()) for r in results]
        merged = merge_tiles(found, blocks, cfg.nms["iou_threshold"])
        boxes, scores = map(results[0].scores.new_tensor, (merged.bboxes, merged.scores))
        return InstanceData(bboxes=rbox2hbox(boxes), scores=scores, labels=0 * scores.long())

    def _decode_one(
        self, maps: tuple[Tensor, ...], shape: Any, cfg: ProposalSettings
    ) -> InstanceData:
        """What `RPNHead.predict_by_feat` gives, without sorting the anchors below `score_thr`."""
        head, levels = self.head, []
        for level, (logits, deltas) in enumerate(zip(*_halves(maps), strict=True)):
            size, logits = (
                logits.shape[1:],
                logits.permute(1, 2, 0).reshape(-1, head.cls_out_channels),
            )
            scores = (logits.sigmoid() if head.use_sigmoid_cls else logits.softmax(1))[:, 0]
            best = (scores > cfg.score_thr).nonzero()[:, 0]
            count: Any = shape_of(best)[0].clamp(max=cfg.nms_pre)
            best = best[scores[best].topk(count).indices]
            priors = head.prior_generator.sparse_priors(best, size, level, device=best.device)
            deltas, scores = deltas.permute(1, 2, 0).reshape(-1, 4)[best], scores[best][:, None]
            levels.append(torch.cat([priors, deltas, scores, torch.full_like(scores, level)], 1))
        rows = torch.cat(levels)
        boxes = in_batches(
            lambda part: head.bbox_coder.decode(part[:, :4], part[:, 4:8]),
            rows,
            ALL_ROWS,
            rows[:0, :4],
        )
        if head.bbox_coder.clip_border:
            boxes = boxes.clamp(min=0).minimum(torch.as_tensor(shape).flip(0).repeat(2).to(boxes))
        large = ((boxes[:, 2:] - boxes[:, :2]).amin(1) > cfg.min_bbox_size).nonzero()[:, 0]
        boxes, scores, groups = boxes[large], rows[:, 8][large], rows[:, 9][large].long()
        keep = upright_nms(boxes, scores, groups, cfg.nms)[: cfg.max_per_img]
        return InstanceData(bboxes=boxes[keep], scores=scores[keep], labels=torch.zeros_like(keep))


def _halves(maps: tuple[Tensor, ...]) -> tuple[list[Tensor], list[Tensor]]:
    return list(maps[: len(maps) // 2]), list(maps[len(maps) // 2 :])

"""The two-network detector of oriented objects."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from mmdet.models import TwoStageDetector
from mmdet.structures import DetDataSample, SampleList
from mmengine.config import ConfigDict
from mmengine.structures import InstanceData
from mmrotate.structures.bbox import RotatedBoxes
from torch import Tensor, nn

from mmaerial.errors import InputError
from mmaerial.io.migration import rename_weights
from mmaerial.models.dense_heads.morpn_head import MORPNHead
from mmaerial.models.detectors.staged import DensePart, PartsMixin, blank_image
from mmaerial.models.pixels import ImageNetScaling, RawImagePreprocessor, stack_padded
from mmaerial.models.roi_heads.extractors import MOROIExtractor, RotatedCropExtractor
from mmaerial.models.roi_heads.odn import ODN, CropODN
from mmaerial.models.settings import TestSections, TrainSections
from mmaerial.ops import as_rotated
from mmaerial.registry import MODELS

_COUNTED_REGIONS = 100


class ProposalNetwork(nn.Module):
    """A detector's layers from pixels to anchors as one network, which ONNX can stand in for."""

    def __init__(self, detector: MORPNDetector) -> None:
        super().__init__()
        self.scaling, self.backbone, self.head = (
            detector.scaling,
            detector.backbone,
            detector.rpn_head,
        )
        self.neck = detector.neck if detector.with_neck else nn.Identity()
        shares = detector.with_roi_head and not detector.with_odn_backbone
        self.shared_maps = detector.roi_head.bbox_roi_extractor.num_inputs if shares else 0

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """From (n, 3, h, w) pixels to `MORPNHead.per_anchor`, then the maps that the ODN pools."""
        x = self.neck(self.backbone(self.scaling(images)))
        return *self.head.per_anchor(*self.head(x)), *x[: self.shared_maps]


@MODELS.register_module()
class MORPNDetector(PartsMixin, TwoStageDetector):
    """A two-stage detector whose RoI head may be a second network, with no gradient between them.

    The arguments are `TwoStageDetector`'s, and any RPN head and RoI head of rotated boxes will do.
    Without a `roi_head`, the proposals are the result. Inputs are (n, 3, h, w) BGR from 0 to 255.
    """

    def __init__(
        self,
        backbone: dict,
        rpn_head: dict,
        test_cfg: dict,
        neck: dict | None = None,
        roi_head: dict | None = None,
        train_cfg: dict | None = None,
        data_preprocessor: dict | None = None,
        init_cfg: Any = None,
    ) -> None:
        TestSections.of(test_cfg, "test_cfg")
        trained = TrainSections.of(train_cfg, "train_cfg").parts
        super().__init__(
            *(backbone, neck, rpn_head, roi_head),
            train_cfg=train_cfg and ConfigDict(train_cfg),
            test_cfg=ConfigDict(test_cfg),
            data_preprocessor=data_preprocessor or {"type": "mmaerial.RawImagePreprocessor"},
            init_cfg=init_cfg,
        )
        if not isinstance(self.data_preprocessor, RawImagePreprocessor):
            raise InputError(
                "MORPNDetector scales pixels itself: use mmaerial.RawImagePreprocessor"
            )
        self.scaling = ImageNetScaling()
        self.min_proposal_score: float | Tensor = 0
        self.set_parts({"morpn": ["backbone", "neck", "rpn_head"], "odn": ["roi_head"]}, trained)

    @property
    def with_odn_backbone(self) -> bool:
        return self.with_roi_head and getattr(self.roi_head, "backbone", None) is not None

    @property
    def is_exportable(self) -> bool:
        """mmcv's RoI layers have no ONNX form."""
        if not self._has_own_heads:
            return False
        pooling = type(self.roi_head.bbox_roi_extractor) if self.with_roi_head else MOROIExtractor
        return pooling in (MOROIExtractor, RotatedCropExtractor)

    @property
    def _has_own_heads(self) -> bool:
        ours = not self.with_roi_head or isinstance(self.roi_head, ODN)
        return ours and isinstance(self.rpn_head, MORPNHead)

    # A cached property is no child module, so the weights are saved once.
    @cached_property
    def proposal_network(self) -> ProposalNetwork:
        return ProposalNetwork(self)

    def extract_feat(self, batch_inputs: Tensor) -> tuple[Tensor, ...]:
        """The (n, c, h / stride, w / stride) maps of the neck or, without one, the backbone."""
        return super().extract_feat(self.scaling(batch_inputs))

    def loss(self, batch_inputs: Tensor, batch_data_samples: SampleList) -> dict[str, Tensor]:
        """The RPN head's and the RoI head's losses, of the networks that are trained."""
        x = self.extract_feat(batch_inputs)
        objects = batch_data_samples
        if not isinstance(self.rpn_head, MORPNHead):  # which does not read the labels
            objects = [_as_one_class(sample) for sample in batch_data_samples]
        if "odn" not in self.trained:
            return self.rpn_head.loss(x, objects)
        cfg = self.train_cfg.get("rpn_proposal", self.test_cfg.rpn)
        losses, proposals = self.rpn_head.loss_and_predict(x, objects, proposal_cfg=cfg)
        losses = losses if "morpn" in self.trained else {}
        source = self._roi_source(batch_inputs, x)
        return losses | self.roi_head.loss(source, proposals, batch_data_samples)

    @torch.no_grad()
    def predict(
        self, batch_inputs: Tensor, batch_data_samples: SampleList, rescale: bool = True
    ) -> SampleList:
        """The samples with `pred_instances`: `bboxes` (k, 5), `scores` (k,) and `labels` (k,).

        With `rescale`, boxes are in the pixels of the image as it was before resizing.
        """
        x: Sequence[Tensor]
        if "proposals" in batch_data_samples[0]:
            x, proposals = (
                self.extract_feat(batch_inputs),
                [s.proposals for s in batch_data_samples],
            )
        else:
            x, proposals = self._propose(batch_inputs, batch_data_samples)
        if not self.with_roi_head:
            for proposed in proposals:
                proposed.bboxes = as_rotated(proposed.bboxes)
            return self.finish(batch_data_samples, proposals, rescale)
        source = self._roi_source(batch_inputs, x)
        results = self.roi_head.predict(source, proposals, batch_data_samples, rescale=rescale)
        return self.add_pred_to_datasample(batch_data_samples, results)

    def detect(self, image: Tensor) -> InstanceData:
        """`predict`'s instances for one (3, h, w) image. This is what an export records."""
        batch = stack_padded([image], self.data_preprocessor.pad_size_divisor)
        return self.predict(batch, [DetDataSample()], rescale=False)[0].pred_instances

    def skip_below(self, score: float | Tensor) -> None:
        """Spare the ODN the proposals that could not reach `score`, or as `skip_power` says."""
        cfg = self.test_cfg.get("rcnn") or {}
        if weight := cfg.get("proposal_weight"):
            self.min_proposal_score = score ** (cfg.get("skip_power") or 1 / weight)

    @torch.no_grad()
    def dense_parts(self) -> dict[str, DensePart]:
        """The networks that can be exported, by name."""
        image, network = blank_image(), self.proposal_network
        _, _, *x = network(image)
        maps = ["features", *(f"features_{level}" for level in range(1, len(x)))][: len(x)]
        parts = {"morpn": DensePart(network, image, ["logits", "deltas", *maps], any_size=True)}
        if self.with_roi_head:
            odn = self.roi_head
            if odn.image_network is not None:
                parts["odn_features"] = DensePart(odn.image_network, image, ["features"], True)
            source = odn.extract_feat(self._roi_source(image, x))
            regions = odn.bbox_roi_extractor(source, torch.tensor([[0.0, 32, 32, 20, 10, 0]]))
            outputs, cropped = ["logits", "deltas", "features"], isinstance(odn, CropODN)
            parts["odn"] = DensePart(odn.region_network, regions, outputs, False, cropped)
        return parts

    def _propose(
        self, images: Tensor, samples: SampleList
    ) -> tuple[Sequence[Tensor], list[InstanceData]]:
        if not self._has_own_heads:
            x = self.extract_feat(images)
            return x, self.rpn_head.predict(x, samples, rescale=False)
        logits, deltas, *shared = self.proposal_network(images)
        generator, (height, width) = self.rpn_head.prior_generator, images.shape[2:]
        sizes = [((height + y - 1) // y, (width + x - 1) // x) for x, y in generator.strides]
        if sum(h * w for h, w in sizes) * self.rpn_head.num_base_priors != deltas.shape[1]:
            raise InputError("the anchors' strides must be the maps', and divide pad_size_divisor")
        return shared, self.rpn_head.propose(logits, deltas, sizes, None, self.min_proposal_score)

    def _roi_source(self, images: Tensor, x: Sequence[Tensor]) -> Sequence[Tensor]:
        if self.with_odn_backbone:
            return [images]
        if isinstance(self.roi_head.bbox_roi_extractor, MOROIExtractor):
            return x
        return [level.contiguous() for level in x]  # mmcv's layers misread any other layout.

    def _forward(self, batch_inputs: Tensor, batch_data_samples: Any = None) -> tuple:
        """Both heads' raw outputs. For counting operations, the RoI head gets 100 regions."""
        x = self.extract_feat(batch_inputs)
        if not self.with_roi_head:
            return self.rpn_head(x)
        regions = x[0].new_tensor([32, 32, 32, 16, 0]).repeat(_COUNTED_REGIONS, 1)
        proposals = [InstanceData(bboxes=RotatedBoxes(regions)) for _ in batch_inputs]
        source = self._roi_source(batch_inputs, x)
        return *self.rpn_head(x), *self.roi_head(source, proposals, batch_data_samples)

    def _load_from_state_dict(self, state_dict: dict[str, Tensor], prefix: str, *args: Any) -> None:
        rename_weights(state_dict, prefix)
        super()._load_from_state_dict(state_dict, prefix, *args)


@MODELS.register_module()
class MORPN(MORPNDetector):
    """The proposal network alone, as mmdet's `RPN` is."""

    def __init__(self, roi_head: Any = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)


def _as_one_class(sample: DetDataSample) -> DetDataSample:
    """A shallow copy: the deep one that mmdet makes costs milliseconds a step."""
    sample, gt = copy.copy(sample), sample.gt_instances
    sample.gt_instances = InstanceData(bboxes=gt.bboxes, labels=torch.zeros_like(gt.labels))
    return sample

"""The keys of `train_cfg` and `test_cfg` that the MORPN and the ODN read. Others are errors."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict

from mmaerial.structures.records import validated


class BaseSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @classmethod
    def of(cls, cfg: Mapping | None, place: str) -> Self:
        return validated(cls, dict(cfg or {}), f"model.{place}")


class NMSSettings(BaseSettings):
    type: str = "nms_rotated"  # Accepted from MMRotate's configs; boxes always compete rotated.
    iou_threshold: float


class ProposalSettings(BaseSettings):
    """`test_cfg.rpn` and `train_cfg.rpn_proposal`.

    Attributes:
        score_thr: Anchors at or below this score are not decoded.
        one_per_place: Of the anchors that share a centre, only the best is decoded.
        nms_pre: The most anchors of an image that are decoded.
        min_bbox_size: Proposals with a shorter side than this many pixels are dropped.
        nms: Its `iou_threshold` is the overlap above which the weaker proposal goes.
        max_per_img: The most proposals of an image.
        weak_thr: Proposals below this score are rationed. That bounds the ODN's work on empty
            ground, and lets it grow in a car park.
        weak_per_img: The ration of an image.
        weak_per_megapixel: What each million pixels add to it.
        weak_per_strong: What each strong proposal adds to the ration.
    """

    score_thr: float = 0
    one_per_place: bool = False
    nms_pre: int = 2000
    min_bbox_size: float = 0
    nms: NMSSettings = NMSSettings(iou_threshold=0.7)
    max_per_img: int = 1000
    weak_thr: float | None = None
    weak_per_img: int = 20
    weak_per_megapixel: float = 0
    weak_per_strong: float = 2


class DetectionSettings(BaseSettings):
    """`test_cfg.rcnn`.

    Attributes:
        score_thr: Detections at or below this score are dropped.
        nms: Its `iou_threshold` is the overlap above which the weaker of one class goes.
        max_per_img: The most detections of an image.
        one_class_per_object: Classes exclude each other. A box gets its likeliest class and the
            score of being any object, and competes with the boxes of all classes.
        proposal_weight: The proposer's share in the score, a geometric mean. It saw more of the
            surroundings than the ODN.
        skip_power: Proposals that score under the lowest wanted score to this power are not judged.
            The default, 1 / `proposal_weight`, skips only those that could not reach that score.
        lead_iou: If set, the best of the proposals that overlap by more is judged first. The
            others are judged only if its verdict does not account for them.
        same_object_iou: Refined boxes that overlap by more get one second look between them.
        second_look_thr: Boxes that the ODN scores above this are judged again once refined.
        second_look_max: Unless it scores them above this, so that a car park stays quick.
        grow: Pixels that are added to both sides of each box.
        nms_pre: Only this many of an image's best boxes enter NMS.
        min_bbox_size: Boxes with a side of at most this many pixels are dropped before NMS.
    """

    score_thr: float = 0.05
    nms: NMSSettings = NMSSettings(iou_threshold=0.1)
    max_per_img: int | None = None
    one_class_per_object: bool = False
    proposal_weight: float = 0
    skip_power: float | None = None
    lead_iou: float | None = None
    same_object_iou: float = 0.5
    second_look_thr: float | None = None
    second_look_max: float = 1
    grow: float = 0
    nms_pre: int | None = None
    min_bbox_size: float | None = None


class SamplingSettings(BaseSettings):
    """`train_cfg.rpn` and `train_cfg.rcnn`.

    Attributes:
        assigner: Labels each prior. MMRotate's work too, if they compare rotated boxes.
        sampler: Chooses the priors that are trained on. Without one, the MORPN takes all.
        allowed_border: Priors whose centre is further outside the image are ignored, unless this
            is negative.
        pos_weight: The weight of positive samples in the classification loss, if positive.
    """

    assigner: Any
    sampler: Any = None
    allowed_border: float = -1
    pos_weight: float = -1
    debug: Literal[False] = False  # MMRotate's configs carry it, and nothing implements it.


class TrainSections(BaseSettings):
    """`train_cfg`. `parts` lists the networks that learn, of "morpn" and "odn"."""

    rpn: Any = None
    rpn_proposal: Any = None
    rcnn: Any = None
    parts: list[str] | None = None


class TestSections(BaseSettings):
    """`test_cfg`."""

    rpn: Any
    rcnn: Any = None

"""RFCCD's `train_cfg` and `test_cfg`. Lengths are in the pixels that the network sees."""

from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from mmaerial.models.settings import BaseSettings

Share = Annotated[float, Field(ge=0, le=1)]


class ProposalSettings(BaseSettings):
    """What one proposer keeps of one block. The keys are those of mmdet's `RPNHead`.

    Attributes:
        nms_pre: The most boxes of each feature map that go into NMS.
        nms: The config of mmcv's NMS.
        min_bbox_size: Boxes with a shorter side are dropped.
        max_per_img: The most boxes after NMS.
        score_thr: The score that a proposal must exceed.
    """

    nms_pre: PositiveInt = 1000
    nms: dict[str, Any] = {"type": "nms", "iou_threshold": 0.5}
    min_bbox_size: float = 2
    max_per_img: PositiveInt = 20
    score_thr: Share = 0


class TrainSettings(BaseSettings):
    """`model.train_cfg`.

    Attributes:
        parts: The networks that train; the others are frozen. The default is all of them.
        proposals: The proposals among which false alarms are sought.
        people: The most patches of people that the classifier sees in a step.
        false_alarms: The most patches of false alarms, the strongest first.
        jitter: The deviation of the centre and the size of a person's box, as a share of its sides.
        proposed_score: If set, the classifier learns only from people proposed above this score.
    """

    parts: list[Literal["rpn", "fpn", "classifier"]] | None = None
    proposals: ProposalSettings = ProposalSettings()
    people: NonNegativeInt = 4
    false_alarms: NonNegativeInt = 8
    jitter: NonNegativeFloat = 0.1
    proposed_score: Share | None = None


class PredictSettings(BaseSettings):
    """`model.test_cfg`.

    Attributes:
        brightness: Darker photos are brightened until their highlights reach this, of 255.
        block: The side of the blocks that the proposers run on.
        overlap: How far neighbouring blocks overlap.
        proposals: The proposals that the classifier judges.
        union_iou: An RPN box is dropped if its IoU with an FPN box is above this.
        patience: If set, proposals are judged from the strongest down, and the rest are dropped
            once this many in a row have failed. That bounds the work on empty ground, and lets it
            grow in a crowd.
        proposal_weight: The proposer's share in the score, a geometric mean with the classifier's.
        second_look_thr: Patches that score above this are judged in all four right-angle turns.
        score_thr: The score that a detection must exceed.
        nms_iou: Of two detections with an IoU above this, the weaker is dropped.
        nms_cover: The same for the share of the smaller box that lies in the other, so that a
            person's legs get no box of their own.
    """

    brightness: Annotated[float, Field(ge=0, le=255)] = 0
    block: PositiveInt = 500
    overlap: NonNegativeInt = 100
    proposals: ProposalSettings = ProposalSettings(score_thr=0.5)
    union_iou: Share = 0.5
    patience: PositiveInt | None = None
    proposal_weight: Share = 0
    second_look_thr: Share = 1
    score_thr: Share = 0.05
    nms_iou: Share = 0.3
    nms_cover: Share = 1

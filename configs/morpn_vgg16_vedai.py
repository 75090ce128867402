# The paper's architecture, trained on crops with the light model's losses. docs/methods.md gives
# the reasons, and `morpn_vgg16_literal_vedai` has the paper's own recipe.
_base_ = [
    "_base_/models/morpn_vgg16.py",
    "_base_/datasets/vedai_crops.py",
    "_base_/schedules/vgg.py",
    "_base_/runtime.py",
]

model = dict(
    backbone=dict(channels_last=True),
    rpn_head=dict(
        loss_cls=dict(type="mmdet.FocalLoss", use_sigmoid=True),
        loss_bbox=dict(beta=0.05, loss_weight=1.0),
    ),
    roi_head=dict(
        backbone=dict(channels_last=True),
        gt_copies=4,
        gt_jitter=0.2,
        bbox_roi_extractor=dict(margin=8),
        bbox_head=dict(
            dropout=0.0,
            bbox_coder=dict(target_stds=(0.1, 0.1, 0.2, 0.2, 0.1)),
            loss_bbox=dict(beta=0.3, loss_weight=0.5),
        ),
    ),
    train_cfg=dict(
        rpn=dict(sampler=dict(_delete_=True, type="mmdet.PseudoSampler")),
        rpn_proposal=dict(nms_pre=256, nms=dict(iou_threshold=0.6), max_per_img=48),
        rcnn=dict(sampler=dict(num=32)),
    ),
    test_cfg=dict(
        rpn=dict(score_thr=0.03, nms=dict(iou_threshold=0.5)),
        rcnn=dict(score_thr=0.02, nms=dict(iou_threshold=0.2), proposal_weight=0.5),
    ),
)
train_cfg = dict(max_iters=10000, val_interval=2500)
inference = dict(tile=1024, overlap=128, score=0.5, gsd=0.125, half=True)
predecessor = dict(name="morpn_vgg16_literal_vedai")

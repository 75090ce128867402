# The paper's model with its own labels, box loss and SGD, which learn slowly: docs/methods.md.
_base_ = [
    "../_base_/models/morpn_vgg16.py",
    "../_base_/datasets/vedai_1024.py",
    "../_base_/schedules/paper_40k.py",
    "../_base_/runtime.py",
]

rule = dict(assigner=dict(pos_iou=0.7, neg_iou=0.3, max_angle=15), sampler=dict(num=256))
model = dict(
    roi_head=dict(gt_copies=1, gt_jitter=0, bbox_head=dict(loss_bbox=dict(beta=1.0))),
    train_cfg=dict(rpn=rule, rcnn=rule),
)
del rule

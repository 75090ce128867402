# Fast R-CNN on selective search.
_base_ = [
    "mmdet::_base_/models/fast-rcnn_r50_fpn.py",
    "../_base_/models/vgg16_rcnn_parts.py",
    "../_base_/baseline_vgg.py",
]

model = dict(
    data_preprocessor=dict(
        _delete_=True,
        type="mmaerial.ProposalPreprocessor",
        proposer=dict(type="mmaerial.SelectiveSearchProposer"),
    ),
    backbone=dict(_delete_=True, **_base_.pop("vgg16")),
    neck=None,
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=512, featmap_strides=[16]),
        bbox_head=dict(**_base_.pop("vgg_head")),
    ),
    train_cfg=dict(rcnn=dict(sampler=dict(num=128))),
)

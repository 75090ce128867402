_base_ = [
    "mmdet::_base_/models/faster-rcnn_r50-caffe-dc5.py",
    "../_base_/models/vgg16_rcnn_parts.py",
    "../_base_/baseline_vgg.py",
]

model = dict(
    data_preprocessor=dict(_delete_=True, type="mmaerial.HorizontalBoxPreprocessor"),
    backbone=dict(_delete_=True, **_base_.pop("vgg16")),
    rpn_head=dict(in_channels=512, feat_channels=512, anchor_generator=dict(scales=[1, 2, 4])),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=512),
        bbox_head=dict(**_base_.pop("vgg_head")),
    ),
    train_cfg=dict(rpn=dict(allowed_border=-1), rcnn=dict(sampler=dict(num=128))),
    test_cfg=dict(rpn=dict(max_per_img=300)),
)

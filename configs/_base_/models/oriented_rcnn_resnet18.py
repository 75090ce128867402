# Cut to a size that trains on a CPU, for objects of 10 to 60 px.
_base_ = "oriented_rcnn.py"

model = dict(
    backbone=dict(
        _delete_=True,
        type="mmaerial.TimmBackbone",
        model_name="resnet18.tv_in1k",
        out_indices=(1, 2, 3),
        cpu_bfloat16=True,
    ),
    neck=dict(in_channels=[64, 128, 256], out_channels=64, num_outs=3),
    rpn_head=dict(
        in_channels=64, feat_channels=64, anchor_generator=dict(scales=[5], strides=[4, 8, 16])
    ),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=64, featmap_strides=[4, 8, 16]),
        bbox_head=dict(in_channels=64, fc_out_channels=256, num_classes=1),
    ),
    train_cfg=dict(
        rpn=dict(allowed_border=-1),
        rpn_proposal=dict(nms_pre=200, max_per_img=128),
        rcnn=dict(sampler=dict(num=64)),
    ),
    test_cfg=dict(rpn=dict(nms_pre=1000, max_per_img=500)),
)

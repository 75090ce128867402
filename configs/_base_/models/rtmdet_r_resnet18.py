# Cut to a size that trains on a CPU, for objects of 10 to 60 px.
_base_ = "rtmdet_r.py"

model = dict(
    data_preprocessor=dict(
        mean=[123.675, 116.28, 103.53],
        std=[58.395, 57.12, 57.375],
        bgr_to_rgb=True,
        pad_size_divisor=32,
    ),
    backbone=dict(
        _delete_=True,
        type="mmaerial.TimmBackbone",
        model_name="resnet18.tv_in1k",
        out_indices=(2, 3, 4),
        cpu_bfloat16=True,
    ),
    neck=dict(in_channels=[128, 256, 512], norm_cfg=dict(type="BN")),
    bbox_head=dict(
        num_classes=1,
        norm_cfg=dict(type="BN"),
        # The box loss needs sides above zero.
        exp_on_reg=True,
        loss_bbox=dict(
            _delete_=True, type="GDLoss", loss_type="kld", fun="log1p", tau=1.0, loss_weight=2.0
        ),
    ),
)

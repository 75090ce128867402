_base_ = ["../_base_/models/rotated_retinanet.py", "../_base_/baseline.py"]

model = dict(
    backbone=dict(
        _delete_=True,
        type="mmaerial.TimmBackbone",
        model_name="resnet18.tv_in1k",
        out_indices=(2, 3),
        cpu_bfloat16=True,
    ),
    neck=dict(in_channels=[128, 256], out_channels=64, start_level=0, num_outs=2),
    bbox_head=dict(
        num_classes=1,
        in_channels=64,
        feat_channels=64,
        anchor_generator=dict(octave_base_scale=2, strides=[8, 16]),
    ),
)

# Stands in for the paper's YOLO v2, which mmdet lacks, with a ResNet-18 for its Darknet-19.
_base_ = ["../_base_/models/yolov3.py", "../_base_/baseline.py"]

model = dict(
    data_preprocessor=dict(_delete_=True, type="mmaerial.HorizontalBoxPreprocessor"),
    backbone=dict(
        _delete_=True,
        type="mmaerial.TimmBackbone",
        model_name="resnet18.tv_in1k",
        out_indices=(2, 3, 4),
        cpu_bfloat16=True,
    ),
    neck=dict(in_channels=[512, 256, 128], out_channels=[256, 128, 64]),
    bbox_head=dict(num_classes=1, in_channels=[256, 128, 64], out_channels=[512, 256, 128]),
)

_base_ = ["mmdet::_base_/models/ssd300.py", "../_base_/baseline_vgg.py"]

# SSD's own VGG loads Caffe weights by address; timm's conv4_3 and conv5_3 stand in.
model = dict(
    data_preprocessor=dict(_delete_=True, type="mmaerial.HorizontalBoxPreprocessor"),
    backbone=dict(
        _delete_=True,
        type="mmaerial.TimmBackbone",
        model_name="vgg16.tv_in1k",
        out_indices=(3, 4),
        cpu_bfloat16=True,
    ),
    neck=dict(
        in_channels=(512, 512),
        out_channels=(512, 512, 512, 256),
        level_strides=(2, 2),
        level_paddings=(1, 1),
    ),
    bbox_head=dict(
        type="mmaerial.SSDHead",
        num_classes=1,
        in_channels=(512, 512, 512, 256),
        anchor_generator=dict(
            basesize_ratio_range=None,
            input_size=None,
            strides=[8, 16, 32, 64],
            ratios=[[2], [2, 3], [2, 3], [2]],
            min_sizes=[16, 32, 64, 128],
            max_sizes=[32, 64, 128, 256],
        ),
    ),
)

# Stands in for the paper's Faster Z&F, whose backbone has no public weights.
_base_ = "faster_rcnn_vgg16.py"

model = dict(
    backbone=dict(model_name="resnet18.tv_in1k", out_indices=(3,), frozen=[]),
    rpn_head=dict(in_channels=256, feat_channels=256),
    roi_head=dict(
        bbox_roi_extractor=dict(out_channels=256), bbox_head=dict(in_channels=256, pretrained=None)
    ),
)

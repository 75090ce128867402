# The deepest feature map only, as in a plain RPN.
_base_ = "../morpn_light_oirds.py"
model = dict(
    backbone=dict(out_indices=(3,)),
    neck=dict(in_channels=[256], num_outs=1),
    rpn_head=dict(anchor_generator=dict(strides=(16,))),
    roi_head=dict(bbox_roi_extractor=dict(featmap_strides=[16])),
)

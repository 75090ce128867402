# MMRotate's Oriented R-CNN with the MORPN head in place of its oriented RPN.
_base_ = "../baselines/oriented_rcnn.py"

model = dict(
    rpn_head=dict(
        _delete_=True,
        type="mmaerial.MORPNHead",
        in_channels=64,
        feat_channels=64,
        anchor_generator=dict(
            type="mmaerial.OrientedAnchorGenerator",
            strides=(4, 8, 16),
            scales=[(12,), (20,), (32,)],
            ratios=(2.2,),
        ),
        bbox_coder=dict(
            type="mmrotate.DeltaXYWHTRBBoxCoder", angle_version="le90", edge_swap=True, proj_xy=True
        ),
        loss_cls=dict(type="mmdet.FocalLoss", use_sigmoid=True),
        loss_bbox=dict(type="mmdet.SmoothL1Loss", beta=0.05),
    ),
    train_cfg=dict(
        rpn=dict(
            _delete_=True,
            assigner=dict(type="mmaerial.OrientedAssigner", pos_iou=0.45, max_angle=25),
        )
    ),
)

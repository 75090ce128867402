# The light model with MMRotate's oriented RPN in place of the MORPN head.
_base_ = "../morpn_light_oirds.py"

proposals = dict(_delete_=True, nms=dict(type="nms", iou_threshold=0.8), min_bbox_size=0)
model = dict(
    rpn_head=dict(
        _delete_=True,
        _scope_="mmrotate",
        type="OrientedRPNHead",
        in_channels=64,
        feat_channels=64,
        anchor_generator=dict(
            type="mmdet.AnchorGenerator",
            scales=[2, 3],
            ratios=[0.5, 1.0, 2.0],
            strides=[8, 16],
            use_box_type=True,
        ),
        bbox_coder=dict(
            type="MidpointOffsetCoder", angle_version="le90", target_stds=[1, 1, 1, 1, 0.5, 0.5]
        ),
        loss_cls=dict(type="mmdet.CrossEntropyLoss", use_sigmoid=True),
        loss_bbox=dict(type="mmdet.SmoothL1Loss", beta=1 / 9),
    ),
    train_cfg=dict(
        rpn=dict(
            assigner=dict(
                _delete_=True,
                type="mmdet.MaxIoUAssigner",
                pos_iou_thr=0.7,
                neg_iou_thr=0.3,
                min_pos_iou=0.3,
                iou_calculator=dict(type="RBbox2HBboxOverlaps2D"),
            ),
            sampler=dict(
                type="mmdet.RandomSampler", num=256, pos_fraction=0.5, add_gt_as_proposals=False
            ),
            allowed_border=-1,
            pos_weight=-1,
        ),
        rpn_proposal=dict(**proposals, nms_pre=64, max_per_img=32),
    ),
    test_cfg=dict(rpn=dict(**proposals, nms_pre=1000, max_per_img=500)),
)
del proposals

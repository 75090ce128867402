# The paper's parts at a size that trains on a CPU: one ResNet-18 serves both networks.
channels = 64
coder = dict(
    type="mmrotate.DeltaXYWHTRBBoxCoder", angle_version="le90", edge_swap=True, proj_xy=True
)

model = dict(
    type="mmaerial.MORPNDetector",
    data_preprocessor=dict(type="mmaerial.RawImagePreprocessor"),
    backbone=dict(
        type="mmaerial.TimmBackbone",
        model_name="resnet18.tv_in1k",
        out_indices=(2, 3),
        cpu_bfloat16=True,
        channels_last=True,
    ),
    neck=dict(
        type="mmdet.FPN",
        in_channels=[128, 256],
        out_channels=channels,
        num_outs=2,
        norm_cfg=dict(type="BN"),
    ),
    rpn_head=dict(
        type="mmaerial.MORPNHead",
        in_channels=channels,
        feat_channels=channels,
        anchor_generator=dict(
            type="mmaerial.OrientedAnchorGenerator",
            strides=(8, 16),
            scales=(18, 28),
            ratios=(2.2,),
            angles=(0, 30, 60, 90, 120, 150),
        ),
        bbox_coder=coder,
        loss_cls=dict(type="mmdet.FocalLoss", use_sigmoid=True),
        loss_bbox=dict(type="mmdet.SmoothL1Loss", beta=0.05, loss_weight=1.0),
    ),
    roi_head=dict(
        type="mmaerial.ODN",
        gt_copies=4,
        gt_jitter=0.15,
        bbox_roi_extractor=dict(
            type="mmaerial.MOROIExtractor", featmap_strides=[8], output_size=(5, 7), margin=8
        ),
        bbox_head=dict(
            type="mmaerial.ODNHead",
            num_classes=1,
            in_channels=channels,
            roi_feat_size=(5, 7),
            fc_channels=(256, 256),
            dropout=0.0,
            bbox_coder=dict(**coder, target_stds=(0.1, 0.1, 0.2, 0.2, 0.1)),
            loss_cls=dict(type="mmdet.CrossEntropyLoss"),
            loss_bbox=dict(type="mmdet.SmoothL1Loss", beta=0.3, loss_weight=0.5),
        ),
    ),
    train_cfg=dict(
        rpn=dict(
            assigner=dict(type="mmaerial.OrientedAssigner", pos_iou=0.45, neg_iou=0.3, max_angle=25)
        ),
        rpn_proposal=dict(nms_pre=64, nms=dict(iou_threshold=0.7), max_per_img=32),
        rcnn=dict(
            assigner=dict(
                type="mmaerial.OrientedAssigner",
                pos_iou=0.5,
                neg_iou=0.4,
                max_angle=45,
                match_best=False,
            ),
            sampler=dict(type="mmdet.RandomSampler", num=32, pos_fraction=0.5),
        ),
    ),
    test_cfg=dict(
        rpn=dict(score_thr=0.05, nms_pre=20000, nms=dict(iou_threshold=0.5), max_per_img=4000),
        rcnn=dict(score_thr=0.05, nms=dict(iou_threshold=0.2), proposal_weight=0.5),
    ),
)
inference = dict(tile=1024, overlap=128, score=0.5, gsd=0.15, half=True)
del channels, coder

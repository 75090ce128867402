# The paper's model: two VGG-16 networks that share nothing. docs/methods.md gives the reasons for
# its labels and losses.
vgg16 = dict(
    type="mmaerial.TimmBackbone",
    model_name="vgg16.tv_in1k",
    # conv1 and conv2 stay as ImageNet left them, as in Faster R-CNN.
    frozen=["features_0.", "features_2.", "features_5.", "features_7."],
    cpu_bfloat16=True,
)
equation_1 = dict(
    bbox_coder=dict(
        type="mmrotate.DeltaXYWHTRBBoxCoder", angle_version="le90", edge_swap=True, proj_xy=True
    ),
    loss_cls=dict(type="mmdet.CrossEntropyLoss"),
)
loss_bbox = dict(type="mmdet.SmoothL1Loss", loss_weight=10.0)
assigner = dict(type="mmaerial.OrientedAssigner")
sampler = dict(type="mmdet.RandomSampler", pos_fraction=0.5)

model = dict(
    type="mmaerial.MORPNDetector",
    data_preprocessor=dict(type="mmaerial.RawImagePreprocessor", pad_size_divisor=16),
    backbone=dict(**vgg16, out_indices=(3, 4)),  # conv4_3 and conv5_3
    rpn_head=dict(
        type="mmaerial.MORPNHead",
        in_channels=512,
        feat_channels=512,
        anchor_generator=dict(
            type="mmaerial.OrientedAnchorGenerator",
            strides=(8, 16),
            scales=(8, 16, 32, 64),
            ratios=(1, 2, 0.5),
            angles=(0, 30, 60, 90, 120, 150),
        ),
        loss_bbox=dict(**loss_bbox, beta=1.0),
        **equation_1,
    ),
    roi_head=dict(
        type="mmaerial.ODN",
        backbone=dict(**vgg16, out_indices=(4,)),
        gt_copies=8,
        gt_jitter=0.25,
        bbox_roi_extractor=dict(
            type="mmaerial.MOROIExtractor", featmap_strides=[16], output_size=7
        ),
        bbox_head=dict(
            type="mmaerial.ODNHead",
            num_classes=1,
            in_channels=512,
            roi_feat_size=7,
            fc_channels=(4096, 4096),
            pretrained="vgg16.tv_in1k",
            cpu_bfloat16=True,
            loss_bbox=dict(**loss_bbox, beta=0.1),
            **equation_1,
        ),
    ),
    train_cfg=dict(
        rpn=dict(
            assigner=dict(**assigner, pos_iou=0.5, neg_iou=0.3, max_angle=15),
            sampler=dict(**sampler, num=1024),
        ),
        rpn_proposal=dict(nms_pre=2000, nms=dict(iou_threshold=0.7), max_per_img=1000),
        rcnn=dict(
            assigner=dict(**assigner, pos_iou=0.5, neg_iou=0.4, max_angle=45),
            sampler=dict(**sampler, num=256),
        ),
    ),
    test_cfg=dict(
        rpn=dict(nms_pre=2000, nms=dict(iou_threshold=0.7), max_per_img=300),
        rcnn=dict(score_thr=0.05, nms=dict(iou_threshold=0.1)),
    ),
)
del vgg16, equation_1, loss_bbox, assigner, sampler

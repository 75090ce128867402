# Section 3.1 of the RFCCD paper. It names no backbones for the proposers: these are the ones of
# the Faster R-CNN and FPN papers that it cites.
rpn_head = dict(
    _scope_="mmdet",
    type="RPNHead",
    loss_bbox=dict(type="L1Loss"),
    train_cfg=dict(
        assigner=dict(
            type="MaxIoUAssigner",
            pos_iou_thr=0.7,
            neg_iou_thr=0.3,
            min_pos_iou=0.1,
            ignore_iof_thr=0.5,
        ),
        sampler=dict(type="RandomSampler", num=256, pos_fraction=0.5, add_gt_as_proposals=False),
        allowed_border=-1,
        pos_weight=-1,
    ),
)
anchors = dict(type="AnchorGenerator", ratios=[0.5, 1.0, 2.0])
vgg16 = dict(
    type="mmaerial.TimmBackbone",
    model_name="vgg16.tv_in1k",
    frozen=["features_0.", "features_2.", "features_5.", "features_7."],
    cpu_bfloat16=True,
)
proposals = dict(nms_pre=1000, nms=dict(type="nms", iou_threshold=0.5), min_bbox_size=2)
model = dict(
    type="mmaerial.RFCCD",
    data_preprocessor=dict(type="mmaerial.RawImagePreprocessor"),
    backbone={},  # mmdet's `init_detector` looks for this key.
    rpn=dict(
        type="mmaerial.BlockProposer",
        backbone=dict(**vgg16, out_indices=(4,)),
        head=dict(
            **rpn_head,
            in_channels=512,
            feat_channels=512,
            anchor_generator=dict(**anchors, strides=[16], scales=[2, 4, 6]),
        ),
    ),
    fpn=dict(
        type="mmaerial.BlockProposer",
        backbone=dict(
            type="mmaerial.TimmBackbone",
            model_name="resnet50.a1_in1k",
            out_indices=(1, 2, 3, 4),
            cpu_bfloat16=True,
        ),
        neck=dict(
            type="mmdet.FPN", in_channels=[256, 512, 1024, 2048], out_channels=256, num_outs=4
        ),
        head=dict(
            **rpn_head,
            in_channels=256,
            feat_channels=256,
            anchor_generator=dict(**anchors, strides=[4, 8, 16, 32], scales=[6]),
        ),
    ),
    classifier=dict(
        type="mmaerial.PatchClassifier",
        patch=dict(side=81, backbone=dict(type="mmaerial.ShallowNet"), grid=4, features=256),
        context=dict(side=243, backbone=dict(**vgg16, out_indices=(5,)), grid=7, features=256),
    ),
    deviation=dict(type="mmaerial.DeviationFilter", minimum=15),
    train_cfg=dict(
        proposals=dict(**proposals, score_thr=0, max_per_img=16),
        people=4,
        false_alarms=8,
        jitter=0.1,
    ),
    test_cfg=dict(
        block=500,
        overlap=100,
        proposals=dict(**proposals, score_thr=0.5, max_per_img=20),
        union_iou=0.5,
        score_thr=0.05,
        nms_iou=0.3,
    ),
)
# RFCCD cuts its own blocks; only mosaics are larger than one tile.
inference = dict(tile=4096, overlap=256, score=0.5, trust_altitude=False)
del rpn_head, anchors, vgg16, proposals

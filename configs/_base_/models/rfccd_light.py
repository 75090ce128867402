# RFCCD for a CPU. It sees photos at half size, where a HERIDAL person is about 30 px long, so its
# patches of 40 and 120 px cover the same ground as the paper's.
mobilenet = dict(type="mmaerial.TimmBackbone", model_name="mobilenetv4_conv_small.e2400_r224_in1k")
rpn_head = dict(
    _scope_="mmdet",
    type="RPNHead",
    init_cfg=dict(
        type="Normal",
        layer="Conv2d",
        std=0.01,
        override=dict(type="Normal", name="rpn_cls", std=0.01, bias_prob=0.01),
    ),
    loss_cls=dict(type="FocalLoss", use_sigmoid=True),
    loss_bbox=dict(type="L1Loss", loss_weight=0.5),
    train_cfg=dict(
        assigner=dict(
            type="MaxIoUAssigner",
            pos_iou_thr=0.4,
            neg_iou_thr=0.25,
            min_pos_iou=0.05,
            gt_max_assign_all=False,
            ignore_iof_thr=0.2,
        ),
        allowed_border=-1,
        pos_weight=-1,
    ),
)
anchors = dict(type="AnchorGenerator", ratios=[1.0], center_offset=0.5)
nms = dict(nms=dict(type="nms", iou_threshold=0.4), min_bbox_size=2)
model = dict(
    type="mmaerial.RFCCD",
    data_preprocessor=dict(type="mmaerial.RawImagePreprocessor"),
    backbone={},  # mmdet's `init_detector` looks for this key.
    rpn=dict(
        type="mmaerial.BlockProposer",
        backbone=dict(**mobilenet, out_indices=(3,)),
        head=dict(
            **rpn_head,
            in_channels=96,
            feat_channels=48,
            anchor_generator=dict(**anchors, strides=[16], scales=[1.6]),
        ),
    ),
    fpn=dict(
        type="mmaerial.BlockProposer",
        backbone=dict(**mobilenet, out_indices=(2, 3)),
        neck=dict(
            type="mmdet.FPN",
            in_channels=[64, 96],
            out_channels=32,
            num_outs=2,
            norm_cfg=dict(type="BN"),
        ),
        head=dict(
            **rpn_head,
            in_channels=32,
            feat_channels=32,
            anchor_generator=dict(**anchors, strides=[8, 16], scales=[2.4]),
        ),
    ),
    classifier=dict(
        type="mmaerial.PatchClassifier",
        patch=dict(
            side=40,
            input_side=64,
            backbone=dict(
                type="mmaerial.TimmBackbone",
                model_name="resnet18.tv_in1k",
                out_indices=(3,),
                cpu_bfloat16=True,
            ),
            grid=2,
            features=192,
        ),
        context=dict(
            side=120,
            input_side=96,
            backbone=dict(**mobilenet, out_indices=(3,)),
            grid=3,
            features=64,
        ),
        hidden=128,
    ),
    deviation=dict(type="mmaerial.DeviationFilter", minimum=1),
    train_cfg=dict(
        proposals=dict(**nms, nms_pre=48, score_thr=0, max_per_img=12),
        people=14,
        false_alarms=26,
        jitter=0.1,
    ),
    test_cfg=dict(
        block=1056,
        overlap=64,
        proposals=dict(**nms, nms_pre=3000, score_thr=0.12, max_per_img=1000),
        union_iou=0.5,
        proposal_weight=0.3,
        score_thr=0.05,
        nms_iou=0.25,
    ),
)
# A drone's altitude counts from its take-off point. Scaling by it on a hillside would hide people.
inference = dict(
    scale=0.5,
    gsd=0.04,
    trust_altitude=False,
    tile=2112,
    overlap=128,
    score=0.5,
    backend="int8",
    half=True,
)
del mobilenet, rpn_head, anchors, nms

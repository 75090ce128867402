# The RFCCD of `people-starter`. One small FPN proposes people of 11 to 80 px, and frozen DINOv2
# features judge the strongest proposals.
nms = dict(nms=dict(type="nms", iou_threshold=0.3), min_bbox_size=2)
model = dict(
    type="mmaerial.RFCCD",
    data_preprocessor=dict(type="mmaerial.RawImagePreprocessor"),
    backbone={},  # mmdet's `init_detector` looks for this key.
    fpn=dict(
        type="mmaerial.BlockProposer",
        backbone=dict(
            type="mmaerial.TimmBackbone",
            model_name="mobilenetv4_conv_small.e2400_r224_in1k",
            out_indices=(2, 3),
        ),
        neck=dict(
            type="mmdet.FPN",
            in_channels=[64, 96],
            out_channels=48,
            num_outs=2,
            norm_cfg=dict(type="BN"),
        ),
        head=dict(
            _scope_="mmdet",
            type="RPNHead",
            in_channels=48,
            feat_channels=48,
            init_cfg=dict(
                type="Normal",
                layer="Conv2d",
                std=0.01,
                override=dict(type="Normal", name="rpn_cls", std=0.01, bias_prob=0.01),
            ),
            anchor_generator=dict(
                type="AnchorGenerator",
                strides=[8, 16],
                scales=[1.8, 2.8],
                ratios=[1.0],
                center_offset=0.5,
            ),
            loss_cls=dict(type="FocalLoss", use_sigmoid=True),
            loss_bbox=dict(type="L1Loss", loss_weight=0.3),
            train_cfg=dict(
                assigner=dict(
                    type="MaxIoUAssigner",
                    iou_calculator=dict(type="mmaerial.SquareOverlaps"),
                    pos_iou_thr=0.45,
                    neg_iou_thr=0.3,
                    min_pos_iou=0.05,
                    gt_max_assign_all=False,
                    ignore_iof_thr=0.2,
                ),
                allowed_border=-1,
                pos_weight=-1,
            ),
        ),
    ),
    classifier=dict(
        type="mmaerial.ViTClassifier",
        backbone=dict(
            type="mmaerial.FrozenViT",
            model_name="vit_small_patch14_dinov2.lvd142m",
            side=84,
            out_indices=(6, 9),
        ),
    ),
    rarity=dict(type="mmaerial.ColourRarity"),
    deviation=dict(type="mmaerial.DeviationFilter"),
    train_cfg=dict(
        proposals=dict(**nms, nms_pre=48, score_thr=0.08, max_per_img=12),
        people=10,
        false_alarms=16,
        jitter=0.08,
        proposed_score=0.15,
    ),
    test_cfg=dict(
        brightness=160,
        block=2112,
        overlap=96,
        proposals=dict(**nms, nms_pre=12000, score_thr=0.15, max_per_img=4000),
        patience=64,
        proposal_weight=0.55,
        score_thr=0.05,
        nms_iou=0.25,
        nms_cover=0.7,
    ),
)
# A drone's altitude counts from its take-off point. Scaling by it on a hillside would hide people.
inference = dict(
    scale=0.5,
    gsd=0.04,
    trust_altitude=False,
    scales=(1, 0.4),
    object_size=(14, 80),
    enlarge=2.5,
    enlarge_pixels=3.2e6,
    size_prior=0.25,
    tile=2112,
    overlap=128,
    # At these, the pasted validation photos average under 10 other boxes each, and under 0.5.
    score=0.3,
    strong_score=0.6,
    backend="int8",
    half=True,
    thermal=False,
)
# Weights of the first `people-starter`'s kind open with this config's model instead.
predecessor = dict(name="rfccd_starter_people")
del nms

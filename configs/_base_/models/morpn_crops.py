# A very cheap proposer, and a strong ODN that sees only crops.
_base_ = "morpn_light.py"

model = dict(
    backbone=dict(model_name="mobilenetv4_conv_small.e2400_r224_in1k", cpu_bfloat16=False),
    neck=dict(in_channels=[64, 96], out_channels=40, act_cfg=dict(type="ReLU")),
    rpn_head=dict(in_channels=40, feat_channels=40),
    roi_head=dict(
        type="mmaerial.CropODN",
        gt_copies=2,
        gt_jitter=0.2,
        backbone=dict(
            type="mmaerial.TimmBackbone",
            model_name="resnet18.tv_in1k",
            out_indices=(3,),
            cpu_bfloat16=True,
        ),
        bbox_roi_extractor=dict(
            _delete_=True, type="mmaerial.RotatedCropExtractor", output_size=(48, 64)
        ),
        bbox_head=dict(
            in_channels=256,
            roi_feat_size=(3, 4),
            fc_channels=(256,),
            loss_bbox=dict(loss_weight=1.0),
        ),
    ),
    train_cfg=dict(
        rpn_proposal=dict(nms_pre=48, nms=dict(iou_threshold=0.3), max_per_img=7),
        rcnn=dict(assigner=dict(pos_iou=0.4, neg_iou=0.3, max_angle=90), sampler=dict(num=8)),
    ),
    test_cfg=dict(
        rpn=dict(score_thr=0.07, nms=dict(iou_threshold=0.45), weak_thr=0.35, weak_per_img=20),
        # An OIRDS label is where all raters' outlines agree, so it teaches boxes a pixel too tight.
        rcnn=dict(score_thr=0.01, second_look_thr=0.05, proposal_weight=0.25, grow=1),
    ),
)
inference = dict(backend="int8", score=0.3)

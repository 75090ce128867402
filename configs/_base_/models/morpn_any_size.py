# The crop model for objects from 11 to 100 px long, which is enough for a search over scales.
_base_ = "morpn_crops.py"

model = dict(
    rpn_head=dict(anchor_generator=dict(scales=[(13, 22), (28, 46)])),
    roi_head=dict(gt_copies=1),
    train_cfg=dict(rpn_proposal=dict(nms_pre=64, max_per_img=10)),
    test_cfg=dict(
        rpn=dict(weak_thr=0.25, weak_per_img=6, weak_per_megapixel=30),
        rcnn=dict(
            one_class_per_object=True, proposal_weight=0.5, second_look_thr=0.2, second_look_max=0.9
        ),
    ),
)
inference = dict(
    score=0.5,
    scales=(1, 1 / 3),
    object_size=(16, 110),
    enlarge=2,
    enlarge_pixels=100_000,
    size_prior=0.5,
    thermal=False,
)

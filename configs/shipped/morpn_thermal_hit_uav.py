# The shipped model `thermal`. People in these frames are about 19 px long, and rather square.
_base_ = [
    "../_base_/models/morpn_any_size.py",
    "../_base_/datasets/hit_uav.py",
    "../_base_/schedules/crops.py",
    "../_base_/runtime.py",
]

load_from = "vehicles"
model = dict(
    rpn_head=dict(anchor_generator=dict(scales=[(11, 19), (30, 52)], ratios=(1.8,))),
    roi_head=dict(bbox_head=dict(num_classes=2)),
    test_cfg=dict(
        rpn=dict(weak_per_img=16),
        rcnn=dict(grow=0, proposal_weight=0.3, nms=dict(iou_threshold=0.35)),
    ),
)
# People and cars differ threefold in size, so neither makes the other unlikely.
inference = dict(gsd=0.06, usual_size=22, size_prior=0, thermal=True)
train_cfg = dict(max_iters=15000, val_interval=5000)

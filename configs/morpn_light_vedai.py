_base_ = [
    "_base_/models/morpn_light.py",
    "_base_/datasets/vedai_crops.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]

model = dict(
    rpn_head=dict(anchor_generator=dict(scales=(22, 36))),
    train_cfg=dict(rpn_proposal=dict(nms_pre=128)),
)
train_cfg = dict(max_iters=3400)
inference = dict(gsd=0.125)

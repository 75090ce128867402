# Horizontal anchors only. Boxes are still regressed to any angle.
_base_ = "../morpn_light_oirds.py"
model = dict(
    rpn_head=dict(anchor_generator=dict(angles=(0, 90))),
    train_cfg=dict(rpn=dict(assigner=dict(max_angle=45))),
)

# The MORPN paper's "cascaded" model: its own two networks, without orientation.
_base_ = [
    "../_base_/models/morpn_vgg16.py",
    "../_base_/datasets/oirds.py",
    "../_base_/schedules/morpn_40k.py",
    "../_base_/runtime.py",
]

coder = dict(_delete_=True, type="mmaerial.UprightBoxCoder")
any_angle = dict(assigner=dict(max_angle=90))
model = dict(
    data_preprocessor=dict(upright_truth=True),
    rpn_head=dict(anchor_generator=dict(angles=(0,)), bbox_coder=dict(coder)),
    roi_head=dict(bbox_head=dict(bbox_coder=dict(coder))),
    train_cfg=dict(rpn=any_angle, rcnn=any_angle),
)
train_cfg = dict(max_iters=2000)
inference = dict(gsd=0.15)
del coder, any_angle

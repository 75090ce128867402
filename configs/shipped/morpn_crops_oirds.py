# The first round on OIRDS.
_base_ = [
    "../_base_/models/morpn_crops.py",
    "../_base_/datasets/oirds.py",
    "../_base_/schedules/cosine.py",
    "../_base_/runtime.py",
]

train_cfg = dict(max_iters=7500)
optim_wrapper = dict(
    optimizer=dict(lr=2e-3), paramwise_cfg=dict(custom_keys=dict(roi_head=dict(lr_mult=0.25)))
)

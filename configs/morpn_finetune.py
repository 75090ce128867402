# Tunes `vehicles` on your own labels, of any number of classes: set data_root.
_base_ = [
    "_base_/models/morpn_any_size.py",
    "_base_/datasets/custom.py",
    "_base_/schedules/crops.py",
    "_base_/runtime.py",
]

load_from = "vehicles"
train_cfg = dict(max_iters=1500, val_interval=500)
optim_wrapper = dict(optimizer=dict(lr=6e-4))
model = dict(
    backbone=dict(pretrained=False),
    roi_head=dict(backbone=dict(pretrained=False)),
    test_cfg=dict(rcnn=dict(grow=0)),
)
# Your objects may have any size, in any kind of light.
inference = dict(gsd=None, size_prior=0, thermal=None)

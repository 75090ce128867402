# The light model on your own labels, from ImageNet weights: set data_root.
_base_ = [
    "_base_/models/morpn_light.py",
    "_base_/datasets/custom.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]
inference = dict(gsd=None)

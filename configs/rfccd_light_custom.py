# For your own photos of people, with VOC, COCO or YOLO labels: set data_root.
_base_ = [
    "_base_/models/rfccd_light.py",
    "_base_/datasets/people_custom.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]
train_cfg = dict(max_iters=5000)
optim_wrapper = dict(
    optimizer=dict(lr=2e-3), paramwise_cfg=dict(custom_keys=dict(classifier=dict(lr_mult=0.25)))
)

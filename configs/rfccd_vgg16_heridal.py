_base_ = [
    "_base_/models/rfccd_vgg16.py",
    "_base_/datasets/heridal.py",
    "_base_/schedules/rfccd_40k.py",
    "_base_/runtime.py",
]

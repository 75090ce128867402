_base_ = [
    "_base_/models/morpn_light.py",
    "_base_/datasets/oirds.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]

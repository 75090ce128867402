# The shipped model `vehicles-dota`.
_base_ = [
    "../_base_/models/morpn_vehicles.py",
    "../_base_/datasets/vehicles_isaid.py",
    "../_base_/schedules/crops.py",
    "../_base_/runtime.py",
]

load_from = "work_dirs/oirds_rounds.safetensors"  # The card of `vehicles` says how to make it.
model = dict(
    roi_head=dict(bbox_head=dict(num_classes=2)),
    # On validation data, `skip_power` gains as much precision as it costs recall.
    test_cfg=dict(rcnn=dict(skip_power=1.5, grow=0, nms=dict(iou_threshold=0.3))),
)
inference = dict(score=0.38)
train_cfg = dict(max_iters=11000, val_interval=5500)

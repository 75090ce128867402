# The model of any size, set so that a full car park needs few crops a vehicle.
_base_ = "morpn_any_size.py"

model = dict(
    test_cfg=dict(
        rpn=dict(one_per_place=True, max_per_img=10000),
        rcnn=dict(lead_iou=0.1, same_object_iou=0.3),
    )
)
inference = dict(tile=1600)  # Less of a photo is seen twice.

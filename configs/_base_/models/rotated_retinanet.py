# The model alone, without the data and the schedule that it comes with.
_base_ = "mmrotate::rotated_retinanet/rotated-retinanet-rbox-le90_r50_fpn_1x_dota.py"
[_base_.pop(key) for key in list(_base_) if key != "model"]

# The model alone, without the data and the schedule that it comes with.
_base_ = "mmrotate::rotated_rtmdet/rotated_rtmdet_tiny-3x-dota.py"
[_base_.pop(key) for key in list(_base_) if key != "model"]

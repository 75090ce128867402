# The model alone, without the data and the schedule that it comes with.
_base_ = "mmdet::yolo/yolov3_d53_8xb8-320-273e_coco.py"
[_base_.pop(key) for key in list(_base_) if key != "model"]

_base_ = ["../_base_/models/oriented_rcnn_resnet18.py", "../_base_/baseline.py"]

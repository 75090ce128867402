_base_ = ["../_base_/models/rtmdet_r_resnet18.py", "../_base_/baseline.py"]

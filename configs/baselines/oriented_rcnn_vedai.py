_base_ = ["../_base_/models/oriented_rcnn_resnet18.py", "../_base_/baseline_vedai.py"]

optim_wrapper = dict(optimizer=dict(lr=1e-3))

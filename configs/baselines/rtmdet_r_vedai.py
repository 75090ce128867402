_base_ = ["../_base_/models/rtmdet_r_resnet18.py", "../_base_/baseline_vedai.py"]

optim_wrapper = dict(optimizer=dict(lr=1e-3))

# The baselines' data, with the rates of the MORPN paper's model.
_base_ = ["datasets/oirds.py", "schedules/vgg.py", "runtime.py"]
train_cfg = dict(max_iters=2000)
inference = dict(gsd=0.15)

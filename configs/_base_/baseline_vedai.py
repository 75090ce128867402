# What the baselines share with `morpn_light_vedai`.
_base_ = ["datasets/vedai_crops.py", "schedules/cosine.py", "runtime.py"]
train_cfg = dict(max_iters=3400)
inference = dict(gsd=0.125, half=True)

# What the baselines share with `morpn_light_oirds`.
_base_ = ["datasets/oirds.py", "schedules/cosine.py", "runtime.py"]
inference = dict(gsd=0.15)

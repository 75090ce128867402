# The shipped model `vehicles`: after the rounds on OIRDS, more sizes and more kinds of ground.
_base_ = [
    "../_base_/models/morpn_vehicles.py",
    "../_base_/datasets/vehicles_open.py",
    "../_base_/schedules/crops.py",
    "../_base_/runtime.py",
]

load_from = "work_dirs/oirds_rounds.safetensors"  # The card of `vehicles` says how to make it.
train_cfg = dict(max_iters=7500)
inference = dict(enlarge_pixels=600_000)

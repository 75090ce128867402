# The first round of `people-starter`: its proposer alone.
_base_ = [
    "../_base_/models/rfccd_dino.py",
    "../_base_/datasets/people_rough_ground.py",
    "../_base_/schedules/cosine.py",
    "../_base_/runtime.py",
]
model = dict(classifier=None)
train_cfg = dict(max_iters=18000)
optim_wrapper = dict(optimizer=dict(lr=2e-3))

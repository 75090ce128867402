# Tunes `people-starter` on the output of `mmaerial labels`. Its non-commercial terms carry over.
_base_ = [
    "_base_/models/rfccd_dino.py",
    "_base_/datasets/people_custom.py",
    "_base_/schedules/cosine.py",
    "_base_/runtime.py",
]
load_from = "people-starter"
train_cfg = dict(max_iters=500)
optim_wrapper = dict(optimizer=dict(lr=3e-4))
# Weights that were tuned from the first `people-starter` took no second look.
predecessor = dict(options={"model.test_cfg.second_look_thr": 1})

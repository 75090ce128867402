# After rfccd_light_people, a second round for its classifier. It made the first `people-starter`.
_base_ = "../rfccd_light_people.py"

load_from = "work_dirs/rfccd_light_people/weights.safetensors"
model = dict(train_cfg=dict(parts=["classifier"], proposed_score=0.25, people=14, false_alarms=34))
train_cfg = dict(max_iters=2500)

model.update(test_cfg=dict(second_look_thr=0.1))
# The lowest scores at which each flight photo left out of training has at most 10 false alarms,
# and none.
inference = dict(score=0.36, strong_score=0.65)
test_evaluator = dict(score=0.36)

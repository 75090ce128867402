# The shipped model `people-starter`: after rfccd_dino_proposer, a second round for the classifier.
_base_ = [
    "../_base_/models/rfccd_dino.py",
    "../_base_/datasets/people_rough_ground.py",
    "../_base_/schedules/cosine.py",
    "../_base_/runtime.py",
]
first_round = "work_dirs/rfccd_dino_proposer/weights.safetensors"
model = dict(
    fpn=dict(init_cfg=dict(type="Pretrained", checkpoint=first_round, prefix="fpn")),
    train_cfg=dict(parts=["classifier"]),
)
train_cfg = dict(max_iters=1200, val_interval=1200)
optim_wrapper = dict(optimizer=dict(lr=1e-3, weight_decay=0.1))
del first_round
val_evaluator = dict(score=0.3)
test_evaluator = dict(score=0.3)

# The paper's networks on a CPU, without HERIDAL's training set. After `rfc_vgg16_short`, this round
# trains the classifier with its context branch, whose convolutions stay as ImageNet left them.
_base_ = [
    "_base_/models/rfccd_vgg16.py",
    "_base_/datasets/people_full_size.py",
    "_base_/schedules/rfccd_40k.py",
    "_base_/runtime.py",
]


def first_round(prefix):
    weights = "work_dirs/rfc_vgg16_short/weights.safetensors"
    return dict(init_cfg=dict(type="Pretrained", checkpoint=weights, prefix=prefix))


model = dict(
    rpn=first_round("rpn"),
    fpn=first_round("fpn"),
    classifier=dict(
        patch=first_round("classifier.branches.0"),
        context=dict(backbone=dict(frozen=["features_"])),
    ),
    train_cfg=dict(parts=["classifier"], people=4, false_alarms=6),
)
# The context is 243 px wide.
for source in _base_.train_dataloader.dataset.datasets:
    source.dataset.pipeline[2].size = 320
train_dataloader = dict(batch_size=2)
train_cfg = dict(max_iters=250)
optim_wrapper = dict(optimizer=dict(lr=3e-4))
_base_.param_scheduler[0].end = 20
del first_round, source

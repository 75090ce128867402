# The first round of `rfccd_vgg16_short`: both proposers, and the classifier without context.
_base_ = [
    "../_base_/models/rfccd_vgg16.py",
    "../_base_/datasets/people_full_size.py",
    "../_base_/schedules/rfccd_40k.py",
    "../_base_/runtime.py",
]
model = dict(
    classifier=dict(context=None),
    deviation=None,
    train_cfg=dict(people=12, false_alarms=20),
)
train_cfg = dict(max_iters=700)

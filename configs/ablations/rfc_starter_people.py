# The second round of `rfccd_starter_people` without the context branch.
_base_ = "../shipped/rfccd_starter_people.py"


def first_round(prefix):
    return dict(init_cfg=dict(type="Pretrained", checkpoint=_base_.load_from, prefix=prefix))


load_from = None
model = dict(
    rpn=first_round("rpn"),
    fpn=first_round("fpn"),
    classifier=dict(context=None, patch=first_round("classifier.branches.0")),
    deviation=None,
)

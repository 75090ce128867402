# VGG-16 has no normalisation, so its ImageNet layers take small steps.
_base_ = "cosine.py"

train_cfg = dict(max_iters=40000, val_interval=2000)
optim_wrapper = dict(
    optimizer=dict(lr=5e-4),
    clip_grad=None,
    paramwise_cfg=dict(
        custom_keys=dict(
            backbone=dict(lr_mult=0.1),
            fcs=dict(lr_mult=0.05),
            fc_cls=dict(lr_mult=0.2),
            fc_reg=dict(lr_mult=0.2),
        )
    ),
)

# The RFCCD paper gives no schedule. VGG-16 has no normalisation, so it takes small steps.
_base_ = "cosine.py"

train_cfg = dict(max_iters=40000, val_interval=2000)
optim_wrapper = dict(
    optimizer=dict(lr=5e-4),
    paramwise_cfg=dict(
        custom_keys={
            "rpn.backbone": dict(lr_mult=0.1),
            "fpn.backbone": dict(lr_mult=0.5),
            "classifier.branches.1.backbone": dict(lr_mult=0.1),
        }
    ),
)

# The ODN's ResNet learns more slowly than the proposer.
_base_ = "cosine.py"

train_cfg = dict(val_interval=2500)
optim_wrapper = dict(
    optimizer=dict(lr=1.5e-3), paramwise_cfg=dict(custom_keys=dict(roi_head=dict(lr_mult=0.25)))
)

# After a short warm-up the rate falls until train_cfg.max_iters, whatever that is set to.
train_cfg = dict(type="IterBasedTrainLoop", max_iters=2000, val_interval=1000)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="AdamW", lr=1e-3, weight_decay=0.05, fused=True),
    clip_grad=dict(max_norm=10, foreach=True),
)
param_scheduler = [
    dict(type="LinearLR", by_epoch=False, start_factor=0.05, end=100),
    dict(type="CosineAnnealingLR", by_epoch=False, eta_min_ratio=0.01),
]

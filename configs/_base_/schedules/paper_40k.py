# Table 3 of the MORPN paper. The rate falls after three quarters of the run: step 30,000.
train_cfg = dict(type="IterBasedTrainLoop", max_iters=40000, val_interval=2000)
optim_wrapper = dict(
    type="OptimWrapper",
    optimizer=dict(type="SGD", lr=0.001, momentum=0.9, weight_decay=0.0005, fused=True),
)
param_scheduler = [
    dict(type="mmaerial.RelativeMultiStepLR", by_epoch=False, milestones=[0.75], gamma=0.1)
]

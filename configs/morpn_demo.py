# Small enough to learn the generated scenes from nothing in a minute or two.
_base_ = "morpn_light_custom.py"

model = dict(backbone=dict(model_name="resnet10t", pretrained=False))
train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="mmaerial.LoadImage", cache_mb=256),
            dict(type="mmaerial.LoadBoxes"),
            dict(type="mmaerial.RandomView", size=128),
            dict(type="mmdet.PackDetInputs"),
        ]
    )
)
train_cfg = dict(max_iters=500)
optim_wrapper = dict(optimizer=dict(lr=3e-3))

# After morpn_crops_oirds, a second round with more sizes and shapes.
_base_ = "morpn_crops_oirds.py"

load_from = "work_dirs/morpn_crops_oirds/weights.safetensors"
train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="mmaerial.LoadImage", cache_mb=512, window=512),
            dict(type="mmaerial.LoadBoxes"),
            dict(type="mmaerial.RandomView", size=192, zoom=(0.62, 1.55), focus=0.6),
            dict(type="mmaerial.PasteParkedRows", prob=0.22, lengthen=0.4),
            dict(type="mmaerial.RandomCamera", strength=0.8),
            dict(type="mmdet.PackDetInputs"),
        ]
    )
)
train_cfg = dict(max_iters=4000)
optim_wrapper = dict(optimizer=dict(lr=1e-3))
randomness = dict(seed=1)

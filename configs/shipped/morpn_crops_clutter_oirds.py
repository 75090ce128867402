# One long run, with more sizes, shapes and clutter than OIRDS has.
_base_ = "morpn_crops_oirds.py"

train_dataloader = dict(
    dataset=dict(
        pipeline=[
            dict(type="mmaerial.LoadImage", cache_mb=512, window=512),
            dict(type="mmaerial.LoadBoxes"),
            dict(type="mmaerial.RandomView", size=192, zoom=(0.58, 1.08, 1.75), focus=0.65),
            dict(type="mmaerial.PasteParkedRows", prob=0.2, lengthen=0.25),
            dict(type="mmaerial.PasteClutter"),
            dict(type="mmaerial.RandomCamera", strength=0.9, keep_shadows=True),
            dict(type="mmdet.PackDetInputs"),
        ]
    )
)
train_cfg = dict(max_iters=12000)

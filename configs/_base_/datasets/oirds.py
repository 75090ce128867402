# Native resolution, with the augmentation that all light models and baselines share.
_base_ = "loaders.py"

oirds = dict(type="mmaerial.OIRDSDataset", data_root="data/oirds")
train_pipeline = [
    dict(type="mmaerial.LoadImage", cache_mb=512, window=512),
    dict(type="mmaerial.LoadBoxes"),
    dict(type="mmaerial.RandomView", size=192, zoom=(0.7, 1.5)),
    dict(type="mmaerial.PasteParkedRows", prob=0.25),
    dict(type="mmaerial.RandomCamera"),
    dict(type="mmdet.PackDetInputs"),
]

train_dataloader = dict(
    batch_size=8, dataset=dict(**oirds, split="train", part="fit", pipeline=train_pipeline)
)
val_dataloader = dict(dataset=dict(pipeline=_base_.test_pipeline))
test_dataloader = dict(dataset=dict(**oirds, split="test", pipeline=_base_.test_pipeline))
del oirds

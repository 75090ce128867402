# Thermal frames from a drone, in every palette.
_base_ = "loaders.py"

hit_uav = dict(type="mmaerial.HITUAVDataset", data_root="data/hit_uav")
train_pipeline = [
    dict(type="mmaerial.LoadImage", cache_mb=2048),
    dict(type="mmaerial.LoadBoxes"),
    dict(
        type="mmaerial.RandomView",
        size=192,
        zoom=(0.45, 1.0, 2.2),
        focus=0.8,
        smallest=8,
        unturned=0.6,
    ),
    dict(type="mmaerial.RandomCamera", strength=0.8, keep_shadows=True),
    dict(type="mmaerial.RandomPalette", black_hot=0.2, coloured=0.25),
    dict(type="mmdet.PackDetInputs"),
]

train_dataloader = dict(
    batch_size=8, dataset=dict(**hit_uav, split="train", pipeline=train_pipeline)
)
val_dataloader = dict(dataset=dict(**hit_uav, split="val", pipeline=_base_.test_pipeline))
test_dataloader = dict(dataset=dict(**hit_uav, split="test", pipeline=_base_.test_pipeline))
# A searcher needs the place of a person, not the outline.
val_evaluator = dict(min_iou=dict(person=0.25))
test_evaluator = dict(min_iou=dict(person=0.25))
del hit_uav

# The paper's split and its one class, as augmented crops at full resolution. Most hold a vehicle.
_base_ = "loaders.py"

vedai = dict(type="mmaerial.VEDAIDataset", data_root="data/vedai", size=1024)
train_pipeline = [
    dict(type="mmaerial.LoadImage", cache_mb=4096),
    dict(type="mmaerial.LoadBoxes"),
    dict(type="mmaerial.RandomView", size=160, zoom=(0.8, 1.25), focus=0.65),
    dict(type="mmaerial.RandomCamera", strength=0.6, blur=0.1),
    dict(type="mmdet.PackDetInputs"),
]
test_pipeline = _base_.test_pipeline

train_dataloader = dict(
    batch_size=8,
    dataset=dict(**vedai, split="train", part="fit", val_share=0.1, pipeline=train_pipeline),
)
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(**vedai, split="test", pipeline=test_pipeline))
amp = True
del vedai

# As in the paper: one class, a random 1,000 images, the shorter side at 600 px. A twentieth of
# the 1,000 is held out to validate on.
_base_ = "loaders.py"

short_side = 600
vedai = dict(type="mmaerial.VEDAIDataset", data_root="data/vedai", size=1024)
train_pipeline = [
    dict(type="mmaerial.LoadImage", short_side=short_side),
    dict(type="mmaerial.LoadBoxes"),
    dict(type="mmdet.PackDetInputs"),
]
test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(type="mmaerial.Rescale", short_side=short_side)

train_dataloader = dict(
    batch_size=1, dataset=dict(**vedai, split="train", part="fit", pipeline=train_pipeline)
)
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(**vedai, split="test", pipeline=test_pipeline))
inference = dict(
    scale=short_side / 1024, tile=608, overlap=96, score=0.5, gsd=0.125 * 1024 / short_side
)
del vedai, short_side

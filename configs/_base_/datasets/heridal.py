# Whole photos at full size; training sees 500 px blocks of them.
_base_ = "people_loaders.py"

heridal = dict(type="mmaerial.HERIDALDataset", data_root="data/heridal")
train_dataloader = dict(
    batch_size=2,
    dataset=dict(
        **heridal,
        split="train",
        part="fit",
        pipeline=[
            dict(type="mmaerial.LoadImage"),
            dict(type="mmaerial.LoadBoxes", box_type="hbox"),
            dict(type="mmaerial.RandomView", size=500, right_angles=1),
            dict(type="mmdet.PackDetInputs"),
        ],
    ),
)
val_dataloader = dict(dataset=dict(pipeline=_base_.test_pipeline))
test_dataloader = dict(dataset=dict(**heridal, split="test", pipeline=_base_.test_pipeline))
del heridal

# Your own photos of people, with VOC, COCO or YOLO labels, at half size.
_base_ = "people_loaders.py"

train_dataloader = dict(
    batch_size=6,
    dataset=dict(
        type="mmaerial.PeopleDataset",
        data_root="data/custom/train",
        part="fit",
        pipeline=[
            dict(type="mmaerial.LoadImage", scale=0.5, cache_mb=4096, window=768),
            dict(type="mmaerial.LoadBoxes", box_type="hbox"),
            dict(type="mmaerial.RandomView", size=256, zoom=(0.7, 1.4), focus=0.5),
            dict(type="mmaerial.RandomCamera", blur=0.15),
            dict(type="mmdet.PackDetInputs"),
        ],
    ),
)
test_pipeline = _base_.test_pipeline
test_pipeline[1].scale = 0.5
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(
    dataset=dict(
        type="mmaerial.PeopleDataset", data_root="data/custom/test", pipeline=test_pipeline
    )
)

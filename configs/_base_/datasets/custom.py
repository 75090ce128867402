# Your own labels, as DOTA, YOLO, VOC, roLabelImg, COCO or CVAT files.
_base_ = "oirds.py"

own = dict(_delete_=True, type="mmaerial.OrientedDataset")
train_dataloader = dict(
    dataset=dict(**own, data_root="data/custom/train", part="fit", pipeline=_base_.train_pipeline)
)
test_dataloader = dict(
    dataset=dict(**own, data_root="data/custom/test", pipeline=_base_.test_pipeline, test_mode=True)
)
del own

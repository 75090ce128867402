# The validation set takes what it leaves out from the training set, and is its held-out part.
train_dataloader = dict(sampler=dict(type="InfiniteSampler", shuffle=True))
val_dataloader = dict(
    batch_size=1, sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(test_mode=True)
)
test_dataloader = dict(
    batch_size=1, sampler=dict(type="DefaultSampler", shuffle=False), dataset=dict(test_mode=True)
)
test_pipeline = [
    dict(type="mmaerial.LoadImageFromFile"),
    dict(type="mmaerial.Rescale", scale=1.0),
    dict(type="mmaerial.LoadBoxes", resized=False),
    dict(type="mmdet.PackDetInputs"),
]
val_evaluator = dict(type="mmaerial.OrientedMetric")
test_evaluator = dict(type="mmaerial.OrientedMetric")
visualizer = dict(
    type="mmrotate.RotLocalVisualizer",
    name="visualizer",
    vis_backends=[dict(type="LocalVisBackend")],
)

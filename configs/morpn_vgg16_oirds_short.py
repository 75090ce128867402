# The paper's model in about an hour of one core. A step sees four small views, mostly of
# vehicles, in place of a whole image that is mostly empty.
_base_ = "morpn_vgg16_oirds.py"

scale = 1.5
train_pipeline = [
    dict(type="mmaerial.LoadImage", scale=scale, cache_mb=1024),
    dict(type="mmaerial.LoadBoxes"),
    dict(type="mmaerial.RandomView", size=128, focus=0.8),
    dict(type="mmdet.PackDetInputs"),
]
test_pipeline = _base_.test_pipeline
test_pipeline[1] = dict(type="mmaerial.Rescale", scale=scale)

for source in _base_.train_dataloader.dataset.datasets:
    source.pipeline = train_pipeline
train_dataloader = dict(batch_size=4)
val_dataloader = dict(
    dataset=dict(_base_.test_dataloader.dataset, split="val", pipeline=test_pipeline)
)
test_dataloader = dict(dataset=dict(pipeline=test_pipeline))
model = dict(
    roi_head=dict(bbox_head=dict(dropout=0.0)),  # So short a run does not overfit.
    train_cfg=dict(rpn_proposal=dict(nms_pre=128, max_per_img=64), rcnn=dict(sampler=dict(num=32))),
)
train_cfg = dict(max_iters=2000)
inference = dict(scale=scale, gsd=0.15 / scale)
del scale, source

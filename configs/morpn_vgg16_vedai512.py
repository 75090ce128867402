# The 512 px images, enlarged to the resolution of the 1024 px ones.
_base_ = "morpn_vgg16_vedai.py"

scale = 2.0
train_pipeline = _base_.train_pipeline
train_pipeline[2]["zoom"] = (0.8 * scale, 1.25 * scale)
test_pipeline = _base_.test_pipeline
test_pipeline[1]["scale"] = scale

train_dataloader = dict(dataset=dict(size=512, pipeline=train_pipeline))
val_dataloader = dict(dataset=dict(pipeline=test_pipeline))
test_dataloader = dict(dataset=dict(size=512, pipeline=test_pipeline))
inference = dict(scale=scale)
predecessor = dict(options={"inference.scale": 600 / 512})
del scale

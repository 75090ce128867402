# The single-branch classifier of RPNC, FPNC and RFC, trained alone on patch folders.
_base_ = ["_base_/schedules/cosine.py", "_base_/runtime.py"]

model = dict(
    type="mmaerial.PatchClassifier",
    patch=dict(side=81, backbone=dict(type="mmaerial.ShallowNet"), grid=4, features=256),
)
train_dataloader = dict(
    batch_size=32,
    sampler=dict(type="InfiniteSampler", shuffle=True),
    dataset=dict(
        type="mmaerial.PatchFolderDataset",
        data_root="data/heridal/patches",
        classes=("negative", "positive"),
        part="fit",
        pipeline=[
            dict(type="mmaerial.LoadImage"),
            dict(type="mmaerial.PackPatch", side=81, turn=True),
        ],
    ),
)
val_dataloader = dict(
    batch_size=32,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        test_mode=True,
        pipeline=[dict(type="mmaerial.LoadImage"), dict(type="mmaerial.PackPatch", side=81)],
    ),
)
val_evaluator = dict(type="mmaerial.PatchMetric")
default_hooks = dict(checkpoint=dict(save_best="patches/accuracy"))
train_cfg = dict(max_iters=20000)
test_cfg = None

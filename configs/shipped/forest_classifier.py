# Forest or not, for 300 px blocks: the same shallow net, as in the paper.
_base_ = "../patch_classifier_heridal.py"

model = dict(patch=dict(side=300, input_side=150, grid=1, features=64), hidden=32)
blocks = dict(type="mmaerial.PatchFolderDataset", classes=("other", "forest"))
load_image = dict(type="mmaerial.LoadImage", cache_mb=1024)
train_dataloader = dict(
    batch_size=16,
    dataset=dict(
        **blocks,
        data_root="data/forest/train",
        pipeline=[
            load_image,
            dict(type="mmaerial.RandomCamera"),
            dict(type="mmaerial.PackPatch", side=300, turn=True),
        ],
    ),
)
test_dataloader = dict(
    batch_size=16,
    sampler=dict(type="DefaultSampler", shuffle=False),
    dataset=dict(
        **blocks,
        data_root="data/forest/test",
        test_mode=True,
        pipeline=[load_image, dict(type="mmaerial.PackPatch", side=300)],
    ),
)
val_dataloader = dict(dataset=dict(pipeline=test_dataloader["dataset"]["pipeline"]))
test_evaluator = dict(type="mmaerial.PatchMetric")
test_cfg = dict(_delete_=True, type="TestLoop")
train_cfg = dict(max_iters=2000)
del blocks, load_image

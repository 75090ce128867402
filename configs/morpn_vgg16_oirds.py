# As in the paper: trained on OIRDS and VEDAI 1024 together, tested on OIRDS.
_base_ = [
    "_base_/models/morpn_vgg16.py",
    "_base_/datasets/vedai_1024.py",
    "_base_/schedules/morpn_40k.py",
    "_base_/runtime.py",
]

oirds = dict(type="mmaerial.OIRDSDataset", data_root="data/oirds")
train_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="ConcatDataset",
        datasets=[
            dict(**oirds, split="train", part="fit", pipeline=_base_.train_pipeline),
            _base_.train_dataloader.dataset,
        ],
    )
)
test_dataloader = dict(
    dataset=dict(
        _delete_=True, **oirds, split="test", pipeline=_base_.test_pipeline, test_mode=True
    )
)
inference = dict(scale=600 / 257, gsd=0.15 * 257 / 600)
del oirds

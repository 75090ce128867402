# Scores `people-starter` on HERIDAL's whole photos, of which it trained on none.
_base_ = "rfccd_dino_people.py"

_base_.test_dataloader.dataset.pipeline[1].scale = 0.5
photos = dict(
    _base_.test_dataloader.dataset, type="mmaerial.HERIDALDataset", data_root="data/heridal"
)
test_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="ConcatDataset",
        datasets=[dict(photos, split="train"), dict(photos, split="test")],
    )
)
del photos

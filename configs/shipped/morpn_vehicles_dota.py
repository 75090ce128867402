# Scores a model trained on OIRDS on DOTA's vehicles, at the pictures' own size.
_base_ = "morpn_vehicles_oirds.py"
test_dataloader = dict(
    dataset=dict(
        _delete_=True,
        type="mmaerial.DOTAFormatDataset",
        data_root="data/dota",
        classes="vehicle",
        rename={"small-vehicle": "vehicle", "large-vehicle": "vehicle"},
        pipeline=_base_.test_pipeline,
        test_mode=True,
    )
)

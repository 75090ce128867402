# Tables 2 and 3 of the RFCCD paper in one run: the detector alone, and with each of its filters.
# Each folder under `data_root` holds consecutive labelled photos, which are cut into sets of three.
_base_ = ["rfccd_vgg16_heridal.py", "sequence/paper_dv.py"]

photos = dict(
    type="mmaerial.PeopleDataset", data_root="data/sequences", pipeline=_base_.test_pipeline
)
test_dataloader = dict(
    dataset=dict(_delete_=True, type="mmaerial.SequenceDataset", dataset=photos, length=3)
)
variants = dict(
    DV=dict(), DVA=dict(add=True), DVAC=dict(add=True, forest=dict(type="ForestClassifier"))
)
custom_hooks = [dict(type="mmaerial.DisplacementFilterHook", variants=variants)]
del photos, variants

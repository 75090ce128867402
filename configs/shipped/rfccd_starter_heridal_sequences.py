# Scores a detector with and without the sequence filter. Each folder of photos is a sequence.
_base_ = ["rfccd_dino_people.py", "../sequence/dv.py"]

_base_.test_dataloader.dataset.pipeline[1].scale = 0.5
photos = dict(_base_.test_dataloader.dataset, data_root="data/heridal/trainImages")
test_dataloader = dict(dataset=dict(_delete_=True, type="mmaerial.SequenceDataset", dataset=photos))
custom_hooks = [dict(type="mmaerial.DisplacementFilterHook")]
del photos

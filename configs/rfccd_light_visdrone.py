# Tests on VisDrone, whose people are smaller than those of Unicamp-UAV and HERIDAL.
_base_ = "rfccd_light_people.py"

test_dataloader = _base_.test_dataloader
test_dataloader.dataset.data_root = "data/people/visdrone/test"
test_dataloader.dataset.pipeline[1].scale = 1.25
inference = dict(scale=1.25)

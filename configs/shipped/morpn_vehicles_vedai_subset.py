# Scores a model trained on OIRDS on a list of VEDAI images, at their own size.
_base_ = "morpn_vehicles_oirds.py"
test_dataloader = dict(
    dataset=dict(type="mmaerial.VEDAIDataset", data_root="data/vedai", split="subset_test.txt")
)

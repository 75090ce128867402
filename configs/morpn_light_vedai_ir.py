_base_ = "morpn_light_vedai.py"

train_dataloader = dict(dataset=dict(band="ir"))
test_dataloader = dict(dataset=dict(band="ir"))

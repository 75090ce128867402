# The light model with two networks, as in the paper: the ODN has its own backbone and neck.
_base_ = "../morpn_light_oirds.py"
model = dict(roi_head=dict(backbone=[_base_.model.backbone, _base_.model.neck], level=0))

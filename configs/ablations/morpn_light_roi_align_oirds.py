# The light model with RoIAlignRotated in place of MOROI.
_base_ = "../morpn_light_oirds.py"
model = dict(roi_head=dict(bbox_roi_extractor=dict(type="mmaerial.RoIAlignRotatedExtractor")))

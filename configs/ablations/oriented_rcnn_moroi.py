# MMRotate's Oriented R-CNN with MOROI in place of RoIAlignRotated.
_base_ = "../baselines/oriented_rcnn.py"
model = dict(roi_head=dict(bbox_roi_extractor=dict(type="mmaerial.MOROIExtractor")))

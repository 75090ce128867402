# A classifier of superpixels, whose boxes stay as they are. It pools each from the whole picture's
# features, where the paper runs the network on each crop.
_base_ = "fast_rcnn_vgg16.py"

model = dict(
    data_preprocessor=dict(proposer=dict(_delete_=True, type="mmaerial.SLICProposer")),
    roi_head=dict(bbox_head=dict(with_reg=False)),
)

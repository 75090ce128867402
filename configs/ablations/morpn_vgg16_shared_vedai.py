# One VGG-16 for both networks; the ODN pools conv4_3.
_base_ = "../morpn_vgg16_vedai.py"
model = dict(roi_head=dict(backbone=None, bbox_roi_extractor=dict(featmap_strides=[8])))

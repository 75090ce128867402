# The eight classes that the literature reports, on the first official fold. It omits the planes.
_base_ = "morpn_light_vedai.py"

classes = ("car", "pickup", "camping car", "truck", "other", "tractor", "boat", "van")
vedai = dict(merged=False, classes=classes, fold=1)
train_dataloader = dict(dataset=dict(**vedai))
test_dataloader = dict(dataset=dict(**vedai))
model = dict(roi_head=dict(bbox_head=dict(num_classes=len(classes))))
test_evaluator = [
    dict(type="mmaerial.OrientedMetric", horizontal=True, prefix="horizontal"),
    dict(type="mmaerial.VEDAIMetric"),
]
del classes, vedai

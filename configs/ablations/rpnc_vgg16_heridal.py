_base_ = "../rfccd_vgg16_heridal.py"
model = dict(fpn=None, classifier=dict(context=None), deviation=None)

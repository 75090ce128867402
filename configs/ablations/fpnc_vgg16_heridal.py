_base_ = "../rfccd_vgg16_heridal.py"
model = dict(rpn=None, classifier=dict(context=None), deviation=None)

_base_ = "../rfccd_vgg16_heridal.py"
model = dict(classifier=dict(context=None), deviation=None)

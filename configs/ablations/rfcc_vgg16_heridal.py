_base_ = "../rfccd_vgg16_heridal.py"
model = dict(deviation=None)

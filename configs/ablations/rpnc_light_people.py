_base_ = "../rfccd_light_people.py"
model = dict(fpn=None, classifier=dict(context=None), deviation=None)

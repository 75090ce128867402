_base_ = "../rfccd_light_people.py"
model = dict(rpn=None, classifier=dict(context=None), deviation=None)

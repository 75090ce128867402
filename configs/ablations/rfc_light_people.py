_base_ = "../rfccd_light_people.py"
model = dict(classifier=dict(context=None), deviation=None)

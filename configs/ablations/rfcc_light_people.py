_base_ = "../rfccd_light_people.py"
model = dict(deviation=None)

# People have upright boxes and the RFCCD paper's metric.
_base_ = "loaders.py"

test_pipeline = _base_.test_pipeline
test_pipeline[2].box_type = "hbox"
val_evaluator = dict(type="mmaerial.PeopleMetric")
test_evaluator = dict(type="mmaerial.PeopleMetric")
visualizer = dict(type="mmdet.DetLocalVisualizer")

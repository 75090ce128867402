_base_ = "dva.py"
sequence_filter = dict(forest=dict(type="ForestClassifier"))

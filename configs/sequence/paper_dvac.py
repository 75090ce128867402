_base_ = "paper_dva.py"
sequence_filter = dict(forest=dict(type="ForestClassifier"))

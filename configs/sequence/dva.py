_base_ = "dv.py"
sequence_filter = dict(add=True)

_base_ = "paper_dv.py"
sequence_filter = dict(add=True)

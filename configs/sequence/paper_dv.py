# The paper's rule and tolerance, for reproducing its table; docs/methods.md lists what differs.
# Never search with it: it demotes a person whom only one photo could see.
_base_ = "dv.py"
sequence_filter = dict(
    registration=dict(type="FFTRegistration", tolerance=200), rule=dict(type="PaperRule")
)

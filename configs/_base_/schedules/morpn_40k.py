# The paper's 40,000 steps, with AdamW: its SGD, `paper_40k.py`, learns more slowly.
_base_ = "vgg.py"

# The paper's box targets are not normalised, so they are ten times smaller than mmdet's.
optim_wrapper = dict(paramwise_cfg=dict(custom_keys=dict(fc_reg=dict(lr_mult=0.02))))

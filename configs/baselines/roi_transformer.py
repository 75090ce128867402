_base_ = ["../_base_/models/roi_transformer.py", "../_base_/baseline.py"]

model = _base_.model
model.backbone = dict(
    type="mmaerial.TimmBackbone",
    model_name="resnet18.tv_in1k",
    out_indices=(1, 2, 3),
    cpu_bfloat16=True,
)
model.neck.update(in_channels=[64, 128, 256], out_channels=64, num_outs=3)
model.rpn_head.update(in_channels=64, feat_channels=64)
model.rpn_head.anchor_generator.update(scales=[5], strides=[4, 8, 16])
model.train_cfg.rpn.allowed_border = -1
model.train_cfg.rpn_proposal.update(nms_pre=200, max_per_img=128)
model.test_cfg.rpn.update(nms_pre=1000, max_per_img=500)
for stage in range(2):
    model.roi_head.bbox_roi_extractor[stage].update(out_channels=64, featmap_strides=[4, 8, 16])
    model.roi_head.bbox_head[stage].update(in_channels=64, fc_out_channels=256, num_classes=1)
    model.train_cfg.rcnn[stage].sampler.num = 64

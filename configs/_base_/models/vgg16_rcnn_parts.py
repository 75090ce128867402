# Shared by Fast and Faster R-CNN. mmdet's configs own the key `model`, so each pops these into it.
vgg16 = dict(
    type="mmaerial.TimmBackbone",
    model_name="vgg16.tv_in1k",
    out_indices=(4,),
    frozen=["features_0.", "features_2.", "features_5.", "features_7."],
    cpu_bfloat16=True,
)
vgg_head = dict(
    type="mmaerial.VGGBBoxHead",
    pretrained="vgg16.tv_in1k",
    cpu_bfloat16=True,
    in_channels=512,
    fc_out_channels=4096,
    num_classes=1,
)

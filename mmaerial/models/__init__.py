"""Networks and their parts. Importing a file registers its modules."""

from mmaerial.models import pixels
from mmaerial.models.backbones import frozen_vit, timm_backbone
from mmaerial.models.classifiers import colour_rarity, deviation, patch_classifier, vit_classifier
from mmaerial.models.dense_heads import block_proposer, morpn_head, ssd_head
from mmaerial.models.detectors import morpn, rfccd
from mmaerial.models.losses import rotated_iou_loss
from mmaerial.models.roi_heads import extractors, odn, odn_head, vgg_head
from mmaerial.models.task_modules import (
    anchors,
    assigner,
    segment_proposals,
    square_overlaps,
    upright,
)

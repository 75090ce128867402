"""Geometry on tensors of rotated boxes (see `mmaerial.structures.boxes`), on the CPU and CUDA."""

from mmaerial.ops.boxes import as_rotated, scale_boxes
from mmaerial.ops.crops import rotated_crops
from mmaerial.ops.iou import overlapping_pairs, paired_iou
from mmaerial.ops.moroi import moroi_pool, rotated_roi_align
from mmaerial.ops.nms import rotated_nms, upright_nms
from mmaerial.ops.patches import cut_patches

__all__ = [
    "as_rotated",
    "cut_patches",
    "moroi_pool",
    "overlapping_pairs",
    "paired_iou",
    "rotated_crops",
    "rotated_nms",
    "rotated_roi_align",
    "scale_boxes",
    "upright_nms",
]

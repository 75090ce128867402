"""Recognise a resized, recompressed, rotated or cropped export of an image."""

import math

import numpy as np

from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.sequence.registration import Registration
from mmaerial.structures.boxes import project

# As fractions of the image diagonal.
_MAX_SIMILARITY_RESIDUAL, _MAX_OVERHANG = 0.002, 0.005
# The largest log ratio of two focal lengths, each relative to its image, of one lens.
_MAX_FOCAL_RATIO = 0.25
_UNIT_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


def is_same_exposure(link: Registration, first: PhotoMetadata, second: PhotoMetadata) -> bool:
    """Whether one image lies within the other without parallax, and no metadata separates them."""
    if len(link.matches) == 0 or first.thermal != second.thermal:
        return False
    if first.taken and second.taken and abs(first.taken - second.taken).total_seconds() >= 1:
        return False
    if first.focal_px and second.focal_px:
        ratio = first.focal_px / max(link.size_a) / (second.focal_px / max(link.size_b))
        if abs(math.log(ratio)) > _MAX_FOCAL_RATIO:
            return False
    return _is_similarity(link) and (is_contained(link) or is_contained(link.inverse()))


def is_contained(link: Registration) -> bool:
    """Whether image a lies wholly within image b."""
    corners = project(link.matrix, _UNIT_CORNERS * link.size_a)
    margin = _MAX_OVERHANG * math.hypot(*link.size_b)
    return bool(((corners >= -margin) & (corners <= np.add(link.size_b, margin))).all())


def _is_similarity(link: Registration) -> bool:
    source, target = (link.matches.reshape(-1, 2, 2) @ [1, 1j]).T
    residuals = np.abs(np.polyval(np.polyfit(source, target, 1), source) - target)
    return bool(np.percentile(residuals, 80) < _MAX_SIMILARITY_RESIDUAL * math.hypot(*link.size_b))

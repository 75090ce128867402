"""Link the shots that a drone's lenses take together, where their pixels cannot be matched."""

import math
from collections.abc import Sequence
from typing import NamedTuple, Self

import cv2
import numpy as np

from mmaerial.geo import pinhole as p
from mmaerial.geo.earth import step_between
from mmaerial.geo.first_guess import USUAL_HEIGHT_M
from mmaerial.geo.fixes import ONE_PRESS_S
from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.sequence.linking import distinct
from mmaerial.sequence.registration import Links, Registration
from mmaerial.structures.records import ImageRecord

_LOOKED_AT = 12
# Without gimbal angles only one press counts. With them, so does a hover.
_HOVER_S, _FURTHEST_M = 30, 12
# How far apart the lenses of one gimbal may point, and what a step adds for each height of it.
_BORESIGHT, _FOCAL_ERROR, _STEP_ERROR = math.radians(1.5), 0.04, 0.5
_UNLIKE_ZOOM, _ANGLES = math.log(1.5), [p.YAW, p.BANK, p.PITCH, p.ROLL]
_CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])


class _Shot(NamedTuple):
    tags: PhotoMetadata
    size: p.Size
    state: np.ndarray

    @classmethod
    def of(cls, tags: PhotoMetadata, size: p.Size) -> Self:
        return cls(tags, size, p.tagged_state(tags, size))

    @property
    def log_focal(self) -> float:
        return self.state[p.LOG_FOCAL]

    @property
    def is_aimed(self) -> bool:
        return None not in (self.tags.yaw, self.tags.pitch, self.tags.place)


def link_lenses(
    photos: Sequence[ImageRecord], metadata: Sequence[PhotoMetadata], links: Links
) -> Links:
    """From each photo to the next of each other lens, by their tags, where `links` has none."""
    usable = [index for index in distinct(photos) if metadata[index].focal_px]
    assumed: Links = {}
    for place, a in enumerate(usable):
        lenses = set()
        for b in usable[place + 1 : place + 1 + _LOOKED_AT]:
            if metadata[b].camera == metadata[a].camera:
                break
            if metadata[b].camera not in lenses and (a, b) not in links:
                first, second = (_Shot.of(metadata[i], photos[i].size) for i in (a, b))
                if _are_together(first, second) and (link := _by_tags(first, second)):
                    assumed[a, b] = link
            lenses.add(metadata[b].camera)
    return assumed


def _are_together(a: _Shot, b: _Shot) -> bool:
    """Whether two unlike lenses looked from one place at one time."""
    is_unlike = a.tags.thermal != b.tags.thermal or abs(a.log_focal - b.log_focal) > _UNLIKE_ZOOM
    if not (is_unlike and a.tags.taken and b.tags.taken):
        return False
    longest_s = _HOVER_S if a.is_aimed and b.is_aimed else ONE_PRESS_S
    is_one_drone = bool(a.tags.place and b.tags.place) or a.tags.drone == b.tags.drone
    is_near = is_one_drone and math.hypot(*_step(a.tags, b.tags)) <= _FURTHEST_M
    return is_near and (b.tags.taken - a.tags.taken).total_seconds() <= longest_s


def _step(a: PhotoMetadata, b: PhotoMetadata) -> tuple[float, float, float]:
    """Metres east, north and up."""
    step = step_between(a.place, b.place) if a.place and b.place else 0j
    return (
        step.real,
        step.imag,
        0 if a.level_m is None or b.level_m is None else b.level_m - a.level_m,
    )


def _by_tags(a: _Shot, b: _Shot) -> Registration | None:
    """Over level ground. None if they look different ways."""
    height, step = a.tags.height_m or USUAL_HEIGHT_M, _step(a.tags, b.tags)
    is_aimed = a.is_aimed and b.is_aimed
    a.state[p.LOG_HEIGHT], b.state[p.LOG_HEIGHT] = np.log([height, max(height + step[2], 1)])
    if is_aimed:
        b.state[p.PLACE] = step
    else:
        b.state[_ANGLES] = a.state[_ANGLES]
    # The corners of the narrower view, since those of the wider may lie far outside the other.
    wide, narrow = sorted([a, b], key=lambda shot: shot.log_focal)
    corners = _CORNERS * narrow.size
    seen = p.transferred(narrow.state, wide.state, p.on_sensor(corners, narrow.tags, narrow.size))
    if np.linalg.norm(seen, axis=1).min() > 1.5:
        return None
    in_wide = p.in_picture(seen, wide.tags, wide.size)
    in_a, in_b = np.array([corners, in_wide] if narrow is a else [in_wide, corners], np.float32)
    matrix = cv2.getPerspectiveTransform(in_a, in_b)
    matrix /= matrix[2] @ [*in_a.mean(0), 1]
    angle = _BORESIGHT + _FOCAL_ERROR / math.exp(narrow.log_focal)
    angle += (_STEP_ERROR if is_aimed else 1) * math.hypot(*step) / height
    tolerance = angle * (b.tags.focal_px or 0)
    return Registration(matrix, a.size, b.size, fixed_tolerance=tolerance, is_assumed=True)

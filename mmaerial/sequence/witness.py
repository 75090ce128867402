"""What another photo, which has no detection at a place, is worth as a witness."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from functools import lru_cache

import cv2
import numpy as np
import shapely

from mmaerial.io.images import read_image
from mmaerial.sequence.quality import detail
from mmaerial.sequence.registration import Links, between
from mmaerial.structures.boxes import jacobian
from mmaerial.structures.records import Detection, ImageRecord

_SCALE = 0.5
_LONGEST_GAP = timedelta(minutes=15)
_WIDEST_ZOOM = 1.6
# Below this likeness the place looks different; below this contrast there is nothing to compare.
_SAME, _LEAST_CONTRAST = 0.75, 6
# The least that a witness must keep of the light, the contrast and the detail around a detection.
_LEAST_LIGHT, _LEAST_RELIEF, _LEAST_DETAIL = 0.55, 0.6, 0.6
_GLARE, _MOST_GLARE = 248, 0.25
# The side of the patch that locates a detection by its surroundings: in box sizes, and at least.
_CONTEXT_IN_SIZES, _MIN_CONTEXT_PX = 4, 32
# The correlation that the surroundings need, and its ratio to the best one elsewhere.
_MIN_CONTEXT_CORRELATION, _MIN_PEAK_RATIO = 0.3, 1.2


class Witnesses:
    """Holds a few decoded photos, so make one for each flight."""

    def __init__(self, photos: Sequence[ImageRecord], links: Links) -> None:
        self.photos, self.links = photos, links
        self._grey = lru_cache(8)(
            lambda index: cv2.cvtColor(read_image(photos[index].path, _SCALE), cv2.COLOR_BGR2GRAY)
        )

    def objection(self, detection: Detection, here: int, there: int) -> str | None:
        """Why the model might miss in photo `there` what it found in `here`, or None."""
        first, second = self.photos[here], self.photos[there]
        if second.is_wholly_poor:
            return "is poor"
        if first.thermal != second.thermal:
            return "is of another kind of light"
        if first.taken and second.taken:
            gap = datetime.fromisoformat(first.taken) - datetime.fromisoformat(second.taken)
            if abs(gap) > _LONGEST_GAP:
                return "is from another time"
        link = between(self.links, here, there)
        if link.is_assumed or link.zoom(detection.centre[None])[0] > _WIDEST_ZOOM:
            return "is at another scale"
        if link.is_same_exposure:
            return "is an export of the same image"
        ours, theirs = self._views(detection, here, there, 3, searched=False)
        if theirs.mean() < _LEAST_LIGHT * ours.mean():
            return "is darker there"
        is_blown = (theirs >= _GLARE).mean() > (ours >= _GLARE).mean() + _MOST_GLARE
        if is_blown or ours.mean() < _LEAST_LIGHT * theirs.mean():
            return "has glare there"
        if theirs.std() + 1 < _LEAST_RELIEF * (ours.std() + 1):
            return "is hazier there"
        if ((detail(theirs, 2) + 1) / (detail(ours, 2) + 1)).min() < _LEAST_DETAIL:
            return "is blurred there"
        if second.poor_regions:
            (center,), (tolerance,) = link.map(detection.centre[None])
            surroundings = shapely.Point(center).buffer(tolerance + detection.size)
            if not second.get_good_region().contains(surroundings):
                return "is poor there"
        return "has changed there" if self.has_left(detection, here, there) else None

    def has_left(self, detection: Detection, here: int, there: int) -> bool:
        """Whether the thing in the box is gone from its place."""
        thing, ground = self._views(detection, here, there, 1.2, searched=True)
        if thing.std() < _LEAST_CONTRAST:
            return False
        return bool(cv2.matchTemplate(ground, thing, cv2.TM_CCOEFF_NORMED).max() < _SAME)

    def is_same_location(
        self, detection: Detection, source: int, target: int, centre: np.ndarray
    ) -> bool:
        """Whether the ground around `detection` reappears at `centre` of image `target`.

        The box itself is masked, since two people can look alike. The correlation there must beat
        that at every other location within the registration's tolerance.
        """
        context = max(_CONTEXT_IN_SIZES, _MIN_CONTEXT_PX / _SCALE / max(detection.size, 1))
        patch, window = self._views(detection, source, target, context, searched=True)
        link = between(self.links, source, target)
        shift = centre - link.map(detection.centre[None])[0][0]
        offset = np.linalg.solve(jacobian(link.matrix, detection.centre), shift) * _SCALE
        half_size = max(detection.size * _SCALE / 2, 2)
        is_box = np.abs(np.indices(patch.shape) - (len(patch) - 1) / 2).max(0) <= half_size + 1.5
        patch = np.where(is_box, np.median(patch), patch)  # or the filter spreads it outwards
        patch, window = (_remove_shading(pixels) for pixels in (patch, window))
        patch[is_box] = 0
        if patch.std() < 1:
            return False
        correlation = cv2.matchTemplate(window, patch, cv2.TM_CCOEFF_NORMED)
        locations = np.indices(correlation.shape)[::-1].transpose(1, 2, 0)
        distances = np.linalg.norm(locations - (len(correlation) - 1) / 2 - offset, axis=2)
        peak = correlation[distances <= half_size].max(initial=0)
        rival = correlation[distances > 2 * half_size].max(initial=0)
        return bool(peak >= max(_MIN_CONTEXT_CORRELATION, _MIN_PEAK_RATIO * rival))

    def _views(
        self, detection: Detection, here: int, there: int, context: float, searched: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        """The place in both photos, turned and scaled alike; the second `searched` widely."""
        link = between(self.links, here, there)
        (place,), (tolerance,) = link.map(detection.centre[None])
        side = int(np.clip(context * detection.size * _SCALE, 8 * context, 256))
        ours = cv2.getRectSubPix(
            self._grey(here), (side, side), (detection.centre * _SCALE).tolist()
        )
        window = side + 2 * int(tolerance * _SCALE) * searched
        turn = jacobian(link.matrix, detection.centre)
        to_there = np.column_stack([turn, place * _SCALE - turn @ np.full(2, (window - 1) / 2)])
        theirs = cv2.warpAffine(
            self._grey(there),
            to_there,
            (window, window),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REFLECT,
        )
        return ours, theirs


def _remove_shading(grey: np.ndarray) -> np.ndarray:
    pixels = grey.astype(np.float32)
    return pixels - cv2.GaussianBlur(pixels, (0, 0), 4)

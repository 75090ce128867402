"""A box is known by its photo's content and its upright bounds, which outlive any renaming."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mmaerial.structures.records import Detection, ImageRecord

KEY_PATTERN = r"^.+:-?[0-9]{1,9}(,-?[0-9]{1,9}){3}$"
# The least overlap at which two boxes are taken for one thing.
SAME_THING_IOU = 0.1


class Successor(NamedTuple):
    key: str
    iou: float


def photo_id(image: ImageRecord) -> str:
    return image.sha256 or image.path


def box_key(image: ImageRecord, detection: Detection) -> str:
    xs, ys = zip(*detection.polygon, strict=True)
    return f"{photo_id(image)}:{round(min(xs))},{round(min(ys))},{round(max(xs))},{round(max(ys))}"


def photo_of(key: str) -> str:
    return key.rpartition(":")[0]


def bounds_of(key: str) -> list[int]:
    """Left, top, right and bottom."""
    return [int(value) for value in key.rpartition(":")[2].split(",")]


def by_photo(keys: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key in keys:
        groups[photo_of(key)].append(key)
    return groups


def successors(old: Iterable[str], current: Mapping[str, Sequence[str]]) -> dict[str, Successor]:
    """For each old box the one of `current`, by photo, that shows the same thing, if one does."""
    found: dict[str, Successor] = {}
    for photo, keys in by_photo(old).items():
        if current.get(photo):
            found |= _most_overlapping(keys, current[photo])
    return found


def _most_overlapping(old_keys: Sequence[str], new_keys: Sequence[str]) -> dict[str, Successor]:
    import shapely  # A first run never gets here, and starts sooner without it.

    old, new = (
        shapely.box(*np.array([bounds_of(key) for key in keys], float).T)
        for keys in (old_keys, new_keys)
    )
    i, j = shapely.STRtree(new).query(old)
    shared = shapely.area(shapely.intersection(old[i], new[j]))
    iou = shared / np.maximum(shapely.area(old[i]) + shapely.area(new[j]) - shared, 1)
    # Neighbours in a car park overlap too, but neither holds the other's centre.
    centred = shapely.covers(old[i], shapely.centroid(new[j]))
    centred |= shapely.covers(new[j], shapely.centroid(old[i]))
    return {
        old_keys[i[pair]]: Successor(new_keys[j[pair]], float(iou[pair]))
        for pair in np.argsort(iou, kind="stable")
        if centred[pair] and iou[pair] >= SAME_THING_IOU
    }

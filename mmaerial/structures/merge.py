"""Join the detections of overlapping tiles, so that an object on a seam is reported once."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mmaerial.structures.boxes import box_corners
from mmaerial.structures.found import Found, Overlaps
from mmaerial.structures.tiles import Tile

# A box that ends this near to a seam may show only a part of its object.
_SEAM_MARGIN = 8
_PART_COVER = 0.45


def merge_tiles(
    results: Sequence[Found], tiles: Sequence[Tile], iou_threshold: float = 0.3
) -> Found:
    """Detections in image pixels, from those in each tile's own.

    A box is dropped only in favour of one that covers the same object, never for its position.
    """
    source = np.repeat(np.arange(len(tiles)), [len(result) for result in results])
    frames = np.array(tiles, float)
    frames[:, 2:] += frames[:, :2]
    found = Found.joined(results)
    found = replace(found, bboxes=found.bboxes + np.pad(frames[source, :2], ((0, 0), (0, 3))))
    if len(tiles) == 1:
        return found

    # Each tile has had its own suppression, so only boxes of different tiles compete.
    pairs = Overlaps.between_views(found, source)
    i, j, area, scores = pairs.first, pairs.second, found.areas, found.scores.copy()
    alike, cut = found.labels[i] == found.labels[j], _touches_seam(found.bboxes, frames, source)

    # Parts give way to a whole view, or a larger part, from another tile, and pass on their score.
    yields = cut[i] & alike & (pairs.cover >= _PART_COVER)
    yields &= np.where(cut[j], area[j] > area[i], area[j] > area[i] / 2)
    parts, wholes = i[yields], j[yields]
    strongest = np.zeros_like(scores)
    np.maximum.at(strongest, parts, scores[wholes])
    receives = scores[wholes] == strongest[parts]
    np.maximum.at(scores, wholes[receives], scores[parts[receives]])
    whole = np.ones_like(cut)
    whole[parts] = False

    repeats = alike & whole[i] & whole[j] & (pairs.iou > iou_threshold)
    return replace(found, scores=scores)[whole & pairs.survivors(repeats, scores)].best_first()


def _touches_seam(boxes: np.ndarray, frames: np.ndarray, source: np.ndarray) -> np.ndarray:
    corners = box_corners(boxes)
    outer = np.append(frames[:, :2].min(0), frames[:, 2:].max(0))
    inset = (np.hstack([corners.min(1), corners.max(1)]) - frames[source]) * [1, 1, -1, -1]
    return ((inset < _SEAM_MARGIN) & (frames[source] != outer)).any(1)

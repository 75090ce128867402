"""Detect the people of a dense group whom a single pass misses.

A proposer scores a person lower when others stand near, often below its threshold. So the people
who were found are erased, and the area of the group is searched again.
"""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from mmaerial.structures.boxes import box_corners
from mmaerial.structures.found import Found, Overlaps

# Distances are in lengths of the median box.
_NEIGHBOR_DISTANCE, _CONTEXT_MARGIN = 3.5, 6
_MIN_GROUP_SIZE, _MAX_PASSES = 5, 4
_MAX_IOS = 0.35


def complete_crowds(
    found: Found,
    pixels: np.ndarray,
    detect: Callable[[np.ndarray], Found],
    person_labels: list[int],
    min_score: float,
) -> Found:
    """Return `found` and the people that further passes find in its dense groups.

    Args:
        found: What `detect` returned for the (h, w, 3) `pixels`.
        min_score: The lowest score at which a box counts as a person.
    """

    def select_people(boxes: Found) -> Found:
        return boxes[np.isin(boxes.labels, person_labels) & (boxes.scores >= min_score)]

    for _ in range(_MAX_PASSES):
        people = select_people(found)
        members = _select_group_members(people)
        if not len(members):
            break
        length = np.median(members.bboxes[:, 2:4].max(1))
        centers, margin = members.bboxes[:, :2], _CONTEXT_MARGIN * length
        left, top = (centers.min(0) - margin).clip(min=0).astype(int)
        right, bottom = (centers.max(0) + margin).astype(int)
        offset = np.array([left, top, 0, 0, 0])
        crop = _erase_boxes(pixels[top:bottom, left:right], members.bboxes - offset)
        added = select_people(detect(crop))
        added = replace(added, bboxes=added.bboxes + offset)
        distances, _ = KDTree(centers).query(added.bboxes[:, :2])
        is_new = (distances <= _NEIGHBOR_DISTANCE * length) & ~_find_overlapping(added, people)
        if not is_new.any():
            break
        added = added[is_new]
        # A box below `min_score` gives way to the new one on the same person.
        is_replaced = np.isin(found.labels, person_labels) & _find_overlapping(found, added)
        found = Found.joined([found[~is_replaced], added]).best_first()
    return found


def _select_group_members(people: Found) -> Found:
    if len(people) < _MIN_GROUP_SIZE:
        return people[:0]
    distance = _NEIGHBOR_DISTANCE * np.median(people.bboxes[:, 2:4].max(1))
    pairs = KDTree(people.bboxes[:, :2]).query_pairs(distance, output_type="ndarray")
    graph = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(people),) * 2)
    _, groups = connected_components(graph, directed=False)
    return people[np.bincount(groups)[groups] >= _MIN_GROUP_SIZE]


def _erase_boxes(pixels: np.ndarray, bboxes: np.ndarray) -> np.ndarray:
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for corners in box_corners(bboxes).round().astype(np.int32):
        cv2.fillConvexPoly(mask, corners, 1)
    return cv2.inpaint(pixels, cv2.dilate(mask, np.ones((5, 5), np.uint8)), 3, cv2.INPAINT_TELEA)


def _find_overlapping(boxes: Found, others: Found) -> np.ndarray:
    """A mask of the `boxes` whose intersection over the smaller with any of `others` is high."""
    views = np.repeat([0, 1], [len(boxes), len(others)])
    pairs = Overlaps.between_views(Found.joined([boxes, others]), views)
    return np.isin(np.arange(len(boxes)), pairs.first[pairs.cover > _MAX_IOS])

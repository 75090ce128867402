"""Match the detections of one object in overlapping georeferenced rasters."""

from collections.abc import Sequence

import numpy as np

from mmaerial.review.finds import Sighting, list_sightings
from mmaerial.review.ground import ground_at, is_mosaic, unwrapped
from mmaerial.structures.records import ImageRecord

_MIN_IOU = 0.3
# A box that the raster's border truncates is matched by intersection over its own area.
_MIN_TRUNCATED_OVERLAP, _BORDER_PIXELS = 0.5, 3


def match_mosaic_detections(images: Sequence[ImageRecord]) -> list[list[Sighting]]:
    """Return groups of two or more sightings that coincide on the ground, at most one per image."""
    mosaics = {image.sha256: image for image in images if image.detections and is_mosaic(image)}
    if len(mosaics) < 2:
        return []
    import shapely  # These are slow to import, and most runs return above.
    from scipy.cluster.hierarchy import DisjointSet

    located = [(s, _project_polygon(s)) for s in list_sightings(mosaics.values())]
    sightings = [sighting for sighting, corners in located if corners is not None]
    if not sightings:
        return []
    polygons = shapely.make_valid([shapely.Polygon(c) for _, c in located if c is not None])
    first, second = shapely.STRtree(polygons).query(polygons, "intersects")
    first, second = first[first < second], second[first < second]
    areas = np.maximum(shapely.area(polygons), 1e-20)
    intersections = shapely.area(shapely.intersection(polygons[first], polygons[second]))
    ious = intersections / (areas[first] + areas[second] - intersections)
    is_truncated = np.array([_touches_border(sighting) for sighting in sightings])
    is_match = ious >= _MIN_IOU
    for side in (first, second):
        is_match |= is_truncated[side] & (intersections >= _MIN_TRUNCATED_OVERLAP * areas[side])

    groups = DisjointSet(range(len(sightings)))
    for pair in np.argsort(-ious, kind="stable"):
        a, b = int(first[pair]), int(second[pair])
        if is_match[pair] and _get_category(sightings[a]) == _get_category(sightings[b]):
            images_a, images_b = (
                {id(sightings[i].image) for i in groups.subset(x)} for x in (a, b)
            )
            if images_a.isdisjoint(images_b):
                groups.merge(a, b)
    return [[sightings[i] for i in sorted(group)] for group in groups.subsets() if len(group) > 1]


def _project_polygon(sighting: Sighting) -> np.ndarray | None:
    """Return its corners as (lon, lat). Area ratios are the same in degrees as in metres."""
    image, detection, _ = sighting
    pixels = np.vstack([detection.centre, detection.polygon])
    points = [ground_at(image, x, y) for x, y in pixels]
    if detection.lon is None or None in points:
        return None
    # The interpolated grid gives the shape, and the raster's own transform the exact centre.
    offsets = np.array(points)[1:, :2] - np.array(points)[0, :2]
    offsets[:, 0] = unwrapped(offsets[:, 0], 0)
    return offsets + np.array([detection.lon, detection.lat])


def _touches_border(sighting: Sighting) -> bool:
    corners = np.array(sighting.detection.polygon)
    margins = np.minimum(corners, np.subtract(sighting.image.size, 1) - corners)
    return bool(margins.min() <= _BORDER_PIXELS)


def _get_category(sighting: Sighting) -> str:
    """A model can call one van small in one raster and large in another."""
    label = sighting.detection.label
    return "vehicle" if label.endswith("-vehicle") else label

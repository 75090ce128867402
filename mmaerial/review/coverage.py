"""The ground that was searched well, and that was searched only poorly."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import shapely
from shapely import affinity

from mmaerial.io.images import read_image
from mmaerial.review.ground import ground_at, is_mosaic, unwrapped
from mmaerial.review.layout import views_folder
from mmaerial.review.pictures import THUMBNAIL
from mmaerial.structures.records import ImageRecord

# Rings of (lon, lat) as in GeoJSON: the outline anticlockwise, then any holes.
Polygon = list[list[list[float]]]


def covered_ground(images: list[ImageRecord], folder: Path) -> dict[str, list[Polygon]]:
    """Polygons under "well" and "poorly". They do not overlap, and end at the date line."""
    shapes: dict[bool, list[shapely.Geometry]] = {True: [], False: []}
    for image in images:
        if image.error is not None:
            continue
        pieces = _pieces(image, folder)
        if not image.poor_regions:
            shapes[not image.poorly_searched] += pieces
            continue
        ground = shapely.union_all(pieces)
        shapes[True].append(ground & _project_region(image, image.get_good_region()))
        if image.poorly_searched:  # Where it has no data, nothing was searched.
            with_data = _project_region(image, image.get_good_region(["no_data"]))
            shapes[False].append(ground & with_data)
    well, poorly = (shapely.union_all(shapes[is_good]) for is_good in (True, False))
    return {"well": _polygons(well), "poorly": _polygons(poorly.difference(well))}


def _project_region(image: ImageRecord, region: shapely.Geometry) -> shapely.Geometry:
    """The ground in a `region` of pixels, as far as the image's grid has positions."""
    grid = image.ground or [[]]
    xs, ys = (
        np.linspace(0, side - 1, n)
        for side, n in zip(image.size, (len(grid[0]), len(grid)), strict=True)
    )
    located_cells = [
        shapely.box(xs[j], ys[i], xs[j + 1], ys[i + 1])
        for i in range(len(ys) - 1)
        for j in range(len(xs) - 1)
        if all((*grid[i][j : j + 2], *grid[i + 1][j : j + 2]))
    ]
    # A point on the edge of a located cell could be looked up in its neighbor.
    located = shapely.union_all(located_cells).buffer(-0.01, join_style="mitre")
    pieces = []
    for polygon in shapely.get_parts((region & located).segmentize(max(image.size) / 24)):
        rings = [
            [position[:2] for point in ring.coords if (position := ground_at(image, *point))]
            for ring in shapely.get_rings(polygon)
        ]
        pieces += _on_earth(rings)
    return shapely.union_all(pieces)


def _pieces(image: ImageRecord, folder: Path) -> list[shapely.Geometry]:
    thumbnail = folder / views_folder(image) / THUMBNAIL
    if is_mosaic(image) and thumbnail.exists():
        return _without_collar(image, read_image(thumbnail))
    if image.footprint:
        return _on_earth([image.footprint])
    # Otherwise a photo without a footprint shows only ground that is too far off to be searched.
    grid = (image.poorly_searched and image.ground) or []
    cells = (
        [above[j], above[j + 1], below[j + 1], below[j]]
        for above, below in pairwise(grid)
        for j in range(len(above) - 1)
    )
    known = [[place[:2] for place in cell if place] for cell in cells if all(cell)]
    return [piece for ring in known for piece in _on_earth([ring])]


def _without_collar(image: ImageRecord, thumbnail: np.ndarray) -> list[shapely.Geometry]:
    """Where a mosaic has no data it is plain black or white, and nothing was searched."""
    from rasterio.features import shapes

    blank = ((thumbnail.max(2) < 10) | (thumbnail.min(2) > 248)).astype(np.uint8)
    blank = cv2.morphologyEx(blank, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
    blank = cv2.dilate(blank, np.ones((3, 3), np.uint8))  # JPEG blurs its edge.
    step = np.array(image.size) / blank.shape[::-1]
    pieces = []
    for outline, _ in shapes(blank, mask=blank == 0):
        rings = [
            [place[:2] for point in ring if (place := ground_at(image, *(point * step - 0.5)))]
            for ring in outline["coordinates"]
        ]
        pieces += _on_earth([ring for ring in rings if len(ring) > 3])
    return pieces


def _on_earth(rings: list[list[tuple[float, float]]]) -> list[shapely.Geometry]:
    if not rings:
        return []
    shell, *holes = (
        np.column_stack([unwrapped(points[:, 0], rings[0][0][0]), points[:, 1]])
        for points in map(np.array, rings)
    )
    shape = shapely.make_valid(shapely.Polygon(shell, holes))
    if max(map(abs, shape.bounds)) <= 180:
        return [shape]
    world = shapely.box(-180, -90, 180, 90)
    return [world.intersection(affinity.translate(shape, turn)) for turn in (-360, 0, 360)]


def _polygons(shape: shapely.Geometry) -> list[Polygon]:
    parts = shapely.get_parts(shapely.get_parts(shapely.set_precision(shape, 1e-7)))
    polygons = [shapely.geometry.polygon.orient(p) for p in parts if p.area > 0]
    return [
        [np.round(ring.coords, 7).tolist() for ring in (polygon.exterior, *polygon.interiors)]
        for polygon in polygons
    ]

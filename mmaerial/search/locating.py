"""One position for each find, and the ground that each photo shows."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mmaerial.geo.camera import Camera, Position, Sight
from mmaerial.geo.fusion import fuse
from mmaerial.geo.raster import locate_in_raster
from mmaerial.inference.resolution import MOST_USEFUL_SCALE
from mmaerial.sequence.registration import Links
from mmaerial.structures.records import ImageRecord


def locate_finds(photos: Sequence[ImageRecord], cameras: Sequence[Camera | None]) -> None:
    """Give all sightings of a find the same position."""
    positions: dict[int | None, Position] = {}
    sightings: dict[int | None, list[tuple[Camera, Sight | None]]] = defaultdict(list)
    for photo, camera in zip(photos, cameras, strict=True):
        found = [detection for detection in photo.detections if detection.status != "added"]
        if photo.error is not None or not found:
            continue
        locate_in_raster(Path(photo.path), found)
        positions |= {d.find: Position(d.lon, d.lat, None) for d in found if d.lon is not None}
        if camera is not None:
            sights = camera.sights(np.array([detection.centre for detection in found]))
            for detection, sight in zip(found, sights, strict=True):
                sightings[detection.find].append((camera, sight))
    # A map's own georeferencing beats any camera.
    positions = {find: fuse(seen) for find, seen in sightings.items()} | positions
    for photo in photos:
        lack = "the photo could not be read" if photo.error else "the photo has no GPS position"
        for detection in photo.detections:
            position = positions.get(detection.find, Position(None, None, None, lack))
            detection.lon, detection.lat = (v if v is None else round(v, 7) for v in position[:2])
            detection.radius_m = position.radius_m and round(position.radius_m, 1)
            detection.position_note = position.note


def place_photos(
    photos: Sequence[ImageRecord], cameras: Sequence[Camera | None], gsd: Mapping[str, float | None]
) -> None:
    """`gsd` holds each model's own metres per pixel. Ground much coarser was not searched."""
    for photo, camera in zip(photos, cameras, strict=True):
        if camera is not None:
            _place(photo, camera, MOST_USEFUL_SCALE * (gsd.get(photo.model or "") or np.inf))


def _place(photo: ImageRecord, camera: Camera, coarsest_gsd: float) -> None:
    photo.lon, photo.lat = (round(value, 7) for value in camera.place)
    if photo.error is not None or camera.lacks:
        return
    sights = camera.sights(photo.ground_pixels())
    radii = _compute_grid_radii(camera, photo.ground_pixels(), sights)
    photo.set_ground(
        [
            sight and (*_rounded(camera, sight.point), round(radius, 1))
            for sight, radius in zip(sights, radii, strict=True)
        ]
    )
    searched = [s.point[:2] for s in sights if s and camera.gsd_at(s) <= coarsest_gsd]
    if not photo.is_wholly_poor and len(searched) > 2:
        outline = cv2.convexHull(np.array(searched, np.float32))
        corners = cv2.approxPolyDP(outline, 0.004 * cv2.arcLength(outline, True), True)[:, 0]
        photo.footprint = [_rounded(camera, c) for c in corners] if len(corners) > 2 else None


def _compute_grid_radii(
    camera: Camera, pixels: np.ndarray, sights: list[Sight | None]
) -> list[float]:
    """Return radii for a square grid that also cover the error of interpolating within its cells.

    Marks are located by that interpolation, which relief and lens distortion make inexact.
    """

    def average_cells(values: np.ndarray) -> np.ndarray:
        side = math.isqrt(len(values))
        cells = sliding_window_view(values.reshape(side, side, -1), (2, 2), axis=(0, 1))
        return cells.mean((-2, -1)).reshape(-1, values.shape[1])

    def tabulate(sights: list[Sight | None]) -> np.ndarray:
        return np.array([(*s.point[:2], s.radius) if s else (np.nan,) * 3 for s in sights])

    nodes, centres = tabulate(sights), tabulate(camera.sights(average_cells(pixels)))
    errors = np.linalg.norm((centres - average_cells(nodes))[:, :2], axis=1)
    cell_radii = np.nan_to_num(errors + centres[:, 2]).reshape(math.isqrt(len(errors)), -1)
    adjacent_radii = sliding_window_view(np.pad(cell_radii, 1), (2, 2)).max((-2, -1))
    return np.fmax(nodes[:, 2], adjacent_radii.ravel()).tolist()


def note_overlaps(photos: Sequence[ImageRecord], links: Links) -> None:
    for (a, b), link in links.items():
        for here, there, matrix in ((a, b, link.matrix), (b, a, np.linalg.inv(link.matrix))):
            overlap = {str(photos[there].sha256): matrix.tolist()}
            photos[here].overlaps = (photos[here].overlaps or {}) | overlap


def _rounded(camera: Camera, point: np.ndarray) -> tuple[float, float]:
    lon, lat = camera.on_map(point)
    return round(lon, 7), round(lat, 7)

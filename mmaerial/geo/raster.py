"""Positions and resolution from a GeoTIFF's own georeferencing."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from mmaerial.errors import InputError
from mmaerial.io.files import read_text
from mmaerial.io.images import is_tiff
from mmaerial.structures.records import Detection

ToLonLat = Callable[[np.ndarray], np.ndarray]


def locate_in_raster(path: Path, detections: list[Detection]) -> None:
    """Set `lon` and `lat`, if the file is georeferenced."""
    if detections and (reference := _georeference(path)):
        positions = reference[0](np.array([detection.centre for detection in detections]))
        for detection, (lon, lat) in zip(detections, positions.round(8).tolist(), strict=True):
            if np.isfinite([lon, lat]).all():
                detection.lon, detection.lat = lon, lat


def raster_resolution(path: Path) -> float | None:
    """Metres per pixel at the centre; for oblong pixels, the side of a square as large."""
    sides = _pixel_sides(path)
    return sides and float(np.sqrt(sides[0] * sides[1]))


def pixel_aspect(path: Path) -> float:
    """How much more ground a pixel covers across than down, as in a map gridded in degrees."""
    across, down = _pixel_sides(path) or (1, 1)
    return across / down


def _pixel_sides(path: Path) -> tuple[float, float] | None:
    """Measured on the ellipsoid: map units can be far off."""
    if (reference := _georeference(path)) is None:
        return None
    from pyproj import Geod

    to_lon_lat, centre = reference
    start, *ends = to_lon_lat(centre + np.array([[0, 0], [1, 0], [0, 1]]))
    across, down = (Geod(ellps="WGS84").inv(*start, *end)[2] for end in ends)
    return (across, down) if across * down > 0 else None


def _georeference(path: Path) -> tuple[ToLonLat, np.ndarray] | None:
    if not is_tiff(path):
        return None
    from pyproj import Transformer
    from pyproj.exceptions import ProjError
    from rasterio.crs import CRS
    from rasterio.errors import CRSError
    from rasterio.transform import from_gcps

    from mmaerial.io.tiff import open_raster

    with open_raster(path) as raster:
        transform, crs = raster.transform, raster.crs
        if crs is None and (projection := path.with_suffix(".prj")).is_file():
            try:  # GDAL reads a world file beside a TIFF, but not the file that gives its system.
                crs = CRS.from_wkt(read_text(projection))
            except CRSError as error:
                raise InputError(f"{projection}: not a coordinate system: {error}") from None
        if len(raster.gcps[0]) >= 3:  # GeoTIFF allows tie points in place of a matrix
            transform, crs = from_gcps(raster.gcps[0]), raster.gcps[1]
        if crs is None or transform.is_identity or transform.is_degenerate:
            return None
        affine, centre = np.reshape(transform[:6], (2, 3)), np.array(raster.shape[::-1]) / 2
        try:
            transformer = Transformer.from_crs(crs.to_wkt(), "EPSG:4326", always_xy=True)
        except ProjError:  # a site's local grid
            return None

    def to_lon_lat(pixels: np.ndarray) -> np.ndarray:
        # GDAL counts from the corner of the first pixel, we from its centre.
        x, y = ((pixels + 0.5) @ affine[:, :2].T + affine[:, 2]).T
        lon, lat = transformer.transform(x.tolist(), y.tolist())
        # A map across the date line counts on past 180, which GPX and KML do not allow.
        return np.column_stack([(np.array(lon) + 180) % 360 - 180, lat])

    return to_lon_lat, centre

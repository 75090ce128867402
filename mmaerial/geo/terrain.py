"""An elevation model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pyproj import CRS, Transformer
from pyproj.exceptions import ProjError
from rasterio.enums import Resampling
from rasterio.errors import RasterioError
from rasterio.windows import Window
from scipy.ndimage import distance_transform_edt, map_coordinates

from mmaerial.errors import InputError
from mmaerial.geo.earth import LonLat, local_crs
from mmaerial.io.tiff import open_raster

_MOST_CELLS_ACROSS = 1500
_FEET = {"ft": 0.3048, "foot": 0.3048, "feet": 0.3048, "us survey foot": 1200 / 3937}
# No land lies outside these, so anything else marks a void.
_LOWEST_M, _HIGHEST_M = -500, 9000


@dataclass
class Patch:
    """The model around one place, in metres east and north of it."""

    elevations: np.ndarray  # with voids filled from their edges
    known: np.ndarray
    to_cells: np.ndarray  # (3, 2), from (east, north, 1) to (row, column)
    cell_m: float

    @property
    def error_m(self) -> float:
        """The deviation of the real ground from it, apart from its datum."""
        return 0.5 + 0.08 * self.cell_m

    def elevation(self, places: np.ndarray) -> np.ndarray:
        """(...) metres at (..., 2) places."""
        return map_coordinates(self.elevations, self._cells(places), order=1, mode="nearest")

    def covers(self, places: np.ndarray) -> np.ndarray:
        return map_coordinates(self.known, self._cells(places), order=0, mode="grid-constant") > 0

    def meet(
        self, origins: np.ndarray, rays: np.ndarray, furthest: np.ndarray, steps: int = 96
    ) -> np.ndarray:
        """(...) lengths at which (..., 3) rays first touch the ground, or else `furthest`."""
        reach = np.broadcast_to(furthest, rays.shape[:-1])
        lengths = reach[..., None] * np.geomspace(0.005, 1, steps)
        points = origins[..., None, :] + lengths[..., None] * rays[..., None, :]
        clearance = points[..., 2] - self.elevation(points[..., :2])
        under = np.maximum((clearance <= 0).argmax(-1), 1)[..., None] + [-1, 0]
        (near, far), (above, below) = (
            np.moveaxis(np.take_along_axis(values, under, -1), -1, 0)
            for values in (lengths, clearance)
        )
        share = np.clip(above / np.maximum(above - below, 1e-9), 0, 1)
        return np.where((clearance <= 0).any(-1), near + share * (far - near), furthest)

    def _cells(self, places: np.ndarray) -> np.ndarray:
        return np.moveaxis(places @ self.to_cells[:2] + self.to_cells[2], -1, 0)


class Terrain:
    """A GeoTIFF of one band of elevations, of which only the parts around the photos are read."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        self.path = path
        with open_raster(path) as raster:
            if raster.crs is None or raster.transform.is_identity:
                raise InputError(f"{path}: an elevation model must be georeferenced")
            if raster.count > 2 or raster.dtypes[0] == "uint8":
                raise InputError(f"{path}: is a picture, not an elevation model")
            self.crs = CRS.from_wkt(raster.crs.to_wkt())
            vertical = [axis for axis in self.crs.axis_info if axis.direction == "up"]
            unit = _FEET.get((raster.units[0] or "").casefold(), 1)
            unit = vertical[0].unit_conversion_factor if vertical else unit
            self._scale, self._offset = raster.scales[0] * unit, raster.offsets[0] * unit

    def around(self, origin: LonLat, reach_m: float) -> Patch | None:
        """None if the model has nothing within reach."""
        corners = reach_m * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])
        try:
            to_model = Transformer.from_crs(local_crs(origin), self.crs.to_2d(), always_xy=True)
        except ProjError:
            raise InputError(f"{self.path}: its coordinates are not tied to the Earth") from None
        with open_raster(self.path) as raster:
            cells = np.array(~raster.transform * to_model.transform(*corners.T))[::-1].T
            low, high = np.floor(cells.min(0)) - 1, np.ceil(cells.max(0)) + 1
            low, high = np.clip([low, high], 0, raster.shape)
            if not (high > low).all():
                return None
            shape = tuple(min(int(side), _MOST_CELLS_ACROSS) for side in high - low)
            window = Window(*low[::-1], *(high - low)[::-1])
            try:
                stored = raster.read(
                    1, window=window, out_shape=shape, masked=True, resampling=Resampling.average
                )
            except RasterioError as error:
                cause = error.__cause__ or error
                raise InputError(f"{self.path}: cannot be read: {cause}") from None
        elevations = stored.astype(float).filled(np.nan) * self._scale + self._offset
        known = (elevations > _LOWEST_M) & (elevations < _HIGHEST_M)
        if not known.any():
            return None
        nearest = distance_transform_edt(~known, return_distances=False, return_indices=True)
        # GDAL counts from the corner of the first cell, SciPy from its centre.
        cells = (cells - low) * shape / (high - low) - 0.5
        to_cells = np.linalg.lstsq(np.column_stack([corners, np.ones(4)]), cells)[0]
        cell_m = float(abs(np.linalg.det(to_cells[:2])) ** -0.5)
        return Patch(elevations[tuple(nearest)], known, to_cells, cell_m)

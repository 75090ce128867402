import numpy as np
import pytest
import rasterio
from pyproj import Geod, Transformer

from mmaerial.errors import InputError
from mmaerial.geo.terrain import Terrain


def write_dem(path, heights, crs, transform, **profile):
    rows, columns = heights.shape[-2:]
    bands = heights.reshape(-1, rows, columns)
    shape = columns, rows, len(bands)
    with rasterio.open(path, "w", "GTiff", *shape, crs, transform, bands.dtype, **profile) as file:
        file.write(bands)
    return path


def test_a_real_model_agrees_with_gdal_at_its_cells_centres(real_data):
    path = real_data("dem/Rome-30m-DEM.tif")
    patch = Terrain(path).around((12.45, 41.92), 1000)
    with rasterio.open(path) as raster:
        for row, column in np.random.randint(-20, 20, (20, 2)) + raster.index(12.45, 41.92):
            azimuth, _, distance = Geod(ellps="WGS84").inv(12.45, 41.92, *raster.xy(row, column))
            place = distance * np.array(
                [[np.sin(np.radians(azimuth)), np.cos(np.radians(azimuth))]]
            )
            assert patch.elevation(place) == pytest.approx(raster.read(1)[row, column], abs=0.3)


def test_a_projected_model_in_feet_with_a_void(tmp_path):
    heights = np.full((100, 100), 1000, np.int16)
    heights[:, 60:] = -32768
    x, y = Transformer.from_crs(4326, 26913, always_xy=True).transform(-105, 40)
    transform = rasterio.Affine(10, 0, x - 500, 0, -10, y + 500)
    patch = Terrain(write_dem(tmp_path / "a.tif", heights, "EPSG:26913+6360", transform)).around(
        (-105, 40), 900
    )
    places = np.array([[0.0, 0], [200, 0], [-700, 0]])
    assert patch.elevation(places) == pytest.approx(304.8, abs=0.01)
    assert patch.covers(places).tolist() == [True, False, False]


def test_a_ray_stops_at_the_first_ridge(tmp_path):
    heights = np.zeros((200, 200), np.float32)
    heights[:, 130:134] = 80
    transform = rasterio.Affine(1, 0, -100, 0, -1, 100)
    crs = "+proj=aeqd +lon_0=8 +lat_0=46"
    patch = Terrain(write_dem(tmp_path / "a.tif", heights, crs, transform)).around((8, 46), 99)
    rays = np.array([[1.0, 0, -1], [-1, 0, -1], [-1, 0, 1]])
    lengths = patch.meet(np.array([0, 0, 60.0]), rays, np.array(300.0))
    assert lengths == pytest.approx([30, 60, 300], abs=1)


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
@pytest.mark.parametrize(
    ("heights", "crs", "message"),
    [
        (np.zeros((9, 9), np.int16), None, "georeferenced"),
        (np.zeros((3, 9, 9), np.uint8), 4326, "picture"),
    ],
)
def test_what_is_no_elevation_model_is_refused(heights, crs, message, tmp_path):
    path = write_dem(tmp_path / "a.tif", heights, crs, rasterio.Affine(1, 0, 5, 0, -1, 9))
    with pytest.raises(InputError, match=f"a.tif: .*{message}"):
        Terrain(path)

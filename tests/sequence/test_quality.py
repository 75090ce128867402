from functools import cache

import cv2
import numpy as np
import pytest
import rasterio
import shapely

from mmaerial.datasets.scenes import draw_ground
from mmaerial.io.images import open_image, read_image
from mmaerial.io.sources import ArraySource
from mmaerial.sequence.quality import assess_quality
from mmaerial.sequence.spectrum import Spectrum, classify_spectrum

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


@cache
def render_ground():
    return draw_ground(800, 600, np.random.RandomState(3))


def add_cloud(pixels):
    levels = np.random.default_rng(0).uniform(190, 240, (6, 6))
    cloud = cv2.resize(levels, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return 0.95 * cloud[..., None] + 0.05 * pixels


FLAWS = [
    ("blank", add_cloud),
    ("blank", lambda pixels: np.full_like(pixels, 110)),
    ("overexposed", lambda pixels: cv2.add(pixels, (190, 190, 190, 0))),
    ("dark", lambda pixels: 0.08 * pixels),
    ("blurred", lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 3)),
    ("blurred", lambda pixels: cv2.blur(pixels, (21, 1))),
]


def assess_tiff(path, pixels, mask=None, **options):
    height, width, count = pixels.shape
    with rasterio.open(path, "w", "GTiff", width, height, count, dtype="uint8", **options) as file:
        file.write(pixels.transpose(2, 0, 1))
        if mask is not None:
            file.write_mask(mask)
    with open_image(path) as source:
        return assess_quality(source)


@pytest.mark.parametrize(("name", "degrade"), FLAWS)
def test_flawed_region_is_located(name, degrade):
    pixels = render_ground().copy()
    pixels[:, :440] = degrade(pixels[:, :440])
    quality, expected = assess_quality(ArraySource(pixels)), shapely.box(0, 0, 440, 600)
    region = shapely.union_all(list(quality.get_regions().values()))
    assert region.intersection(expected).area > 0.9 * expected.area
    assert region.difference(expected).area < 0.15 * expected.area
    assert name in quality.describe_flaws()


@pytest.mark.parametrize("size", [(800, 600), (131, 77), (5, 3)])
def test_good_ground_has_no_flaws(size):
    quality = assess_quality(ArraySource(render_ground()[: size[1], : size[0]]))
    assert (quality.describe_flaws(), quality.get_regions()) == (None, {})


@pytest.mark.parametrize("declaration", ["nodata", "mask", "alpha", "none"])
def test_narrow_gap_in_a_mosaic_is_located(declaration, tmp_path):
    pixels = np.tile(render_ground(), (1, 6, 1)).clip(min=1)
    pixels[:, 3000:3054] = 0
    mask = pixels.any(2)
    if declaration == "alpha":
        pixels = np.dstack([pixels, 255 * mask.view(np.uint8)])
    options = {"nodata": {"nodata": 0}, "mask": {"mask": mask}}.get(declaration, {})
    quality = assess_tiff(tmp_path / "a.tif", pixels, **options)
    ((name, region),) = quality.get_regions().items()
    assert name == ("dark" if declaration == "none" else "no_data") and quality.describe_flaws()
    assert region.bounds == pytest.approx((3000, 0, 3054, 600), abs=25)


def test_collar_is_a_region_but_no_flaw(tmp_path):
    corners = np.array([(400, 0), (799, 300), (400, 599), (0, 300)])
    mask = cv2.fillConvexPoly(np.zeros((600, 800), np.uint8), corners, 1)
    quality = assess_tiff(tmp_path / "a.tif", render_ground() * mask[..., None], nodata=0)
    assert quality.describe_flaws() is None
    assert quality.get_regions()["no_data"].area == pytest.approx(800 * 600 / 2, rel=0.03)
    empty = assess_tiff(tmp_path / "b.tif", 0 * render_ground(), nodata=0)
    assert empty.describe_flaws() == "it has no data"


def test_infrared_band_is_not_a_mask(tmp_path):
    pixels = np.dstack([render_ground(), np.zeros((600, 800), np.uint8)])
    assert assess_tiff(tmp_path / "a.tif", pixels).get_regions() == {}


def test_cold_ground_is_no_flaw_of_a_thermal_image():
    pixels = render_ground().copy()
    pixels[:, :440] = 10
    assert assess_quality(ArraySource(pixels), is_thermal=True).describe_flaws() is None
    assert assess_quality(ArraySource(0 * pixels), is_thermal=True).describe_flaws()


def test_real_flights_are_good_color_imagery(real_data):
    paths, poor_count = sorted(real_data("flights").glob("*/*.[jJ]*")), 0
    for path in paths:
        with open_image(path, longest=800) as source:
            assert classify_spectrum(source) is Spectrum.COLOR
            poor_count += bool(assess_quality(source).describe_flaws())
    assert poor_count < 0.05 * len(paths)


@pytest.mark.parametrize(
    ("size", "palette", "expected"),
    [
        ((640, 512), None, Spectrum.THERMAL),
        ((512, 640), None, Spectrum.THERMAL),
        ((800, 600), None, Spectrum.GRAY),
        ((1920, 1080), cv2.COLORMAP_INFERNO, Spectrum.THERMAL),
        ((800, 600), cv2.COLORMAP_JET, Spectrum.THERMAL),
    ],
)
def test_spectrum_is_classified_from_pixels(size, palette, expected):
    color = cv2.resize(render_ground(), size)
    gray = cv2.equalizeHist(cv2.cvtColor(color, cv2.COLOR_BGR2GRAY))
    pixels = gray if palette is None else cv2.applyColorMap(gray, palette)
    pixels = cv2.imdecode(cv2.imencode(".jpg", pixels)[1], cv2.IMREAD_COLOR)
    assert classify_spectrum(ArraySource(pixels)) is expected
    assert classify_spectrum(ArraySource(color)) is Spectrum.COLOR


def test_real_thermal_photos_are_recognized_without_tags(real_data):
    images = map(read_image, real_data("thermal_photos").iterdir())
    assert [classify_spectrum(ArraySource(pixels)) for pixels in images] == [Spectrum.THERMAL] * 3

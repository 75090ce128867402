"""EXIF, XMP and GeoTIFF in the forms that their specifications allow."""

from dataclasses import replace

import numpy as np
import pytest
import rasterio
import rasterio.shutil
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from rasterio.control import GroundControlPoint

from mmaerial.errors import InputError
from mmaerial.geo.gdal_exif import parse_gdal_exif
from mmaerial.geo.metadata import read_metadata
from mmaerial.geo.raster import locate_in_raster
from mmaerial.io.images import image_size, read_image
from mmaerial.structures.records import Detection
from tests.helpers import square
from tools.analysis_tools.rendered_flights import Shot, write_photo

RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">{}</rdf:RDF>'
DESCRIPTIONS = [
    '<rdf:Description xmlns:d="{}" d:RelativeAltitude="+41.50"/>',
    '<rdf:Description xmlns:d="{}"><d:RelativeAltitude>41.5</d:RelativeAltitude></rdf:Description>',
]


@pytest.mark.parametrize("description", DESCRIPTIONS)
@pytest.mark.parametrize("host", ["dji", "uav"])
@pytest.mark.parametrize("suffix", ["jpg", "tif", "webp"])
def test_xmp(tmp_path, suffix, host, description):
    body = RDF.format(description.format(f"http://www.{host}.com/drone-dji/1.0/"))
    packet = f'<?xpacket begin="\ufeff" id="x"?>{body}\n  <?xpacket end="w"?>\0'.encode()
    Image.new("RGB", (8, 8)).save(tmp_path / f"a.{suffix}", xmp=packet, tiffinfo={700: packet})
    assert read_metadata(tmp_path / f"a.{suffix}").height_m == 41.5


def metadata_with(folder, directory, tags):
    exif = Image.Exif()
    exif[directory] = tags
    Image.new("RGB", (400, 300)).save(folder / "a.jpg", exif=exif)
    return read_metadata(folder / "a.jpg")


@pytest.mark.parametrize(("unit", "density"), [(2, 2540), (3, 1000), (4, 100), (5, 0.1)])
def test_focal_plane_units(tmp_path, unit, density):
    tags = {Base.FocalPlaneResolutionUnit: unit, Base.FocalPlaneXResolution: float(density)}
    photo = metadata_with(tmp_path, IFD.Exif, tags | {Base.FocalLength: 4.0})
    assert photo.focal_px == pytest.approx(400)


def test_the_tokyo_datum(tmp_path):
    tags = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (35, 39, 17.5148), GPS.GPSMapDatum: "TOKYO"}
    tags |= {GPS.GPSLongitudeRef: "E", GPS.GPSLongitude: (139, 44, 40.502)}
    photo = metadata_with(tmp_path, IFD.GPSInfo, tags)
    # Japan's geodetic origin, which is defined in both datums.
    origin = 35 + 39 / 60 + 29.1572 / 3600, 139 + 44 / 60 + 28.8759 / 3600
    assert (photo.lat, photo.lon) == pytest.approx(origin, abs=5e-5)


@pytest.mark.filterwarnings("ignore:.*(EXIF|Metadata|Truncated)")
def test_damaged_metadata_never_costs_the_picture(flight, tmp_path):
    Image.open(flight / "DJI_0001.JPG").crop((0, 0, 16, 16)).save(
        tmp_path / "a.jpg", **Image.open(flight / "DJI_0001.JPG").info
    )
    clean = (tmp_path / "a.jpg").read_bytes()
    start = clean.index(b"Exif\0\0") + 6
    end = start + int.from_bytes(clean[start - 8 : start - 6]) - 8
    for _ in range(1500):
        damaged = np.frombuffer(clean, np.uint8).copy()
        damaged[np.random.randint(start, end, 3)] = np.random.choice([0, 1, 2, 3, 5, 7, 255], 3)
        (tmp_path / "a.jpg").write_bytes(damaged)
        photo = read_metadata(tmp_path / "a.jpg")
        assert photo.lat is None or abs(photo.lat) <= 90
        assert read_image(tmp_path / "a.jpg").shape == (16, 16, 3)


def place_of_pixel(path, **profile):
    tags = profile.pop("tags", {})
    with rasterio.open(path, "w", "GTiff", 100, 50, 1, dtype="uint8", crs=4326, **profile) as file:
        file.update_tags(**tags)
    found = Detection(**square((9.5, 19.5)))
    locate_in_raster(path, [found])
    return found.lon, found.lat


@pytest.mark.parametrize("meaning", ["Area", "Point"])
def test_geotiff_raster_types(tmp_path, meaning):
    transform, tags = rasterio.Affine(0.01, 0, 16, 0, -0.01, 43), {"AREA_OR_POINT": meaning}
    place = place_of_pixel(tmp_path / "a.tif", transform=transform, tags=tags)
    assert place == pytest.approx((16.1, 42.8))


def test_geotiff_tie_points(tmp_path):
    corners = [(0, 0), (50, 0), (0, 100)]
    gcps = [GroundControlPoint(row, col, 16 + col / 100, 43 - row / 100) for row, col in corners]
    assert place_of_pixel(tmp_path / "a.tif", gcps=gcps) == pytest.approx((16.1, 42.8))


def test_a_map_across_the_date_line(tmp_path):
    transform = rasterio.Affine(0.01, 0, 179.95, 0, -0.01, -16)
    assert place_of_pixel(tmp_path / "a.tif", transform=transform) == pytest.approx(
        (-179.95, -16.2)
    )


def test_a_second_page_is_not_passed_over_but_a_preview_is(tmp_path):
    page = Image.new("RGB", (100, 50))
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page.resize((20, 10))])
    assert image_size(tmp_path / "a.tif") == (100, 50)
    page.save(tmp_path / "a.tif", save_all=True, append_images=[page])
    with pytest.raises(InputError, match="several pictures"):
        image_size(tmp_path / "a.tif")


@pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")
def test_tiff_converted_by_gdal_has_the_metadata_of_its_jpeg(tmp_path):
    shot, pixels = Shot(30, 40, 60, 20, -50), np.zeros((60, 80, 3), np.uint8)
    focal_plane = {Base.FocalPlaneResolutionUnit: 4, Base.FocalPlaneXResolution: 12.0}
    write_photo(tmp_path / "a.jpg", pixels, shot, exif=focal_plane | {Base.FocalLength: 4.5})
    rasterio.shutil.copy(tmp_path / "a.jpg", tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.jpg") as jpeg, rasterio.open(tmp_path / "a.tif", "r+") as tiff:
        tiff.update_tags(ns="xml:XMP", **jpeg.tags(ns="xml:XMP"))
    expected, actual = (read_metadata(tmp_path / name) for name in ("a.jpg", "a.tif"))
    assert (expected.focal_px, expected.pitch) == (54, -50)
    assert actual.place == pytest.approx(expected.place, abs=2e-6)
    assert replace(actual, lon=expected.lon, lat=expected.lat) == expected

    # The camera of the source image says nothing about the pixels of an orthoimage.
    with rasterio.open(tmp_path / "a.tif", "r+") as tiff:
        tiff.crs, tiff.transform = "EPSG:4326", rasterio.Affine(1e-6, 0, 16, 0, -1e-6, 43)
    assert read_metadata(tmp_path / "a.tif").place is None


def test_gdal_rounding_of_decimal_degrees_widens_the_fix_error():
    _, gps_tags = parse_gdal_exif('<Item name="EXIF_GPSLongitude">(120.952) (0) (0)</Item>')
    assert gps_tags[GPS.GPSHPositioningError] == pytest.approx(0.0005 * 111_000)

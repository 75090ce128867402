"""Files as cameras and users really leave them."""

import shutil

import cv2
import numpy as np
import pytest
import rasterio
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from pyproj import CRS

from mmaerial import AerialInferencer
from mmaerial.errors import InputError
from mmaerial.geo.metadata import read_metadata
from mmaerial.io.images import read_image
from mmaerial.search.flight import search_flight
from tests.helpers import square, write_detections
from tests.io.test_images import RGB, write_tiff
from tests.search.test_flight import finds_of, search

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")


def test_spare_bytes_before_a_jpegs_end_marker_do_no_harm(flight, tmp_path):
    whole = (flight / "DJI_0000.JPG").read_bytes()
    (tmp_path / "a.jpg").write_bytes(whole[:-2] + bytes(range(1, 200)) + whole[-2:])
    np.testing.assert_array_equal(
        read_image(tmp_path / "a.jpg"), read_image(flight / "DJI_0000.JPG")
    )


@pytest.mark.parametrize(
    ("rows", "columns", "value"), [(1, 1, 65535), (1, 1, 40000), (9, 180, 65535)]
)
def test_a_hot_pixel_or_a_white_collar_does_not_darken_12_bits(rows, columns, value, tmp_path):
    picture = RGB.repeat(2, 0).repeat(2, 1)
    deep = picture.astype(np.uint16) * 16
    deep[:rows, :columns] = value
    cv2.imwrite(str(tmp_path / "a.png"), deep[..., ::-1])
    write_tiff(tmp_path / "a.tif", deep.transpose(2, 0, 1))
    for name in ("a.png", "a.tif"):
        np.testing.assert_array_equal(read_image(tmp_path / name)[9:], picture[9:, :, ::-1])


def test_bands_are_taken_by_their_descriptions(tmp_path):
    write_tiff(tmp_path / "a.tif", np.dstack([RGB[..., ::-1], RGB[..., 0]]).transpose(2, 0, 1))
    with rasterio.open(tmp_path / "a.tif", "r+") as file:
        file.descriptions = "Blue", "Green", "Red", "NIR"
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif"), RGB[..., ::-1])


def test_a_search_keeps_the_positions_that_a_world_file_and_its_projection_give(tmp_path):
    cv2.imwrite(str(tmp_path / "a.tif"), RGB)
    (tmp_path / "a.tfw").write_text("1e-6\n0\n0\n-1e-6\n16\n43\n")
    (tmp_path / "a.prj").write_text(CRS(4326).to_wkt("WKT1_ESRI"))
    (find,) = finds_of(search(tmp_path, tmp_path / "out", {"a.tif": [square((40, 30))]})).values()
    assert (find.lon, find.lat) == pytest.approx((16.00004, 42.99997), abs=1e-7)


def test_videos_and_unfinished_copies_are_listed_and_a_long_name_works(flight, tmp_path):
    names = ["a.MP4", "b.MOV", "c.GPR", "d.IIQ", "e.HIF", "f.JPG.part"]
    for name in [*names, "notes.txt.part"]:
        (tmp_path / name).write_bytes(b"x")
    shutil.copy(flight / "DJI_0000.JPG", tmp_path / f"{'é' * 123}.jpg")
    results = AerialInferencer()(tmp_path, tmp_path / "out")
    assert [image.path.rsplit("/")[-1] for image in results.not_searched] == names
    assert len(results.images) == 7 and len(list(tmp_path.glob("out/annotated/*.jpg"))) == 1


@pytest.mark.parametrize("name", ["coco.json", "finds.gpx", "detections.json"])
def test_a_users_own_file_in_the_output_folder_is_never_replaced(name, flight, tmp_path):
    write_detections(tmp_path / name, {"DJI_0000.JPG": []})
    mine = (tmp_path / name).read_bytes()
    with pytest.raises(InputError, match="another --out"):
        search_flight(flight, tmp_path, tmp_path / name)
    assert (tmp_path / name).read_bytes() == mine


@pytest.mark.parametrize(
    ("box", "message"), [(square((0.5, 0.5), side=0.1), "0 to 1"), (square((900, 50)), "outside")]
)
def test_imported_boxes_in_other_units_are_an_error(box, message, flight, tmp_path):
    with pytest.raises(InputError, match=message):
        search(flight, tmp_path, {"DJI_0000.JPG": [box]})


@pytest.mark.parametrize(("maker", "located"), [("DJI", True), ("Other", False)])
def test_only_dji_marks_good_fixes_void(maker, located, tmp_path):
    exif = Image.Exif()
    exif[Base.Make] = maker
    exif[IFD.GPSInfo] = {1: "N", 2: (43.0, 0, 0), 3: "E", 4: (16.0, 0, 0), GPS.GPSStatus: "V"}
    Image.fromarray(RGB).save(tmp_path / "a.jpg", exif=exif)
    assert read_metadata(tmp_path / "a.jpg").lat == (43 if located else None)


def test_a_fix_that_only_the_xmp_holds_is_read(tmp_path):
    packet = (
        '<d xmlns:d="http://www.dji.com/drone-dji/1.0/" d:GpsLatitude="-8" d:GpsLongtitude="9"/>'
    )
    Image.fromarray(RGB).save(tmp_path / "a.jpg", xmp=packet.encode())
    Image.fromarray(RGB).save(tmp_path / "a.tif", tiffinfo={700: packet.encode()})
    for photo in map(read_metadata, tmp_path.iterdir()):
        assert (photo.lon, photo.lat) == (9, -8)


def test_a_colour_model_does_not_pass_for_having_searched_thermal_photos(real_data):
    results = AerialInferencer("vehicles")(real_data("thermal_photos"))
    assert ["--model thermal" in image.error for image in results.images] == [True] * 3

"""Each maker's tags."""

from datetime import datetime

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from scipy.spatial.transform import Rotation

from mmaerial.geo import pinhole
from mmaerial.geo.metadata import read_metadata
from mmaerial.geo.poses import estimate_cameras
from mmaerial.geo.resolution import altitude_resolution
from tools.analysis_tools.rendered_flights import Hills, Shot, write_photo

SHOT = Shot(0, 0, 60, yaw=130, pitch=-55, roll=2, size=(80, 60))
FOCAL = SHOT.focal_px


def tagged(folder, maker="dji", exif=None, name="a.jpg", **xmp):
    write_photo(folder / name, np.zeros((60, 80, 3), np.uint8), SHOT, maker, exif, **xmp)
    return read_metadata(folder / name)


def with_packet(folder, body):
    packet = f'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">{body}</rdf:RDF>'
    Image.new("RGB", (8, 8)).save(folder / "a.jpg", xmp=packet.encode())
    return read_metadata(folder / "a.jpg")


@pytest.mark.parametrize("maker", ["dji", "autel", "skydio", "parrot"])
def test_each_makers_angles_give_the_true_rays(maker, tmp_path):
    tags, pixels = tagged(tmp_path, maker), np.array([[3.0, 5], [70, 50]])
    points = pinhole.on_sensor(pixels, tags, SHOT.size)
    rays = pinhole.rays_through(pinhole.tagged_state(tags, SHOT.size), points)
    np.testing.assert_allclose(
        rays / -rays[:, 2:] * 60, SHOT.ground(pixels, Hills()) - SHOT.place, atol=0.01
    )
    assert tags.altitude_m == pytest.approx(503)
    assert tags.height_m == (None if maker == "skydio" else 60)


def test_a_minis_zeros_are_no_angles(tmp_path):
    tags = tagged(tmp_path, "dji-mini")
    assert (tags.yaw, tags.pitch, tags.has_gimbal) == (None, None, True)


SKYDIO = 'xmlns:s="https://www.skydio.com/drone-skydio/1.0/"'
DJI = 'xmlns:d="http://www.dji.com/drone-dji/1.0/"'


@pytest.mark.parametrize(
    "body",
    [
        f'<rdf:Description {SKYDIO}><s:CameraOrientationFLU s:Pitch="9"/>'
        '<s:CameraOrientationNED s:Roll="1" s:Pitch="-40" s:Yaw="7"/></rdf:Description>',
        f'<rdf:Description {SKYDIO}><s:CameraOrientationNED><rdf:Description s:Pitch="-40" '
        's:Yaw="7"/></s:CameraOrientationNED></rdf:Description>',
        f'<rdf:Description {SKYDIO} s:CameraOrientationNED="1, -40, 7"/>',
        f'<rdf:Description {DJI} {DJI} d:GimbalPitchDegree="-40" d:GimbalYawDegree="7"/>',
        '<rdf:Description drone-dji:GimbalPitchDegree="-40" drone-dji:GimbalYawDegree="7"/>',
        '<rdf:Description xmlns:c="http://ns.sensefly.com/Camera/1.0/" c:Pitch="50" c:Yaw="7"/>',
        '<rdf:Description xmlns:c="http://pix4d.com/camera/1.0/" c:Pitch="3" c:Yaw="99" '
        'xmlns:p="http://www.parrot.com/drone-parrot/1.0/" p:CameraPitchDegree="-80/2" '
        'p:CameraYawDegree="7"/>',
    ],
)
def test_forms_of_xmp_whole_or_broken(body, tmp_path):
    tags = with_packet(tmp_path, body)
    assert (tags.pitch, tags.yaw) == (-40, 7)


def test_xmp_never_reads_another_file(tmp_path):
    (tmp_path / "height").write_text("55")
    packet = (
        f'<!DOCTYPE a [<!ENTITY h SYSTEM "{(tmp_path / "height").as_uri()}">]>'
        f"<a {DJI}><d:RelativeAltitude>&h;</d:RelativeAltitude></a>"
    )
    for text in (packet, "no XML", "\x01<"):
        Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", xmp=text.encode())
        assert read_metadata(tmp_path / "a.jpg").height_m is None


def test_only_a_laser_that_hit_something_gives_a_range(tmp_path):
    assert tagged(tmp_path, LRFStatus="TooFar", LRFTargetDistance=9).range_m is None
    assert tagged(tmp_path, LRFStatus="Normal", LRFTargetDistance=120).range_m == 120
    assert altitude_resolution(tmp_path / "a.jpg") == pytest.approx(120 / FOCAL, rel=1e-3)


PLANE = {Base.FocalLength: 4.0, Base.FocalPlaneResolutionUnit: 4}


@pytest.mark.parametrize(
    ("exif", "focal", "other"),
    [
        ({Base.DigitalZoomRatio: 4.0, Base.FocalLength: 4.5}, 4, 1),
        (
            {Base.DigitalZoomRatio: 4.0, Base.FocalLength: 4.5, Base.FocalLengthIn35mmFilm: 96},
            4,
            None,
        ),
        ({Base.DigitalZoomRatio: 0.0}, 1, None),
        (PLANE | {Base.FocalPlaneXResolution: 0.1}, 1, None),
        (PLANE | {Base.FocalPlaneXResolution: FOCAL}, 1, 4),
        (PLANE | {Base.FocalPlaneXResolution: FOCAL / 4, Base.FocalLengthIn35mmFilm: 1}, 1, None),
    ],
)
def test_zoomed_and_contradictory_focal_lengths(exif, focal, other, tmp_path):
    tags = tagged(tmp_path, exif=exif)
    assert tags.focal_px == pytest.approx(focal * FOCAL, rel=1e-3)
    assert tags.other_focal_px == (other and pytest.approx(other * FOCAL, rel=1e-3))


@pytest.mark.parametrize(
    ("name", "source", "thermal"),
    [
        ("a.jpg", "InfraredCamera", True),
        ("DJI_20240101120000_0001_T.JPG", "", True),
        ("IRX_0001.JPG", "", True),
        ("DJI_0001_W.JPG", "WideCamera", False),
        ("site_T.jpg", "", False),
    ],
)
def test_thermal_photos_are_known_by_their_lens_or_name(name, source, thermal, tmp_path):
    assert tagged(tmp_path, name=name, ImageSource=source).thermal == thermal


@pytest.mark.parametrize(
    ("degrees", "side", "expected"),
    [(33.5, "S", -33.5), (0, "N", None), (95, "N", None), (33, "", None)],
)
def test_gps_tags(tmp_path, degrees, side, expected):
    exif = Image.Exif()
    exif[IFD.GPSInfo] = {
        GPS.GPSLatitudeRef: side,
        GPS.GPSLatitude: (degrees, 0, 0),
        GPS.GPSLongitudeRef: "E",
        GPS.GPSLongitude: (0, 0, 0),
    }
    Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", exif=exif)
    assert read_metadata(tmp_path / "a.jpg").lat == expected


def test_real_metadata(real_data):
    dji = real_data("flights/brighton_beach/DJI_0018.JPG")
    photo, sensefly = read_metadata(dji), read_metadata(real_data("flights/seneca/IMG_0460.jpg"))
    assert (photo.lat, photo.lon, photo.yaw, photo.height_m) == pytest.approx(
        (46.842607, -91.99456, 45, 39.8)
    )
    assert altitude_resolution(dji) == pytest.approx(0.017, abs=0.001)
    assert (sensefly.height_m, sensefly.focal_px) == pytest.approx((68.38, 2498), rel=1e-3)
    assert read_metadata(real_data("thermal_photos/H20T.JPG")).taken == datetime(
        2020, 6, 23, 15, 17, 15
    )


def read_pix4d_axes(directory, make, yaw, pitch, roll):
    """Return the camera's right, down and forward axes in north, east and down coordinates."""
    description = (
        '<rdf:Description xmlns:c="http://pix4d.com/camera/1.0" '
        f'c:Yaw="{yaw}" c:Pitch="{pitch}" c:Roll="{roll}"/>'
    )
    metadata = tagged(directory, make, descriptions=description)
    return pinhole.axes(pinhole.tagged_state(metadata, SHOT.size))[:, [1, 0, 2]] * [1, 1, -1]


@pytest.mark.parametrize(("make", "roll_sign"), [("Parrot", 1), ("senseFly SA", -1)])
def test_pix4d_angles_are_those_of_a_body_with_a_nadir_camera(make, roll_sign, tmp_path):
    for yaw, pitch, roll in np.random.uniform([-180, -40, -40], [180, 80, 40], (20, 3)):
        body = Rotation.from_euler("ZYX", [yaw, pitch, roll_sign * roll], degrees=True)
        expected = body.apply([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
        actual = read_pix4d_axes(tmp_path, make, yaw, pitch, roll)
        np.testing.assert_allclose(actual, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("pitch", "expected_depression"),
    [(-90, 90), (-30, 30), (-5, 5), (-0.3, 90.3), (0, 90), (60, 30)],
)
def test_negative_autel_pitch_counts_from_the_horizon(pitch, expected_depression, tmp_path):
    north, _, down = read_pix4d_axes(tmp_path, "Autel Robotics", 0, pitch, 0)[2]
    assert np.degrees(np.arctan2(down, north)) == pytest.approx(expected_depression)


@pytest.mark.parametrize(
    ("flag", "expected_error"), [(50, 0.02), (34, None), (16, None), (0, None)]
)
def test_only_a_fixed_rtk_solution_is_trusted(flag, expected_error, tmp_path):
    metadata = tagged(tmp_path, RtkFlag=flag, RtkStdLon=0.01, RtkStdLat=0.02)
    assert metadata.rtk_error_m == expected_error
    assert metadata.level_m == pytest.approx(503 if expected_error else 60)


@pytest.mark.parametrize("value", ["1e308", "-1e308", "1e-308", "nan", ""])
@pytest.mark.parametrize(
    "name", ["RelativeAltitude", "AbsoluteAltitude", "LRFTargetDistance", "GimbalPitchDegree"]
)
def test_corrupt_value_does_not_affect_other_images(name, value, tmp_path):
    metadata = [tagged(tmp_path), tagged(tmp_path, **{name: value})]
    pixel = np.array([40.0, 30])
    expected = estimate_cameras(metadata[:1], [SHOT.size], {})[0].locate(pixel)
    actual = estimate_cameras(metadata, [SHOT.size] * 2, {})[0].locate(pixel)
    assert actual[:2] == pytest.approx(expected[:2], abs=2e-4)


@pytest.mark.parametrize(("accuracy", "expected_error"), [("3/100", 0.03), ("1.8", None)])
def test_pix4d_accuracy_marks_an_rtk_fix(accuracy, expected_error, tmp_path):
    body = f'<rdf:Description xmlns:c="http://pix4d.com/camera/1.0" c:GPSXYAccuracy="{accuracy}"/>'
    assert with_packet(tmp_path, body).rtk_error_m == expected_error

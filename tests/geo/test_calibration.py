"""Lens calibrations from XMP, against OpenCV's projection."""

import cv2
import numpy as np
import pytest
from PIL.ExifTags import Base

from mmaerial.geo import pinhole
from mmaerial.geo.metadata import read_metadata
from tools.analysis_tools.rendered_flights import Shot, write_photo

SIZE, SCALE = (684, 456), 1 / 8
FX, FY, CX, CY = 3657.0, 3650.0, -4.0, 23.0
K1, K2, P1, P2, K3 = DISTORTION = (-0.267, 0.112, 0.0009, 0.0002, -0.033)
DJI_XMP = {
    "DewarpData": f" 2018-09-07;{FX},{FY},{CX},{CY},{K1},{K2},{P1},{P2},{K3}",
    "CalibratedOpticalCenterX": 2736,
}
PIX4D_XMP = (
    '<rdf:Description xmlns:c="http://pix4d.com/camera/1.0" '
    f'c:PerspectiveFocalLength="{FX / 400}" '
    f'c:PrincipalPoint="{(2736 + CX) / 400},{(1824 + CY) / 400}"><c:PerspectiveDistortion><rdf:Seq>'
    + "".join(f"<rdf:li>{value}</rdf:li>" for value in (K1, K2, K3, P1, P2))
    + "</rdf:Seq></c:PerspectiveDistortion></rdf:Description>"
)
PIX4D_EXIF = {
    Base.ExifImageWidth: 5472,
    Base.FocalPlaneXResolution: 400.0,
    Base.FocalPlaneResolutionUnit: 4,
}


def write_and_read(directory, **options):
    pixels = np.zeros((*SIZE[::-1], 3), np.uint8)
    write_photo(directory / "a.jpg", pixels, Shot(0, 0, 50), **options)
    return read_metadata(directory / "a.jpg")


@pytest.mark.parametrize(
    ("options", "fy"),
    [
        (DJI_XMP | {"exif": {Base.ExifImageWidth: 5472}}, FY),
        (DJI_XMP | {"exif": {Base.ExifImageWidth: SIZE[0]}}, FY),
        ({"descriptions": PIX4D_XMP, "exif": PIX4D_EXIF}, FX),
    ],
    ids=["dji", "dji with rewritten width", "pix4d"],
)
def test_rays_of_a_resized_image_match_opencv(options, fy, tmp_path):
    metadata = write_and_read(tmp_path, **options)
    intrinsics = np.array([[FX, 0, CX], [0, fy, CY], [0, 0, 1 / SCALE]]) * SCALE
    intrinsics[:2, 2] += (np.array(SIZE) - 1) / 2
    expected = np.random.uniform(-1, 1, (200, 2)) * [0.95, 0.62]
    rays, zeros = np.column_stack([expected, np.ones(200)]), np.zeros(3)
    pixels = cv2.projectPoints(rays, zeros, zeros, intrinsics, np.array(DISTORTION))[0][:, 0]
    points = pinhole.on_sensor(pixels, metadata, SIZE)
    focal = np.exp(pinhole.tagged_state(metadata, SIZE)[pinhole.LOG_FOCAL])
    np.testing.assert_allclose(points / focal, expected, atol=1e-4)
    np.testing.assert_allclose(pinhole.in_picture(points, metadata, SIZE), pixels, atol=0.01)


@pytest.mark.parametrize(
    "options",
    [
        {"DewarpFlag": 1},
        {"exif": {Base.DigitalZoomRatio: 2.0}},
        {"DewarpData": "2018-09-07;" + ",".join("0" * 9)},
        {"DewarpData": "2018-09-07;3657,3650,x"},
    ],
)
def test_inapplicable_calibration_is_ignored(options, tmp_path):
    assert write_and_read(tmp_path, **DJI_XMP | options).calibration is None

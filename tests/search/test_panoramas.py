"""Panoramas with GPano tags."""

import numpy as np
import pytest

from tests.helpers import square
from tests.search.test_flight import finds_of, search
from tools.analysis_tools.rendered_flights import Shot, ground_texture, metres_off, write_photo

HEIGHT_M, TARGET = 40, np.array([12.0, -16, 0])
AZIMUTH = np.degrees(np.arctan2(*TARGET[:2]))
DEPRESSION = np.degrees(np.arctan2(HEIGHT_M, 20))
# The lower half of the sphere, of which the file is a copy at a tenth of the size.
LOWER_HALF = {
    "FullPanoWidthPixels": 7200,
    "FullPanoHeightPixels": 3600,
    "CroppedAreaImageWidthPixels": 7200,
    "CroppedAreaImageHeightPixels": 1800,
    "CroppedAreaTopPixels": 1800,
}


def search_panorama(directory, heading, row_count=360, **gpano):
    """Search an image of 2 pixels a degree that ends at the nadir, with a box on `TARGET`."""
    gpano = {"ProjectionType": "equirectangular"} | gpano
    attributes = " ".join(f'GPano:{name}="{value}"' for name, value in gpano.items())
    namespace = 'xmlns:GPano="http://ns.google.com/photos/1.0/panorama/"'
    write_photo(
        directory / "a.jpg",
        ground_texture()[:row_count, :720],
        Shot(0, 0, HEIGHT_M, yaw=77, pitch=-20),
        descriptions=f"<rdf:Description {namespace} {attributes}/>",
    )
    pixel = 2 * ((AZIMUTH - heading + 180) % 360) - 0.5, row_count - 2 * (90 - DEPRESSION) - 0.5
    results = search(directory, directory / "out", {"a.jpg": [square(pixel, side=8)]})
    (find,), (image,) = finds_of(results).values(), results.images
    assert "panorama" in image.poorly_searched and image.footprint is None
    return find, metres_off(find.lon, find.lat, TARGET)


@pytest.mark.parametrize(("heading", "options"), [(30, {}), (290, LOWER_HALF | {"row_count": 180})])
def test_find_is_located_on_the_sphere(heading, options, tmp_path):
    find, error = search_panorama(tmp_path, heading, PoseHeadingDegrees=heading, **options)
    assert error < 0.1 and find.radius_m < 80


@pytest.mark.parametrize("options", [{}, {"PoseHeadingDegrees": 0}])
def test_radius_reaches_the_find_without_a_heading(options, tmp_path):
    find, error = search_panorama(tmp_path, 200, **options)
    assert error == pytest.approx(20, abs=0.1) and error < find.radius_m
    assert "heading" in find.position_note


def test_other_projection_gives_the_camera_position(tmp_path):
    find, _ = search_panorama(tmp_path, 30, PoseHeadingDegrees=30, ProjectionType="cylindrical")
    assert find.radius_m is None and "projection is unknown" in find.position_note

"""Poses and positions from exact tie points, against a camera that shares no code with ours."""

from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest
import rasterio

from mmaerial.geo.block import Ties
from mmaerial.geo.fusion import fuse
from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.geo.poses import estimate_cameras
from mmaerial.geo.terrain import Terrain
from mmaerial.review.ground import ground_at
from mmaerial.search.locating import place_photos
from mmaerial.structures.records import ImageRecord
from tools.analysis_tools.rendered_flights import (
    Hills,
    Shot,
    as_measured,
    lon_lat,
    metres_off,
    two_lines,
)

FLAT = Hills()


def tags_of(shot, **changes):
    tags = PhotoMetadata(
        datetime(2020, 1, 1) + timedelta(seconds=shot.second),
        *lon_lat(shot.place),
        altitude_m=shot.up + 443,
        height_m=shot.up,
        level_m=shot.up,
        focal_px=shot.focal_px,
        yaw=shot.yaw,
        pitch=shot.pitch,
        roll=shot.roll,
        has_gimbal=True,
    )
    return replace(tags, **changes)


def ties_of(shots, hills):
    random, ties = np.random.default_rng(0), {}
    for a, shot in enumerate(shots):
        pixels = random.uniform(0, 1, (120, 2)) * shot.size
        ground = shot.ground(pixels, hills)
        for b in range(a + 1, min(a + 3, len(shots))):
            rows = np.hstack([pixels, shots[b].pixels(ground)]) + random.normal(0, 0.3, (120, 4))
            rows = rows[~np.isnan(rows[:, 2]) & (np.linalg.norm(ground - shot.place, axis=1) < 200)]
            if len(rows) > 20:
                ties[a, b] = Ties(rows)
    return ties


def pose(shots, tags, hills=FLAT, terrain=None):
    return estimate_cameras(
        tags, [shot.size for shot in shots], ties_of(shots, hills), None, terrain
    )


def errors_and_radii(shots, cameras, hills=FLAT):
    rows = []
    for shot, camera in zip(shots, cameras, strict=True):
        pixels = np.random.uniform(0, 1, (6, 2)) * shot.size
        for point, pixel in zip(shot.ground(pixels, hills), pixels, strict=True):
            if np.linalg.norm(point - shot.place) < 200:
                position = camera.locate(pixel)
                rows.append((metres_off(*position[:2], point), position.radius_m))
    return np.transpose(rows)


def test_rays_agree_with_an_aerospace_rotation():
    for _ in range(20):
        shot = Shot(0, 0, 50, *np.random.uniform([-180, -75, -180], [180, -55, 180]))
        errors, _ = errors_and_radii([shot], pose([shot], [tags_of(shot)]))
        assert errors.max() < 0.01


def test_a_turned_photo_has_the_same_ground():
    shot = Shot(0, 0, 50, 30, -60)
    (turned,) = estimate_cameras([tags_of(shot, orientation=6)], [(600, 800)], {})
    (plain,) = pose([shot], [tags_of(shot)])
    assert turned.locate(np.array([599 - 200, 700])) == pytest.approx(
        plain.locate(np.array([700, 200]))
    )


def test_the_sky_has_no_position():
    shot = Shot(0, 0, 50, pitch=5)
    position = pose([shot], [tags_of(shot)])[0].locate(np.array([400, 300]))
    assert position.lon is None and "horizon" in position.note


@pytest.mark.parametrize("tilt", [0, 45])
@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"yaw": None, "pitch": None, "roll": 0},
        {"pitch": -110},
        {"yaw": 100},
        {"height_m": 170},
        {"height_m": None, "focal_px": None},
    ],
    ids=str,
)
def test_the_motion_makes_up_for_missing_and_wrong_tags_on_a_steep_slope(changes, tilt):
    random = np.random.default_rng(tilt)
    hills = Hills(30, random.uniform(0, 360), swell=3)
    shots = two_lines(hills, tilt - 90, lines=1, photos=6)
    tags = [tags_of(shot, **changes) for shot in as_measured(shots, random)]
    errors, radii = errors_and_radii(shots, pose(shots, tags, hills), hills)
    assert np.mean(errors <= radii) >= 0.95
    assert np.median(errors) < 5 and np.median(radii) < 25


@pytest.mark.parametrize("stated", [1, 4], ids=["left out", "counted in"])
def test_the_motion_tells_whether_the_focal_length_counts_the_digital_zoom(stated):
    shots = [Shot(0, 5 * n, 55, 0, -45, second=n, focal_35mm=96) for n in range(8)]
    focal = shots[0].focal_px * stated
    tags = [tags_of(shot, focal_px=focal, other_focal_px=focal / 4) for shot in shots]
    errors, radii = errors_and_radii(shots, pose(shots, tags))
    assert errors.max() < 2 and np.median(radii) < 20


def test_a_repeated_fix_is_replaced_by_what_the_motion_shows():
    shots = [Shot(0, 10 * n, 50, second=n) for n in range(5)]
    tags = [tags_of(shot, height_m=None, yaw=None) for shot in shots]
    tags[2] = replace(tags[2], lon=tags[1].lon, lat=tags[1].lat)
    tags[4] = replace(tags[4], lon=None, lat=None)
    for shot, camera in zip(shots, pose(shots, tags), strict=True):
        assert metres_off(*camera.place, shot.place) < 0.3
        assert camera.resolution() == pytest.approx(50 / shot.focal_px, rel=0.03)


def test_a_hover_keeps_its_fix_and_its_radius_allows_for_a_slope_that_nothing_shows():
    hills = Hills(20, 200)
    shots = [Shot(0, 0, 50, 15 * n, -60, second=3 * n) for n in range(4)]
    cameras = pose(shots, list(map(tags_of, shots)), hills)
    errors, radii = errors_and_radii(shots, cameras, hills)
    assert (errors <= radii).all() and errors.max() > 15
    assert cameras[0].resolution() is None


def test_a_laser_range_overrules_the_altimeter():
    shot = Shot(0, 0, 90, 70, -45)
    (camera,) = pose([shot], [tags_of(shot, height_m=30, range_m=90 * 2**0.5)])
    centre = np.array([[399.5, 299.5]])
    position = camera.locate(centre[0])
    assert metres_off(*position[:2], shot.ground(centre, FLAT)[0]) < 2 and position.radius_m < 20


def test_a_thing_below_the_tree_tops_is_triangulated():
    shots, thing = [Shot(0, 15 * n, 50, second=n) for n in range(4)], np.array([[25, 22, -20]])
    cameras = pose(shots, list(map(tags_of, shots)))
    sightings = [
        (c, c.sights(shot.pixels(thing))[0]) for c, shot in zip(cameras, shots, strict=True)
    ]
    position = fuse(sightings)
    alone = min(metres_off(*fuse([sighting])[:2], thing[0]) for sighting in sightings)
    assert metres_off(*position[:2], thing[0]) < min(2, position.radius_m) and alone > 7


def test_an_elevation_model_settles_a_sideways_tilt_whatever_its_datum(tmp_path):
    hills = Hills(25, 110, swell=3)
    shots = [Shot(0, 13 * n, 70, 90, -45, second=n) for n in range(6)]
    tags = [tags_of(shot, yaw=None, pitch=None) for shot in shots]
    terrain = Terrain(hills.write_dem(tmp_path / "dem.tif"))
    (errors, radii), (unaided, wide) = (
        errors_and_radii(shots, pose(shots, tags, hills, model), hills) for model in (terrain, None)
    )
    assert (errors <= radii).all() and (unaided <= wide).all()
    assert np.median(errors) < 4 < np.median(unaided)


def test_a_long_flight_is_posed_in_blocks_that_agree():
    shots = [Shot(0, 13 * n, 55, second=n) for n in range(70)]
    cameras = pose(shots, list(map(tags_of, shots)))
    assert len({camera.origin for camera in cameras}) == 3
    assert errors_and_radii(shots, cameras)[0].max() < 1


@pytest.mark.parametrize("image_count", [1, 6], ids=["single", "hover"])
@pytest.mark.parametrize("height_above_takeoff", [20, 40, 100])
def test_radius_covers_ground_far_below_the_takeoff_point(height_above_takeoff, image_count):
    shots = [
        Shot(0, 0, height_above_takeoff + 80, 5 * n, -60, second=n) for n in range(image_count)
    ]
    cameras = pose(shots, [tags_of(shot, height_m=height_above_takeoff) for shot in shots])
    errors, radii = errors_and_radii(shots, cameras)
    assert errors.max() > 30 and (errors <= radii).all()
    assert "take-off point" in cameras[0].locate(np.array([400, 300])).note


def test_rtk_fixes_correct_the_compass_over_a_short_baseline():
    shots = [Shot(0, 8 * n, 60, 0, -50, second=n) for n in range(3)]
    median_errors = []
    for rtk_error in (0.01, None):
        tags = [tags_of(shot, yaw=4, height_m=45, rtk_error_m=rtk_error) for shot in shots]
        median_errors.append(np.median(errors_and_radii(shots, pose(shots, tags))[0]))
    assert median_errors[0] < 0.5 and median_errors[1] > 2


@pytest.mark.parametrize(
    ("image_count", "scale", "offset", "bearing", "expected_note"),
    [
        (3, 1, 0, 110, None),
        (3, 1, -150, 110, None),
        (3, 1 / 0.3048, 0, 110, "read as feet"),
        (1, 1 / 0.3048, 0, 110, "read as feet"),
        (3, 1, 0, 290, "contradicts the images"),
        (1, 1, -100, 110, "height above take-off disagree"),
        (1, 10, 0, 110, "contradicts the images"),
    ],
)
def test_elevation_model_is_checked_against_the_images(
    image_count, scale, offset, bearing, expected_note, tmp_path
):
    hills = Hills(25, 110, swell=3)
    shots = two_lines(hills, -55, lines=1, photos=image_count)
    path = replace(hills, bearing=bearing).write_dem(tmp_path / "dem.tif", cell_m=20)
    with rasterio.open(path, "r+") as dem:
        dem.write(dem.read() * scale + offset)
    cameras = pose(shots, list(map(tags_of, shots)), hills, Terrain(path))
    errors, radii = errors_and_radii(shots, cameras, hills)
    assert (errors <= radii).all() and (image_count == 1 or np.median(errors) < 2)
    note = fuse([(cameras[0], cameras[0].sights(np.array([[400, 300]]))[0])]).note
    assert expected_note in note if expected_note else note is None


def test_interpolated_mark_lies_inside_its_radius_on_rough_ground(tmp_path):
    hills, shot = Hills(swell=12), Shot(0, 0, 120, 0, -55)
    range_m = np.linalg.norm(shot.ground(np.array([[399.5, 299.5]]), hills)[0] - shot.place)
    terrain = Terrain(hills.write_dem(tmp_path / "dem.tif"))
    (camera,) = pose([shot], [tags_of(shot, range_m=range_m)], hills, terrain)
    camera.belief.states[:] = camera.state  # A well-constrained pose has the smallest radii.
    image = ImageRecord(path="a.jpg", width=800, height=600, detections=[])
    place_photos([image], [camera], {})
    pixels = np.random.uniform(0, 1, (100, 2)) * shot.size
    marks = [ground_at(image, *pixel) for pixel in pixels]
    errors = [
        metres_off(*mark[:2], sight_point)
        for mark, sight_point in zip(marks, shot.ground(pixels, hills), strict=True)
    ]
    assert max(errors) > 10 and np.mean(np.less_equal(errors, np.array(marks)[:, 2])) >= 0.97

"""Detections are one find only on evidence, and one exposure is one view."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from mmaerial.sequence.displacement import DisplacementFilter
from mmaerial.sequence.registration import Registration
from mmaerial.structures.records import ImageRecord
from tests.helpers import square
from tests.search.test_flight import finds_of, search
from tools.analysis_tools.measure_real_positions import Reconstruction, measure_positions
from tools.analysis_tools.rendered_flights import Hills, Shot, metres_off, write_photo

FLAT, SIZE = Hills(), (480, 360)
SHOT, PIXEL = Shot(0, 0, 50, 20, -65, size=SIZE), np.array([330.0, 150])


@pytest.fixture(scope="module")
def ground():
    return SHOT.render(FLAT)


def judge_pair(directory, pixels, link, centres):
    """Return two detections of identical-looking people, one in each image."""
    images = []
    for index, (x, y) in enumerate(centres):
        image = pixels.copy()
        image[y - 7 : y + 8, x - 7 : x + 8] = 250
        Image.fromarray(image).save(path := directory / f"{index}.png", compress_level=0)
        images.append(ImageRecord(path=str(path), detections=[square((x, y), 0.5, side=16)]))
    DisplacementFilter().judge(images, {(0, 1): link}, strong_score=0.9)
    return [image.detections[0] for image in images]


@pytest.mark.parametrize(
    ("has_texture", "shift", "expected_find_count"),
    [(True, 0, 1), (True, 25, 2), (True, -40, 2), (False, 0, 2)],
)
def test_wide_tolerance_merges_only_with_matching_surroundings(
    has_texture, shift, expected_find_count, ground, tmp_path
):
    # All matches lie in one corner, so the mapping is extrapolated to the detections.
    points = np.random.uniform(0, 60, (30, 2))
    matches = np.hstack([points, points + np.random.normal(0, 6, (30, 2))])
    link = Registration(np.eye(3), SIZE, SIZE, matches)
    assert link.map(np.array([[330.0, 250]]))[1] > 50
    pixels = ground if has_texture else np.full_like(ground, 120)
    detections = judge_pair(tmp_path, pixels, link, [(330, 250), (330 + shift, 250)])
    assert len({detection.find for detection in detections}) == expected_find_count
    assert "demoted" not in {detection.status for detection in detections}


@pytest.mark.parametrize(("tolerance", "expected_find_count"), [(40, 1), (100, 2)])
def test_imprecise_metadata_link_does_not_merge(tolerance, expected_find_count, ground, tmp_path):
    link = Registration(np.eye(3), SIZE, SIZE, fixed_tolerance=tolerance, is_assumed=True)
    detections = judge_pair(tmp_path, ground, link, [(330, 250), (350, 250)])
    assert len({detection.find for detection in detections}) == expected_find_count


EXPORTS = {
    "half size": (lambda image: image.resize((240, 180)), (PIXEL - 0.5) / 2, 12),
    "recompressed": (lambda image: image, PIXEL, 24),
    "cropped": (lambda image: image.crop((180, 30, 460, 240)), PIXEL - (180, 30), 24),
    "rotated": (lambda image: image.rotate(90, expand=True), (PIXEL[1], 479 - PIXEL[0]), 24),
}


@pytest.mark.parametrize("keeps_metadata", [True, False])
@pytest.mark.parametrize("export", EXPORTS)
def test_export_neither_confirms_nor_moves_a_find(export, keeps_metadata, ground, tmp_path):
    transform, export_pixel, box_size = EXPORTS[export]
    write_photo(tmp_path / "b.jpg", ground, SHOT)
    with Image.open(tmp_path / "b.jpg") as image:
        metadata = {key: image.info[key] for key in ("exif", "xmp") if keeps_metadata}
        transform(image).save(tmp_path / "a.jpg", quality=80, **metadata)
    (truth,) = SHOT.ground(PIXEL[None], FLAT)
    for original_detections in ([square(PIXEL, 0.5, side=24)], []):
        found = {"a.jpg": [square(export_pixel, 0.5, side=box_size)], "b.jpg": original_detections}
        (find,) = finds_of(
            search(tmp_path, tmp_path / f"out{len(original_detections)}", found)
        ).values()
        assert find.status == "unconfirmed" and metres_off(find.lon, find.lat, truth) < 0.5


def test_second_exposure_in_the_same_second_confirms(ground, tmp_path):
    shots = {"a.jpg": SHOT, "b.jpg": replace(SHOT, north=5)}
    truth = SHOT.ground(PIXEL[None], FLAT)
    for name, shot in shots.items():
        write_photo(tmp_path / name, shot.render(FLAT), shot)
    found = {name: [square(shot.pixels(truth)[0], side=16)] for name, shot in shots.items()}
    (find,) = finds_of(search(tmp_path, tmp_path / "out", found)).values()
    assert find.status == "confirmed"


def test_real_oblique_images_keep_two_people_apart(real_data, tmp_path):
    images = real_data("orthority/images")
    found = {path.name: [] for path in images.iterdir()}
    found |= {"100_0005_0136.tif": [square((777, 30))], "100_0005_0140.tif": [square((30, 712))]}
    assert [find.status for find in finds_of(search(images, tmp_path, found)).values()] == [
        "unconfirmed"
    ] * 2


@pytest.mark.parametrize(("uses_dem", "max_median_error"), [(False, 3.5), (True, 1.5)])
def test_real_positions_match_opendronemap(uses_dem, max_median_error, real_data, tmp_path):
    truth = Reconstruction(real_data("orthority"))
    dem = truth.dsm_path if uses_dem else None
    errors, radii = measure_positions(truth, tmp_path, dem, seed=0).T
    assert np.mean(errors <= radii) >= 0.95 and np.median(errors) < max_median_error

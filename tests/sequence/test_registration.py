import json
from datetime import datetime
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from mmaerial.datasets.scenes import draw_ground
from mmaerial.geo.earth import moved
from mmaerial.geo.metadata import PhotoMetadata
from mmaerial.sequence.correlation import FFTRegistration
from mmaerial.sequence.features import FeatureRegistration
from mmaerial.sequence.linking import describe_photo
from mmaerial.sequence.neighbours import capture_order, pairs_to_compare
from mmaerial.structures.boxes import project


def ground(seed):
    return draw_ground(900, 700, np.random.RandomState(seed))[..., 1]


def register(method, a, b):
    def describe(grey):
        scale = min(1, method.side / grey.shape[1])
        return method.describe(
            cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA),
            grey.shape[::-1],
        )

    return method.register(describe(a), describe(b))


@pytest.mark.parametrize(("degrees", "zoom"), [(0, 1), (35, 1.3), (180, 0.8)])
def test_features_recover_a_known_motion(degrees, zoom):
    truth = np.vstack([cv2.getRotationMatrix2D((400, 300), degrees, zoom), [2e-5, 0, 1]])
    link = register(
        FeatureRegistration(), ground(0), cv2.warpPerspective(ground(0), truth, (900, 700))
    )
    points = np.random.uniform(250, 500, (20, 2))
    np.testing.assert_allclose(link.map(points)[0], project(truth, points), atol=1.5)
    np.testing.assert_allclose(link.inverse().map(project(truth, points))[0], points, atol=1.5)
    np.testing.assert_allclose(link.zoom(points), zoom, rtol=0.05)


def test_fft_gives_the_papers_distance_and_angle():
    link = register(FFTRegistration(), ground(0)[:480, :640], ground(0)[200:680, 150:790])
    distance, angle = link.displacement
    assert [distance * np.sin(angle), distance * np.cos(angle)] == pytest.approx(
        [-150, -200], abs=5
    )


@pytest.mark.parametrize("method", [FeatureRegistration(), FFTRegistration()])
def test_unrelated_and_blank_photos_do_not_register(method):
    blank = np.full((700, 900), 128, np.uint8)
    for a, b in (
        (ground(0), ground(1)),
        (ground(0), blank),
        (blank, blank),
        (blank[:2, :2], blank[:2, :2]),
    ):
        assert register(method, a, b) is None


def test_real_tie_points(real_data):
    method, errors, tolerances = FeatureRegistration(), [], []
    describe = cache(lambda path: describe_photo(real_data("flights") / path, method))
    for flight, pairs in json.loads(real_data("flights/tiepoints.json").read_text()).items():
        for pair in pairs:
            points = np.array(pair["points"])
            link = method.register(*(describe(f"{flight}/{pair[side]}") for side in "ab"))
            places, tolerance = link.map(points[:, :2])
            errors += np.linalg.norm(places - points[:, 2:], axis=1).tolist()
            tolerances += tolerance.tolist()
    assert np.mean(np.less_equal(errors, tolerances)) >= 0.97 and np.median(errors) < 5
    assert (
        method.register(describe("caliterra/IMG_9360.jpg"), describe("seneca/IMG_0461.jpg")) is None
    )


def test_capture_order():
    names = ["101/DJI_0001.JPG", "100/DJI_0999.JPG", "100/img10.JPG", "100/img2.JPG"]
    assert capture_order(list(map(Path, names)), [PhotoMetadata()] * 4) == [1, 3, 2, 0]
    times = [PhotoMetadata(taken=datetime(2020, 1, 1, 0, 0, second)) for second in (9, 5)]
    assert capture_order([Path("DJI_0001.JPG"), Path("DJI_9999.JPG")], times) == [1, 0]


def test_neighbours_reach_across_lines_and_grow_linearly():
    steps = [
        complex(30 * line, 10 * (n if line % 2 == 0 else 49 - n))
        for line in range(20)
        for n in range(50)
    ]
    photos = [PhotoMetadata(None, *moved((179.999, 60), step)) for step in steps]
    pairs = pairs_to_compare(photos, [4000] * 1000, ahead=2)
    assert {(10, 11), (10, 12), (10, 89), (89, 110)} <= set(pairs) and len(pairs) < 4000

"""Only a photo in which a person could have been found counts against them."""

import cv2
import numpy as np
import pytest

from mmaerial import AerialInferencer
from mmaerial.datasets.generated_flight import write_photo
from mmaerial.datasets.scenes import draw_car, draw_ground
from mmaerial.datasets.transforms.paste import paste
from tests.helpers import SHOTS, seen_from, square
from tests.search.test_flight import finds_of, search

PLACE = np.array([400.0, 570])


@pytest.fixture(scope="module")
def grounds():
    """Without and with something at `PLACE`."""
    np.random.seed(1)  # Pasting mirrors at random.
    empty = draw_ground(700, 1000, np.random.RandomState(3))
    full = empty.copy()
    paste(full, draw_car(np.random.RandomState(1)), PLACE, 1, 0.8, np.array([2.0, 2.0]))
    return empty, full


def around_it(change):
    """The rest of the photo stays good, so it registers and is not poor as a whole."""

    def spoil(ground):
        ground = ground.copy()
        ground[510:630, 340:460] = change(ground[510:630, 340:460])
        return ground

    return spoil


def lone_find(tmp_path, first, second, later=3):
    write_photo(tmp_path / "a.jpg", first, SHOTS[1], 0)
    write_photo(tmp_path / "b.jpg", second, SHOTS[2], later)
    found = {"a.jpg": [square(seen_from(1, PLACE), side=30)], "b.jpg": []}
    results = search(tmp_path, tmp_path / "out", found)
    return *finds_of(results).values(), results.images[1]


def test_a_good_photo_of_the_same_thing_demotes_it(grounds, tmp_path):
    find, other = lone_find(tmp_path, grounds[1], grounds[1])
    assert find.status == "demoted" and other.poorly_searched is None and other.footprint


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda part: cv2.blur(part, (13, 1)), "blurred"),
        (lambda part: part // 4, "darker"),
        (lambda part: part // 3 + 140, "hazier"),
        (lambda part: cv2.add(part, (150, 150, 150, 0)), "glare"),
    ],
)
def test_a_spoiled_view_demotes_nobody(grounds, change, reason, tmp_path):
    find, _ = lone_find(tmp_path, grounds[1], around_it(change)(grounds[1]))
    assert find.status == "unconfirmed" and reason in find.reason


@pytest.mark.parametrize(("columns", "status"), [((0, 150), "demoted"), ((0, 380), "unconfirmed")])
def test_cloud_prevents_demotion_only_near_it(grounds, columns, status, tmp_path):
    clouded = grounds[1].copy()
    clouded[:, slice(*columns)] = 225
    find, other = lone_find(tmp_path, grounds[1], clouded)
    assert "cloud" in other.poorly_searched and find.status == status


def test_a_photo_from_before_it_came_or_from_another_day_demotes_nobody(grounds, tmp_path):
    empty, full = grounds
    assert lone_find(tmp_path / "gone", full, empty)[0].status == "unconfirmed"
    assert "another time" in lone_find(tmp_path / "late", full, full, later=86400)[0].reason


@pytest.mark.parametrize(
    ("change", "flaw"),
    [
        (lambda ground: (ground * 0.06).astype(np.uint8), "dark"),
        (lambda ground: cv2.blur(ground, (13, 1)), "blurred"),
        (lambda ground: np.full_like(ground, 255), "overexposed"),
        (lambda ground: np.full_like(ground, 180), "blank"),
    ],
)
def test_a_poor_photo_says_so_and_shades_no_ground(grounds, change, flaw, tmp_path):
    find, other = lone_find(tmp_path, grounds[1], change(grounds[1]))
    assert find.status == "unconfirmed" and flaw in other.poorly_searched and not other.footprint
    assert f"b.jpg: {other.poorly_searched}" in (tmp_path / "out" / "review.html").read_text()


def test_a_spot_on_the_lens_is_not_confirmed_while_hovering(grounds, tmp_path):
    for second in range(3):
        write_photo(tmp_path / f"{second}.jpg", grounds[0], (360 + second, 570, 3), second)
    found = {f"{second}.jpg": [square((200, 200))] for second in range(3)}
    (find,) = finds_of(search(tmp_path, tmp_path / "out", found)).values()
    assert find.status == "unconfirmed"


def test_photos_of_another_lens_in_between_do_not_part_neighbours(grounds, tmp_path):
    write_photo(tmp_path / "1.jpg", grounds[1], SHOTS[1], 0)
    write_photo(tmp_path / "4.jpg", grounds[1], SHOTS[2], 3)
    found = {f"{n}.jpg": [square(seen_from(photo, PLACE))] for n, photo in ((1, 1), (4, 2))}
    for name in ("2.jpg", "3.jpg"):
        cv2.imwrite(str(tmp_path / name), np.random.randint(0, 255, (200, 300, 3), np.uint8))
        found[name] = []
    (find,) = finds_of(search(tmp_path, tmp_path / "out", found)).values()
    assert find.status == "confirmed"


def test_a_zoom_shot_demotes_nobody(grounds, tmp_path):
    wide = cv2.resize(grounds[1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(tmp_path / "a.png"), wide)
    cv2.imwrite(str(tmp_path / "b.png"), grounds[1][330:810, 60:700])
    found = {"a.png": [square(PLACE / 2, side=16)], "b.png": []}
    (find,) = finds_of(search(tmp_path, tmp_path / "out", found)).values()
    assert find.status == "unconfirmed" and "another scale" in find.reason


def test_a_picture_too_coarse_for_the_model_is_poorly_searched(grounds):
    results = [AerialInferencer(gsd=gsd)(grounds[1][:64, :64]) for gsd in (0.3, 0.9)]
    assert [len(result.poorly_searched) for result in results] == [0, 1]

import cv2
import numpy as np
import pytest

from mmaerial import AerialInferencer
from mmaerial.datasets.generated_flight import GSD
from mmaerial.inference.resolution import ScaleGuess, guess_scale
from mmaerial.inference.scales import join_looks, join_people, search_scales
from mmaerial.inference.settings import Settings
from mmaerial.io.configs import load_config
from mmaerial.io.images import read_image
from mmaerial.search.flight import search_flight
from mmaerial.structures.found import Found
from tests.helpers import true_iou, write_flight

SEARCH = {"scales": (1, 0.25), "object_size": (14, 70), "enlarge": 2, "size_prior": 0.5}
UNKNOWN = ScaleGuess(1, "search")


def found(*rows):
    """From rows of x, y, length and score."""
    x, y, length, scores = np.reshape(rows, (-1, 4)).T
    return Found.of(np.column_stack([x, y, length, length / 2, 0 * x]), scores)


def lengths(instances):
    return sorted(instances.bboxes[:, 2].tolist())


def test_a_large_thing_gets_one_box_with_the_best_score_of_its_parts():
    parts = found((70, 100, 40, 0.8), (130, 100, 40, 0.4), (400, 100, 40, 0.4))
    joined = join_looks({1: parts, 0.25: found((100, 100, 140, 0.7))}, (14, 70))
    assert joined.bboxes[:, 2].tolist() == [40, 140]
    assert joined.scores.tolist() == pytest.approx([0.4, 0.8])


@pytest.mark.parametrize(("count", "score"), [(1, 0.4), (2, 0.95), (5, 0.9)])
def test_a_weak_box_or_one_around_a_crowd_hides_nobody(count, score):
    people = found(*((50 + 24 * n, 100, 20, 0.9) for n in range(count)))
    joined = join_looks({1: people, 0.25: found((100, 100, 140, score))}, (14, 70))
    assert lengths(joined) == [20] * count


def test_a_thing_that_two_looks_find_is_one_and_no_size_falls_between_them():
    near = found((100, 100, 60, 0.6), (300, 100, 8, 0.5))
    far = found((101, 100, 62, 0.9), (900, 900, 500, 0.5))
    assert lengths(join_looks({1: near, 0.25: far}, (14, 70))) == [8, 62, 500]


def test_tiny_things_earn_a_closer_look_and_usual_ones_do_not():
    def searched(length):
        row = found(*((50 * n, 50, length, 0.9) for n in range(5)))
        return search_scales(Settings(**SEARCH), UNKNOWN, 10**6, lambda scale: row)

    assert [searched(n)[1:] for n in (12, 30)] == [(2, [2, 1, 0.25]), (1, [1, 0.25])]


def test_a_giant_among_cars_is_doubted_but_not_alone():
    def giant_score(cars):
        looks = {1: found(*((50 * n, 50, 28, 0.9) for n in range(cars)))}
        looks[0.25] = found((500, 500, 200, 0.8))
        result = search_scales(Settings(**SEARCH), UNKNOWN, 10**6, looks.get).found
        return result.scores[result.bboxes[:, 2] == 200].item()

    assert giant_score(0) == pytest.approx(0.8) and giant_score(40) < 0.3


def search_people(looks):
    return search_scales(Settings(**SEARCH), UNKNOWN, 10**6, looks.get, ["Person"]).found


@pytest.mark.parametrize("coarse_box", [(115, 100, 70, 0.95), (125, 100, 140, 0.99)])
def test_coarse_box_around_two_people_replaces_neither(coarse_box):
    fine = found((100, 100, 40, 0.5), (135, 100, 36, 0.35))
    joined = search_people({1: fine, 0.25: found(coarse_box)})
    assert joined.bboxes.tolist() == fine.bboxes.tolist()
    assert joined.scores[0] > 0.5 and joined.scores[1] == pytest.approx(0.35)


def test_person_of_unusual_size_is_kept_above_the_threshold():
    crowd = [(50 * n, 50, 28, 0.9) for n in range(40)]
    looks = {1: found(*crowd, (500, 500, 200, 0.4)), 0.25: found((900, 900, 30, 0.4))}
    joined = search_people(looks)
    assert lengths(joined[joined.scores >= 0.3]) == [28] * 40 + [30, 200]


def test_two_coarse_boxes_on_one_fine_box_stay_two_people():
    coarse = found((85, 100, 50, 0.8), (120, 100, 50, 0.8))
    assert len(join_people({1: found((100, 100, 70, 0.6)), 0.25: coarse}, 0.3)) == 2


@pytest.mark.parametrize("seed", range(20))
def test_joining_never_loses_a_person(seed):
    random = np.random.default_rng(seed)
    looks = {
        scale: found(*random.uniform([0, 0, 10, 0.05], [300, 300, 60 / scale**0.5, 1], (15, 4)))
        for scale in (2, 1, 0.25)
    }
    joined = join_people(looks, 0.3)
    scores = dict(zip(map(tuple, joined.bboxes), joined.scores, strict=True))
    for box, score in zip(looks[2].bboxes, looks[2].scores, strict=True):
        assert scores[tuple(box)] >= score
    for look in looks.values():
        assert (joined.scores >= 0.3).sum() >= (look.scores >= 0.3).sum()
        for box, score in zip(look.bboxes, look.scores, strict=True):
            assert any(true_iou(box, other) for other in joined.bboxes[joined.scores >= score])


def test_an_altitude_that_is_not_trusted_never_makes_the_look_coarser(tmp_path):
    write_flight(tmp_path)
    photo = tmp_path / "DJI_0000.JPG"
    guesses = [
        guess_scale(Settings(**SEARCH, gsd=gsd, trust_altitude=False), photo)
        for gsd in (GSD * 3, GSD / 3)
    ]
    assert guesses[0] == UNKNOWN and guesses[1] == (pytest.approx(3, rel=0.01), "altitude")


@pytest.fixture(scope="module")
def inferencer(trained):
    options = {f"inference.{key}": value for key, value in (SEARCH | {"gsd": GSD}).items()}
    return AerialInferencer(load_config(trained[0], options), trained[1], device="cpu")


def test_a_picture_four_times_the_size_gives_the_same_cars(inferencer, scenes, tmp_path):
    picture = read_image(scenes / "test/images/scene_000.png")
    cv2.imwrite(str(tmp_path / "a.jpg"), cv2.resize(picture, None, fx=4, fy=4))
    (usual,), (large,) = inferencer(picture).images, inferencer(tmp_path, tmp_path / "out").images
    centres = np.array([d.centre for d in large.detections]) / 4
    strong = [d.centre for d in usual.detections if d.score > 0.6]
    assert strong and all(np.linalg.norm(centres - c, axis=1).min() < 3 for c in strong)
    assert (usual.scale, large.scale, large.scale_source) == (1, 0.25, "search")
    assert "1 at scale 0.25, by trying several" in (tmp_path / "out" / "review.html").read_text()


def test_a_flight_over_a_valley_is_scaled_by_its_real_height(inferencer, tmp_path):
    write_flight(tmp_path / "photos", RelativeAltitude=20)  # The ground is 67 m below.
    (alone,) = inferencer(tmp_path / "photos" / "DJI_0000.JPG").images
    assert alone.scale_source == "altitude" and min(alone.scales) < 0.1
    results = search_flight(tmp_path / "photos", tmp_path / "out", inferencer, progress=False)
    assert {(image.scale, image.scale_source) for image in results.images} == {(1, "flight")}
    assert len({d.find for image in results.images for d in image.detections}) >= 3

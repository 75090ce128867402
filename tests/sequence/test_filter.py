import numpy as np
import pytest

from mmaerial.io.configs import load_config
from mmaerial.registry import SEQUENCE
from mmaerial.sequence.registration import Registration
from mmaerial.sequence.witness import Witnesses
from mmaerial.structures.records import ImageRecord
from tests.helpers import square

SIZE, STEP = (4000, 3000), 800


@pytest.fixture(autouse=True)
def _faultless_photos(monkeypatch):
    monkeypatch.setattr(Witnesses, "objection", lambda *_: None)


def judge(*photos, name="dv", linked=True, trees=None, tolerance=30):
    """Each photo is `STEP` px further along, and lists detections by their place on the ground."""
    records = [
        ImageRecord(
            path=str(i),
            detections=[square((x, y - i * STEP), *rest, side=50) for x, y, *rest in found],
        )
        for i, found in enumerate(photos)
    ]
    links = {
        (a, b): Registration(
            np.array([[1, 0, 0], [0, 1, (a - b) * STEP], [0, 0, 1.0]]),
            SIZE,
            SIZE,
            fixed_tolerance=tolerance,
        )
        for b in range(len(photos) * linked)
        for a in range(b)
    }
    config = load_config(f"sequence/{name}").sequence_filter
    sequence_filter = SEQUENCE.build(config | {"forest": None})
    sequence_filter.forest = trees
    sequence_filter.judge(records, links, strong_score=0.9)
    return [record.detections for record in records]


def statuses(*photos, **options):
    return [[d.status for d in found] for found in judge(*photos, **options)]


def test_sightings_of_one_thing_share_a_find_and_a_decoy_is_demoted():
    (a, decoy), (), (c,) = judge([(500, 2000), (3000, 2000)], [], [(510, 2010)])
    assert (a.status, c.status, decoy.status) == ("confirmed", "confirmed", "demoted")
    assert a.find == c.find != decoy.find


@pytest.mark.parametrize(
    ("found", "options"),
    [
        ((500, 400), {}),  # outside the overlap
        ((500, 815), {}),  # cut by the other photo's edge
        ((500, 2000), {"linked": False}),
        ((500, 2000, 0.95), {}),
        ((500, 2000), {"trees": lambda *_: True}),
    ],
)
def test_what_may_be_a_person_is_not_demoted(found, options):
    assert statuses([found], [], **options) == [["unconfirmed"], []]


def test_the_papers_rule_demotes_what_only_one_photo_could_see():
    assert statuses([(500, 400)], [], name="paper_dv") == [["demoted"], []]


def test_a_walker_stays_but_a_matched_neighbour_rescues_nothing():
    assert statuses([(500, 2000)], [(700, 2050)], []) == [["unconfirmed"], ["unconfirmed"], []]
    assert statuses([(500, 2000), (700, 2050)], [(700, 2050)])[0] == ["demoted", "confirmed"]


def test_a_match_that_loses_to_a_third_photo_is_not_demoted():
    # 500 matches 535, but so does 552, and that belongs with 572.
    first, *_ = statuses([(500, 2000), (572, 2000)], [(535, 2000)], [(552, 2000)])
    assert first == ["unconfirmed", "confirmed"]


@pytest.mark.parametrize("tolerance", [30, 200])
def test_two_people_60_px_apart_stay_two(tolerance):
    first, second = judge(
        [(500, 2000), (560, 2000)], [(595, 2000), (535, 2000)], tolerance=tolerance
    )
    assert [d.find for d in first] == [d.find for d in reversed(second)] == [1, 2]


def test_adding_is_inside_the_frame_and_with_a_classifier_among_trees():
    seen = [(500, 2000), (900, 1000)]
    (added,) = judge(seen, seen, [], name="dva")[2]
    assert (added.status, added.find, added.centre.tolist()) == ("added", 1, [500, 400])
    for forest in (False, True):
        assert (
            len(judge(seen, seen, [], name="dvac", trees=lambda *_, answer=forest: answer)[2])
            == forest
        )


def test_the_shipped_forest_classifier_on_photos_it_did_not_train_on(real_data):
    forest = SEQUENCE.build({"type": "ForestClassifier"})
    wood = str(real_data("flights/brighton_beach/DJI_0028.JPG"))
    assert forest(wood, np.array([30, 30])) and forest(wood, np.array([600, 1200]))
    assert not forest(str(real_data("flights/caliterra/IMG_9365.jpg")), np.array([3000, 900]))

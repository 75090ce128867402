"""Merging entries, and carrying them and the finds' numbers from run to run."""

import json
import random

import pytest

from mmaerial.review.boxes import box_key
from mmaerial.review.reviews import EventLog, Journal, reviews_in
from mmaerial.review.state import ReviewState
from mmaerial.structures.records import Detection, ImageRecord, Results
from tests.helpers import square
from tests.review.kit import entry, keys_of, publish, record_of, rows_of, save_download

OLD = square((100, 100))


def image_with(*boxes):
    detections = [Detection(**box) for box in boxes]
    return ImageRecord(path="a.jpg", sha256="abc", width=640, height=480, detections=detections)


def on(box, kind, **fields):
    return entry(kind, [box_key(image_with(), Detection(**box))], **fields)


def verdicts(entries, *boxes):
    """The verdict on each of `boxes`, and then on what none of them shows."""
    state = ReviewState(Results(images=[image_with(*boxes)]), entries)
    finds = sorted(state.detected, key=lambda find: find.id) + state.undetected
    return ["disputed" if find.disputed else find.verdict for find in finds]


def write_format_1(path, *given):
    reviews = {on(box, "open").boxes[0]: {"verdict": v, "time": t} for box, v, t in given}
    path.write_text(json.dumps({"version": 1, "reviews": reviews | {"typo": {"verdict": "open"}}}))


@pytest.mark.parametrize("verdict", ["accepted", "rejected"])
def test_a_verdict_goes_to_the_box_on_the_same_thing_and_not_to_its_neighbour(verdict):
    boxes = square((118, 100)), square((103, 98), side=30)
    assert verdicts([on(OLD, verdict)], *boxes) == ["open", verdict]


def test_a_whole_person_inherits_an_accepted_part_but_not_a_rejected_one():
    whole = square((105, 110), side=60)
    assert verdicts([on(OLD, "accepted")], whole) == ["accepted"]
    assert verdicts([on(OLD, "rejected")], whole) == ["open"]


@pytest.mark.parametrize("new", [OLD, square((101, 101))])
def test_a_later_reject_does_not_undo_an_accept_unless_it_names_it(new):
    accept = on(OLD, "accepted", time=1)
    assert verdicts([accept, on(square((104, 100)), "rejected", time=2)], new) == ["disputed"]
    assert verdicts([accept, on(new, "rejected", replaces=[accept.id])], new) == ["rejected"]


def test_what_is_no_vehicle_may_be_a_person():
    given = [on(OLD, "rejected", label="vehicle")]
    assert verdicts(given, square((101, 100))) == ["open"]
    assert verdicts(given, square((101, 100), label="small-vehicle")) == ["rejected"]


def test_an_accept_that_no_box_shows_becomes_a_find():
    assert verdicts([on(OLD, "accepted"), on(square((300, 300)), "rejected")]) == ["accepted"]


@pytest.mark.parametrize(
    ("box", "was_visible", "expected"),
    [
        (square((105, 100)), False, ["accepted"]),
        (square((105, 100)), True, ["open", "accepted"]),
        (square((118, 100)), False, ["open", "accepted"]),
        (square((105, 100), label="vehicle"), False, ["open", "accepted"]),
        (square((105, 100), side=200), False, ["open", "accepted"]),
    ],
)
def test_mark_joins_only_a_later_detection_of_the_same_object(box, was_visible, expected):
    beside = on(square((106, 101)), "open").boxes if was_visible else []
    mark = on(OLD, "mark", name="M1", label="person", beside=beside)
    assert verdicts([mark], box) == expected


def test_two_marks_inside_one_box_stay_two_finds():
    marks = [on(square((x, 100)), "mark", name=f"M{x}") for x in (92, 108)]
    assert verdicts(marks, square((100, 100), side=44)) == ["accepted", "accepted"]


def test_accepts_of_another_search_are_counted():
    stray = entry("accepted", ["other:1,1,9,9"])
    assert ReviewState(Results(images=[image_with(OLD)]), [stray]).accepted_elsewhere == 1


@pytest.mark.parametrize("seed", range(20))
def test_entries_give_one_result_in_any_order_and_any_batches(seed):
    rng, entries = random.Random(seed), []
    places = [square((x + shift, 100)) for x in (100, 200, 300) for shift in (0, 1)]
    for _ in range(14):
        kind = rng.choice(["accepted", "rejected", "rejected", "open", "undo"])
        other = rng.choice(entries).id if entries else "none"
        fields = {"undoes": other} if kind == "undo" else {"replaces": [other]}
        entries.append(on(rng.choice(places), kind, **fields))
    results = Results(images=[image_with(places[0], places[2])])
    at_once, in_turn = ReviewState(results, entries), ReviewState(results)
    for given in rng.sample(entries * 2, 28):
        in_turn.add([given])
    first, second = (
        {find.sightings[0].key: (find.verdict, find.disputed) for find in state.finds}
        for state in (at_once, in_turn)
    )
    assert first == second


@pytest.mark.parametrize(
    ("earlier", "later", "merged"),
    [
        ("accepted", "rejected", "disputed"),
        ("accepted", "open", "accepted"),
        ("rejected", "open", "open"),
        ("rejected", "accepted", "accepted"),
    ],
)
def test_files_of_format_1_all_count_whatever_their_names(earlier, later, merged, tmp_path):
    write_format_1(tmp_path / "Copy of Reviews.json", (OLD, earlier, 1))
    write_format_1(tmp_path / "reviews.json", (OLD, later, 2))
    (tmp_path / "settings.json").write_text('{"theme": "dark"}')
    assert verdicts(reviews_in(tmp_path), OLD) == [merged]


@pytest.mark.parametrize(
    ("content", "message"),
    [('{"version": 3, "reviews": 1}', "upgrade"), ('{"version": 1, "revi', "damaged")],
)
def test_a_file_that_cannot_count_is_named(content, message, tmp_path):
    (tmp_path / "reviews.json").write_text(content)
    event_log = EventLog(tmp_path)
    assert event_log.scan() == []
    (problem,) = event_log.problems
    assert "reviews.json" in problem and message in problem


def test_a_journal_cut_at_any_byte_keeps_every_whole_entry(tmp_path):
    journal, given = Journal(tmp_path), [on(OLD, "note", text="é\n☂"), on(OLD, "accepted")]
    journal.append(given)
    content = journal.path.read_bytes()
    for end in range(len(content) + 1):
        journal.path.write_bytes(content[:end])
        whole_lines = content[: end + 1].count(b"\n")
        assert reviews_in(tmp_path) == given[: max(whole_lines - 1, 0)]


def test_numbers_keep_their_meaning_and_are_never_used_again(flight, out):
    def run(*boxes):
        results = publish(out, [record_of(flight / "DJI_0000.JPG", boxes)])
        return [detection.find for detection in results.images[0].detections]

    a, b, c = square((100, 100), 0.5), square((300, 100), 0.6), square((500, 100), 0.7)
    assert run(a, b) == [2, 1]
    assert run(c, square((102, 101), 0.9, side=28)) == [3, 2]
    assert run() == []
    assert run(square((100, 300)), a, b, c) == [4, 2, 1, 3]


def test_joined_finds_keep_the_accepted_ones_number_and_name_the_other(flight, out):
    def run(first, second):
        boxes = square((100, 100), 0.9) | {"find": first}, square((300, 100)) | {"find": second}
        paths = sorted(flight.glob("*.JPG"))
        return publish(out, [record_of(p, [box]) for p, box in zip(paths, boxes, strict=False)])

    save_download(out / "reviews.json", entry("accepted", keys_of(run(1, 2), 2)))
    run(7, 7)
    ((number, joined),) = rows_of(out / "finds.csv").items()
    assert number == "2" and "also called 1" in joined["description"]
    assert len({image.detections[0].find for image in run(1, 2).images}) == 2

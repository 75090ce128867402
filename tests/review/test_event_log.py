"""Review events survive copies and damage, and saving one has a constant cost."""

import json
import shutil
import sys

import pytest

from mmaerial.errors import InputError
from mmaerial.review.event_files import JOURNAL_HEADER, parse_events, serialize_events
from mmaerial.review.live import LiveReview
from mmaerial.review.reviews import EventLog, Journal, reviews_in
from tests.helpers import square
from tests.review.kit import entry, keys_of, publish, record_of, rows_of, save_download


@pytest.fixture
def results(flight, out):
    boxes = [square((20 + 20 * (n % 30), 20 + 20 * (n // 30)), side=8) for n in range(40)]
    return publish(out, [record_of(flight / "DJI_0000.JPG", boxes)])


def list_accepted(out):
    LiveReview(out).write_exports()
    return list(rows_of(out / "handover" / "accepted.csv"))


def accept(live, results, number):
    return live.exchange([entry("accepted", keys_of(results, number))], "", 0)


@pytest.mark.parametrize("name", ["reviews", "."])
@pytest.mark.parametrize("replace", [False, True])
def test_event_survives_an_older_copy(results, out, name, replace):
    live = LiveReview(out)
    accept(live, results, 1)
    older = shutil.copytree(out / name, out.with_name("older"))
    accept(live, results, 2)
    if replace:
        shutil.rmtree(out / name)
    shutil.copytree(older, out / name, dirs_exist_ok=True)
    if replace and name == ".":  # Only the running server still has the event.
        live.write_exports()
    accept(live, results, 3)
    assert list_accepted(out) == ["1", "2", "3"]
    assert len(reviews_in(out / "reviews")) == 3


@pytest.mark.parametrize(
    "name",
    [
        "reviews 2/a.jsonl",
        "reviews - Copy/a.jsonl",
        "reviews/reviews/a.jsonl",
        "laptop/out/reviews/a.jsonl",
        "handover/attachment.txt",
        "reviews.zip",
    ],
)
def test_events_merge_from_any_file_and_outlive_it(results, out, tmp_path, name):
    journal, target = Journal(tmp_path / "other"), out / name
    journal.append([entry("accepted", keys_of(results, 2))])
    target.parent.mkdir(parents=True, exist_ok=True)
    is_archive = target.suffix == ".zip"
    shutil.copy(
        shutil.make_archive(tmp_path / "a", "zip", journal.folder) if is_archive else journal.path,
        target,
    )
    assert list_accepted(out) == ["2"]
    target.unlink()
    assert list_accepted(out) == ["2"]


def test_a_note_that_quotes_an_event_stays_text(results, out):
    quoted = serialize_events([entry("accepted", keys_of(results, 2))])
    LiveReview(out).exchange([entry("note", keys_of(results, 1), text=quoted)], "", 0)
    assert list_accepted(out) == list_accepted(out) == []


def test_any_changed_byte_costs_at_most_its_event_and_is_reported():
    events = [entry("accepted", [f"a:{n},0,9,9"], by="Zoë", time=1.5 + n) for n in range(3)]
    content = (JOURNAL_HEADER + serialize_events(events)).encode()
    for index in range(len(content) - 1):
        for value in (content[index] ^ 1, 0, 0xFF):
            parsed = parse_events(content[:index] + bytes([value]) + content[index + 1 :])
            line = content[:index].count(b"\n") - 1
            assert parsed.events in (events, [e for n, e in enumerate(events) if n != line])
            assert parsed.problem or parsed.events == events


@pytest.mark.parametrize("name", ["reviews/renamed.jsonl", "download.json"])
def test_intact_events_after_a_zeroed_block_count(results, out, name):
    events = [entry("accepted", keys_of(results, n)) for n in range(1, 41)]
    (path := out / name).parent.mkdir(exist_ok=True)
    save_download(path, *events)
    if path.suffix == ".jsonl":  # As the journals without checksums.
        lines = [event.model_dump_json(exclude_defaults=True) + "\n" for event in events]
        path.write_text(JOURNAL_HEADER + "".join(lines))
    content = bytes(4096) + path.read_bytes()[4096:]
    path.write_bytes(content)
    expected = [str(n) for n, event in enumerate(events, 1) if event.id.encode() in content]
    assert 5 < len(expected) < 40 and list_accepted(out) == expected
    (problem,) = LiveReview(out).problems
    assert str(path) in problem and "damaged" in problem


def test_backups_are_compacted_without_loss(out):
    event_log, events = EventLog(out), [entry("accepted", ["a:0,0,9,9"]) for _ in range(120)]
    for event in events:
        event_log.append([event])
    shutil.rmtree(out / "reviews")
    assert {event.id for event in reviews_in(out)} == {event.id for event in events}
    assert len(list(out.glob(".review/events/*"))) < 30


def test_mark_outside_its_image_is_refused_and_a_stored_one_is_harmless(flight, out):
    record = record_of(flight / "DJI_0000.JPG", [square((50, 50))], lon=16.5, lat=43.5)
    record.ground = [[(16.5 + x, 43.5 + y, 5) for x in (0, 0.001)] for y in (0.001, 0)]
    results = publish(out, [record])
    mark = entry("mark", [f"{record.sha256}:9,99999990,20,99999999"], name="M1")
    with pytest.raises(InputError, match="outside its image"):
        LiveReview(out).exchange([mark, entry("accepted", keys_of(results, 1))], "", 0)
    assert list_accepted(out) == ["1"]
    save_download(out / "reviews.json", mark)
    assert list_accepted(out) == ["M1", "1"]
    assert "camera's position" in rows_of(out / "finds.csv")["M1"]["position_note"]


def count_calls(action):
    calls = []
    sys.setprofile(lambda *_: calls.append(None))
    try:
        result = action()
    finally:
        sys.setprofile(None)
    return len(calls), result


def test_accept_makes_no_more_calls_after_10000_events_than_after_10(flight, tmp_path):
    def measure(event_count):
        out = tmp_path / str(event_count)
        boxes = [square((n % 50 * 12, n // 50 * 12), side=4) for n in range(event_count // 10 + 2)]
        results = publish(out, [record_of(flight / "DJI_0000.JPG", boxes)])
        keys = [keys_of(results, n) for n in range(3, len(boxes) + 1)]
        kinds = ["accepted", "rejected"] * 5
        Journal(out).append([entry(kind, key) for key in keys for kind in kinds])
        live = LiveReview(out)
        answer, event = accept(live, results, 1), entry("accepted", keys_of(results, 2))
        calls, answer = count_calls(lambda: live.exchange([event], answer["log"], answer["count"]))
        assert answer["count"] == event_count + 2
        return calls, len(json.dumps(answer))

    (few_calls, few_bytes), (many_calls, many_bytes) = measure(10), measure(10_000)
    assert many_calls <= few_calls and many_bytes < few_bytes + 10

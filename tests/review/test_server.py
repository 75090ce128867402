"""What no browser shows of `mmaerial review`."""

import http.client
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Event

import psutil
import pytest

from mmaerial.errors import InputError, WriteError
from mmaerial.review.layout import views_folder
from mmaerial.review.live import LiveReview
from mmaerial.review.reviews import reviews_in
from mmaerial.review.server import ReviewServer
from mmaerial.structures.records import Results
from tests.helpers import square
from tests.review.kit import entry, flight_records, keys_of, publish, record_of, rows_of


def listens_on(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    return [socket.laddr.ip for socket in sockets if socket.status == "LISTEN"]


def test_it_is_on_loopback_and_answers_only_its_own_page(results, out, serve):
    server = serve(out)
    assert listens_on(server) == ["127.0.0.1"]
    body = json.dumps({"entries": [entry("accepted", keys_of(results, 1)).model_dump()]})
    for status, path, headers in [
        (403, "/entries", {}),
        (403, f"/{'x' * 22}/entries", {}),
        (403, "/%C3%A9/entries", {}),
        (403, "entries", {"Origin": "http://example.org"}),
        (403, "entries", {"Origin": "null"}),
        (400, "entries", {"Host": "example.org"}),
        (415, "entries", {"Content-Type": "text/plain"}),
    ]:
        assert server.ask(path, body, **headers)[0] == status, (path, headers)
    assert server.ask("/")[0] == 403
    for bad in ("{", "[]", '{"entries": [{"id": "a", "kind": "accepted", "boxes": ["x"]}]}'):
        assert server.ask("entries", bad)[0] in (400, 422)
    assert reviews_in(out) == []
    assert server.ask("entries", body, Origin=f"http://127.0.0.1:{server.port}")[0] == 200
    with pytest.raises(InputError, match=f"port {server.port} cannot be used"):
        ReviewServer(LiveReview(out), server.port)


def test_it_serves_nothing_but_this_searchs_files(results, out, serve):
    views = views_folder(results.images[0])
    for folder in (out, out.parent, out / "crops", out / views, out / "handover"):
        (folder / "private.jpg").write_text("private")
    server = serve(out)
    for path in (f"{views}/overview.jpg", f"{views}/0-1-0.jpg", "handover/searched.kml"):
        assert server.ask(path)[0] == 200
    for path in (
        *("private.jpg", "../private.jpg", "%2e%2e/private.jpg", "handover/private.jpg"),
        *("crops/private.jpg", "crops/../private.jpg", f"{views}/private.jpg"),
        *(f"{views}/..%2Fprivate.jpg", f"{views}/..%5Cprivate.jpg", f"{views}/0-2-0.jpg"),
        *("detections.json", f"/{out}/private.jpg"),
    ):
        assert server.ask(path)[0] in (403, 404), path


def test_a_shared_server_needs_the_secret_too_and_has_a_new_one_each_time(results, out, serve):
    shared, other = serve(out, "--share"), serve(out)
    assert listens_on(shared) == ["0.0.0.0"] and len(shared.prefix) >= 24
    assert [shared.ask(path)[0] for path in ("", "/", other.prefix)] == [200, 403, 403]


def test_two_reviewers_at_once_lose_nothing_and_the_exports_follow(results, out, serve):
    server = serve(out)

    def review(name, verdicts):
        seen, position = set(), {}
        given = [entry(kind, keys_of(results, n), name) for n, kind in enumerate(verdicts, 1)]
        given += [entry("note", keys_of(results, 5), name, text=str(n)) for n in range(20)]
        for one in given:
            answer = server.send(one, one, **position)
            position = {"log": answer["log"], "since": answer["count"]}
            seen |= {received["id"] for received in answer["entries"]}
            assert len(seen) == answer["count"]
        return {one.id for one in given}

    verdicts = ["accepted", "accepted", "rejected"], ["accepted", "rejected", "rejected"]
    with ThreadPoolExecutor(2) as pool:
        ann, bob = pool.map(review, ["Ann", "Bob"], verdicts)
    assert {saved.id for saved in reviews_in(out)} == ann | bob
    accepted = rows_of(out / "handover" / "accepted.csv")
    assert [row["title"] for row in accepted.values()] == ["1 person accepted", "2 person disputed"]
    server.process.terminate()
    assert server.process.wait() == 0
    assert rows_of(out / "finds.csv")["3"]["review"] == "rejected"


def test_a_kill_in_mid_write_loses_nothing_that_was_confirmed(results, out, serve):
    server, confirmed, busy = serve(out), [], Event()

    def keep_sending():
        with suppress(OSError, http.client.HTTPException):
            while True:
                server.send(given := entry("accepted", keys_of(results, len(confirmed) % 4 + 1)))
                confirmed.append(given.id)
                if len(confirmed) > 12:
                    busy.set()

    with ThreadPoolExecutor(3) as pool:
        senders = [pool.submit(keep_sending) for _ in range(3)]
        busy.wait(60)
        server.kill()
    assert [sender.exception() for sender in senders] == [None] * 3
    with next(out.glob("reviews/*")).open("a") as journal:
        journal.write('{"id":"cut short","kind":"acce')
    serve(out).send(late := entry("rejected", keys_of(results, 5)))
    assert {saved.id for saved in reviews_in(out)} >= {*confirmed, late.id}
    assert [row["review"] for row in rows_of(out / "finds.csv").values()][:4] == ["accepted"] * 4


def test_verdicts_pass_between_computers_whose_boxes_differ_by_a_pixel(results, flight, out):
    other = out.with_name("other")
    theirs = publish(other, flight_records(flight, shift=1))
    assert not set(keys_of(theirs, 1)) & set(keys_of(results, 1))
    here, there = LiveReview(out), LiveReview(other)
    there.exchange(
        [entry(v, keys_of(theirs, n)) for n, v in [(1, "accepted"), (2, "rejected")]], "", 0
    )
    there.exchange([entry("rejected", keys_of(theirs, 3))], "", 0)
    here.exchange([entry("accepted", keys_of(results, 3), "Bob")], "", 0)
    shutil.copytree(other / "reviews", out / "reviews", dirs_exist_ok=True)
    shutil.copytree(out / "reviews", other / "reviews", dirs_exist_ok=True)
    for live in (here, there):
        live.write_exports()
        titles = [row["title"] for row in rows_of(live.folder / "finds.csv").values()]
        assert titles == [
            *("1 person accepted", "3 person disputed", "4 person confirmed"),
            *("5 person confirmed", "2 person rejected"),
        ]


def test_what_cannot_be_read_or_written_is_said_and_tried_again(results, out):
    live, accept = LiveReview(out), entry("accepted", keys_of(results, 1))
    (out / "reviews").touch()
    with pytest.raises(WriteError):
        live.exchange([accept], "", 0)
    assert not live.state.entries
    (out / "reviews").unlink()
    (out / "reviews.json").write_text("{")
    (blocked := out / "handover" / "accepted.csv").unlink()
    blocked.mkdir()
    live.write_exports()
    problems = " ".join(live.exchange([accept], "", 0)["problems"])
    assert "reviews.json" in problems and "accepted.csv" in problems
    (out / "reviews.json").unlink(), blocked.rmdir()
    live.write_exports()
    assert not live.problems and list(rows_of(blocked)) == ["1"]


def test_a_folder_of_format_1_opens_with_its_numbers_and_verdicts(flight, out):
    record = record_of(flight / "DJI_0000.JPG", [square((50, 50), 0.5), square((99, 99), 0.9)])
    Results(images=[record]).save(out / "detections.json")
    reviews = {f"{record.sha256}:38,38,62,62": {"verdict": "accepted", "time": 1e12}}
    (out / "reviews.json").write_text(json.dumps({"version": 1, "reviews": reviews}))
    LiveReview(out).write_exports()
    ((number, row),) = rows_of(out / "handover" / "accepted.csv").items()
    assert (number, row["x"], row["reviewed_at"]) == ("1", "50", "2001-09-09T01:46:40Z")
    assert (out / views_folder(record) / "overview.jpg").exists()
    assert [d.find for d in publish(out, [record]).images[0].detections] == [1, 2]

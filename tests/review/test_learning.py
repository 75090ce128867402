import base64

import numpy as np
from playwright.sync_api import expect

from mmaerial.review.learning import Learner, get_features
from mmaerial.review.removal import remove_from_results
from mmaerial.review.snapshots import SnapshotStore
from mmaerial.review.state import ReviewState
from tests.helpers import square
from tests.review.driving import expect_states, press
from tests.review.kit import entry, keys_of, publish, record_of


def scene(flight, kinds, photo=0, **fields):
    """Boxes with falling scores. Those of one letter have like features."""
    random, boxes = np.random.default_rng(photo), []
    for index, kind in enumerate(kinds):
        vector = np.random.default_rng(ord(kind)).normal(0, 30, 64) + random.normal(0, 8, 64)
        features = base64.b64encode(vector.clip(-127, 127).astype(np.int8)).decode()
        score = 0.8 - index / 20 - photo / 100
        boxes.append(square((40 + 50 * index, 100), score) | {"features": features})
    return record_of(flight / f"DJI_000{photo}.JPG", boxes, **fields)


def order_after(results, out, verdicts):
    stored = SnapshotStore(out).load().results
    state = ReviewState(stored, [entry(v, keys_of(results, n)) for n, v in verdicts.items()])
    order = Learner(state.detected, get_features(state.detected)).order()
    return order and [number for number in order if number not in verdicts]


def test_look_alikes_follow_a_verdict_and_nothing_is_dropped(flight, out):
    results = publish(out, [scene(flight, "rprrxyrp")])
    assert "features" not in (out / "detections.json").read_text()
    assert order_after(results, out, {}) is None
    order = order_after(results, out, {1: "rejected", 2: "accepted"})
    assert order[:3] == [8, 5, 6] and sorted(order[3:]) == [3, 4, 7]


def test_one_models_verdicts_do_not_sort_anothers_finds(flight, out):
    results = publish(out, [scene(flight, "rrx"), scene(flight, "rrx", 1, model="thermal")])
    order = order_after(results, out, {1: "rejected"})
    assert [n for n in order if n % 2] == [5, 3] and [n for n in order if n % 2 == 0] == [2, 4, 6]


def test_the_page_sorts_what_lies_ahead_and_the_models_order_is_a_click_away(
    flight, out, visit, serve
):
    publish(out, [scene(flight, "rxrry")])
    server = serve(out)
    page = visit(server)
    press(page, "r")
    expect(page.locator("#find-rows b").nth(2)).to_have_text("5. person")
    expect(page.locator("#title")).to_contain_text("2. person")
    page.click("#order-model")
    expect_states(page, "2 open, 3 open, 4 open, 5 open, 1 rejected")

    publish(out, [record_of(flight / "DJI_0000.JPG", [square((40, 100))])])
    remove_from_results(out, [], earlier_finds=True)
    expect(visit(server).locator("#order-note")).to_contain_text("came without features")

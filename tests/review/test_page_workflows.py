"""Identity, notes, reruns, history, the map and the printed sheet, in a browser."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect
from pyproj import Geod

from mmaerial.datasets.generated_flight import GSD, ground_to_lon_lat
from mmaerial.review.reviews import reviews_in
from mmaerial.structures.records import ModelRecord
from tests.helpers import SHOTS, square
from tests.review.driving import expect_states, press, row, tap
from tests.review.kit import THINGS, flight_records, publish, record_of, rows_of


def set_name(page, name):
    page.click("#reviewer")
    page.fill("#name", name)
    page.keyboard.press("Escape")


def test_identity_is_the_browser_and_a_double_click_settles_once(results, out, visit, serve):
    server = serve(out)
    first, second = visit(server), visit(server)
    set_name(first, "Team 1"), set_name(second, "Team 1")
    press(first, "rr")
    expect(row(second, 2)).to_contain_text("rejected")
    press(second, "a")
    expect(second.locator("#message")).to_contain_text("1. person accepted. It is disputed")
    set_name(first, "Team 2")
    row(first, 2).locator(".about").click()
    press(first, "a")
    expect(row(second, 2)).to_contain_text("accepted")
    expect(row(second, 1)).to_contain_text("disputed")
    second.click("#hand-over")
    expect(second.locator("#accepted-count")).to_have_text("2 accepted finds, 1 disputed")
    second.keyboard.press("Escape")

    row(second, 1).locator(".about").click()
    second.dblclick("text=Settle as accepted")
    expect(row(second, 1).locator(".badge")).to_have_text("accepted")
    expect(second.locator("#saved")).to_have_text("Saved")
    assert len(reviews_in(out)) == 5 and list(rows_of(out / "handover/accepted.csv")) == ["1", "2"]
    red, green, _ = map(int, re.findall(r"\d+", read_style(second, "#accept", "borderTopColor")))
    assert green > 2 * red

    for text in ("wrong", "remove me", "later"):
        second.fill("#note", text)
        second.keyboard.press("Enter")
    second.click("li:has-text('wrong') >> text=Edit")
    second.fill("#note", "right")
    second.keyboard.press("Enter")
    tap(second, "li:has-text('remove me') >> button:text-is('Remove')")
    expect(second.locator("#saved")).to_have_text("Saved")
    accepted = rows_of(out / "handover" / "accepted.csv")["1"]
    assert (accepted["notes"], accepted["review"]) == ("Team 1: later | Team 1: right", "accepted")


def read_style(page, selector, name):
    return page.locator(selector).first.evaluate(f"(e) => getComputedStyle(e).{name}")


def test_nothing_is_recorded_for_a_picture_that_did_not_load(flight, out, visit, serve):
    publish(out, [record_of(flight / "DJI_0000.JPG", [square((99, 99))])])
    page = visit(serve(out))
    page.route("**/crops/**", lambda route: route.abort())
    page.reload()
    for mode, keys in (("finds", "r"), ("photos", "l  ")):
        page.click(f"#mode-{mode}")
        expect(page.locator("#resolution")).to_contain_text("server does not answer")
        page.wait_for_timeout(250)
        for key in keys:
            page.keyboard.press(key)
        expect(page.locator("#message")).to_contain_text("Not recorded")
    page.unroute("**/crops/**")
    expect(page.locator("#resolution")).to_be_hidden()
    press(page, "l")
    expect(page.locator("#photo-tally")).to_have_text("1 of 1 photo looked at")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert [event.kind for event in reviews_in(out)] == ["looked"]


def test_new_finds_models_and_frame_times_are_shown(flight, out, visit, tmp_path):
    publish(out, flight_records(flight, THINGS[:2], shots=[1]), model=ModelRecord(name="colour"))
    (out / "frames").mkdir()
    video = {"video": str(flight / "DJI_20240612143015_0001_D_with_more.MP4"), "time_s": 83.42}
    frame = shutil.copy(flight / "DJI_0005.JPG", out / "frames" / "7.jpg")
    publish(out, [record_of(frame, [square((50, 50), 0.1)], **video)], model=ModelRecord(name="ir"))
    page = visit(out, 962, 530)
    expect(page.locator("#tally")).to_have_text("3 of 3 finds open; 1 new")
    expect(page.locator(".row:has(.new-badge) b")).to_have_text(["3. person"])
    expect(page.locator("#facts")).to_contain_text("Detected by colour")
    page.click("#filters [value=new]")
    expect_states(page, "3 open")
    expect(page.locator("#facts")).to_contain_text("Detected by ir")
    page.click("#mode-photos")
    expect(page.locator("#photo-rows small")).to_have_text(["2 finds, colour", "1 find, ir"])
    page.keyboard.press("ArrowDown")
    for selector in ("#photo-rows", "#caption"):
        expect(page.locator(selector).get_by_text("at 1:23.4")).to_be_in_viewport(ratio=0.99)


def test_reload_back_and_escape_keep_the_reviewer_in_place(results, out, visit):
    page = visit(out)
    page.click("#filters [value=open]")
    press(page, "ra")
    page.reload()
    expect_states(page, "1 rejected, 2 accepted, 3 open, 4 open, 5 open")
    expect(page.locator("#title")).to_contain_text("3. person")
    expect(page.locator("#filters [value=open]")).to_have_attribute("aria-pressed", "true")
    for close in (lambda: page.keyboard.press("Escape"), page.go_back):
        tap(page, "text=Sheet to print")
        expect(page.locator("#sheets")).to_be_visible()
        close()
        expect(page.locator("#sheets")).to_be_hidden()
    tap(page, "#mode-photos")
    page.go_back()
    expect(page.locator("#title")).to_contain_text("3. person")
    expect(page.locator("#find-rows")).to_be_visible()


def test_map_zooms_to_a_find_or_flight_and_gives_coordinates(flight, out, visit):
    records = flight_records(flight, THINGS[3:4], shots=[0, 1, 2])
    distant = record_of(flight / "DJI_0007.JPG", lon=16.9, lat=43.7, flight=2)
    for record in records:
        record.flight = 1
    publish(out, [*records, distant])
    page = visit(out)
    tracks = page.evaluate("async () => (await import('page/tracks.js')).listTracks()")
    steps = np.diff(tracks[0]["points"], axis=0)  # The map's y axis points south.
    np.testing.assert_allclose(steps, [[0, -180 * GSD]] * 2, atol=0.2)

    def measure_centre_error(expected):
        page.click("#map")
        lat, lon = map(float, page.locator("#map-position b").inner_text().split(","))
        return Geod(ellps="WGS84").inv(lon, lat, *expected)[2]

    for _ in range(10):  # The find stays in view, so the last zoom is still around it.
        page.click("#map-in")
    assert measure_centre_error(ground_to_lon_lat(*THINGS[3])) < 100
    page.select_option("#map-track", "Flight 2")
    assert measure_centre_error((16.9, 43.7)) < 0.5
    page.click("#mode-finds")
    page.click("#map-find")
    assert measure_centre_error(ground_to_lon_lat(*THINGS[3])) < 0.5


def test_sheet_has_a_prominent_radius_a_scale_and_north(flight, out, visit):
    (record,) = flight_records(flight, THINGS[:1], shots=[1])
    # The top of this image faces east.
    grid = [[(1000 - y, x) for x in (0, 639)] for y in (0, 479)]
    record.ground = [[(*ground_to_lon_lat(*point), 5) for point in points] for points in grid]
    record.detections[0].polygon = square(SHOTS[1][:1] * 2)["polygon"]
    publish(out, [record])
    page = visit(out)
    page.click("text=Sheet to print")
    expect(page.locator("thead h1")).to_have_text("1. person open")
    expect(page.locator("article .radius")).to_have_text("Search within 7 m")
    sizes = [read_style(page, f"article {name}", "fontSize") for name in (".radius", "b", "h1")]
    assert sizes[0] == max(sizes)
    assert float(read_style(page, ".north", "rotate")[:-3]) == pytest.approx(-90, abs=0.5)
    bar, crop = page.locator(".scale-bar").last, page.locator("article .crop").last
    fraction = bar.bounding_box()["width"] / crop.bounding_box()["width"]
    assert float(bar.inner_text()[:-2]) == pytest.approx(fraction * 640 * GSD, rel=0.02)

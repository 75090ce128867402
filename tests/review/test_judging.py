"""The slips that must not cost an Accept, in a browser."""

import json
import shutil

from playwright.sync_api import expect

from mmaerial.review.live import LiveReview
from mmaerial.review.reviews import reviews_in
from tests.helpers import square
from tests.review.driving import download, expect_states, look, press, row, tap
from tests.review.kit import (
    THINGS,
    entry,
    flight_records,
    keys_of,
    publish,
    record_of,
    rows_of,
    save_download,
)


def test_a_double_tap_gives_one_verdict(results, out, visit):
    page = visit(out)
    for button in ("#reject", "#accept"):
        look(page, 500)
        page.dblclick(button)
    expect_states(page, "1 rejected, 2 accepted, 3 open, 4 open, 5 open")
    look(page)
    page.evaluate("""() => [0, 1].map(() => document.body.dispatchEvent(
        new KeyboardEvent("keydown", { key: "r", bubbles: true })))""")
    expect_states(page, "1 rejected, 2 accepted, 3 rejected, 4 open, 5 open")


def test_undo_is_a_history_that_survives_a_reload(results, out, visit):
    page = visit(out)
    page.keyboard.press("ArrowDown")
    press(page, "a")
    row(page, 1).locator(".about").click()
    press(page, "ru")  # The row after the mistake has a verdict.
    expect_states(page, "1 open, 2 accepted, 3 open, 4 open, 5 open")
    expect(page.locator("#title")).to_contain_text("1. person")
    row(page, 2).locator(".about").click()
    page.once("dialog", lambda question: question.accept())
    press(page, "r")
    page.reload()
    expect_states(page, "1 open, 2 rejected, 3 open, 4 open, 5 open")
    press(page, "u")
    expect(row(page, 2)).to_contain_text("accepted")
    press(page, "u")
    expect(page.locator("#tally")).to_have_text("5 of 5 finds open")
    expect(page.locator("#undo")).to_be_disabled()


def test_rejecting_on_and_on_passes_over_what_was_accepted(results, flight, out, visit):
    save_download(out / "reviews.json", entry("accepted", keys_of(results, 2)))
    publish(out, flight_records(flight))
    page = visit(out)
    row(page, 4).locator(".about").click()
    press(page, "a")
    row(page, 1).locator(".about").click()
    press(page, "rrrrr")
    expect_states(page, "2 accepted, 1 rejected, 4 accepted, 3 rejected, 5 rejected")
    page.once("dialog", lambda question: question.dismiss())
    press(page, "ar")  # With nothing left open, the accepted find stays on the stage.
    expect(row(page, 5)).to_contain_text("accepted")


def test_only_what_is_shown_is_judged(results, out, visit):
    page = visit(out)
    row(page, 2).locator(".about").click()
    row(page, 2).locator(".about").focus()
    page.keyboard.press("Tab")
    expect(page.locator("#title")).to_contain_text("3. person")
    press(page, "a")

    look(page)  # Find 4 is dragged out of the picture, and so is brought back first.
    for _ in range(3):
        page.click("#photo-in")
    page.mouse.move(800, 300)
    page.mouse.down()
    page.mouse.move(360, 300)
    page.mouse.up()
    press(page, "r")
    expect(page.locator("#message")).to_contain_text("out of view")

    page.click("#about")
    page.keyboard.press("r")
    page.keyboard.press("Escape")
    page.click("#note")
    page.keyboard.type("rare")
    page.keyboard.press("Enter")
    page.set_viewport_size({"width": 390, "height": 700})
    page.click("#panes [value=list-pane]")
    page.keyboard.press("r")
    expect_states(page, "1 open, 2 open, 3 accepted, 4 open + note, 5 open")


def test_two_offline_reviewers_merge_and_an_accept_stands(results, out, visit, serve):
    ann, bob = visit(out), visit(out)
    press(ann, "aar")
    press(bob, "rau")
    expect(ann.locator("#saved")).to_have_text("3 not saved")
    download(ann, "#download", out / "Ann's copy.JSON")
    download(bob, "#download", out / "reviews (1).json")
    expect(ann.locator("#saved")).to_have_text("3 not in the exports")
    assert rows_of(out / "handover" / "accepted.csv") == {}

    leader = visit(serve(out))
    expect_states(leader, "1 disputed, 2 accepted, 4 open, 5 open, 3 rejected")
    assert list(rows_of(out / "handover" / "accepted.csv")) == ["1", "2"]
    ann.reload()
    expect(ann.locator("#saved")).to_have_text("No server")
    expect(row(ann, 1)).to_contain_text("disputed")

    row(leader, 2).locator(".about").click()
    press(leader, "r")
    expect(leader.locator("#message")).to_contain_text("stays accepted")
    leader.click("text=Settle as rejected")
    expect(leader.locator("#facts s").first).to_contain_text("accepted it")
    expect(leader.locator("#saved")).to_have_text("Saved")
    assert list(rows_of(out / "handover" / "accepted.csv")) == ["1"]


def test_page_and_gpx_agree_or_the_page_says_what_is_not_saved(results, out, visit, serve):
    server = serve(out)
    page, other = visit(server), visit(server)
    page.click("#reviewer")
    page.fill("#name", "Ann")
    page.keyboard.press("Escape")
    press(page, "aa")
    expect(row(other, 2)).to_contain_text("accepted")
    gpx = download(other, "a[href$=gpx]", out.parent / "taken.gpx").read_text()
    assert gpx.count("<wpt") == gpx.count("accepted by Ann") == 2
    assert gpx == (out / "handover" / "accepted.gpx").read_text()

    server.kill()
    row(page, 1).locator(".about").click()
    page.once("dialog", lambda question: question.accept())
    tap(page, "#reject")
    expect(page.locator("#saved")).to_have_text("1 not saved")
    page.goto(serve(out, port=server.port).url)
    expect(row(page, 1)).to_contain_text("rejected")
    expect(page.locator("#saved")).to_have_text("Saved")
    assert (out / "handover" / "accepted.gpx").read_text().count("<wpt") == 1


def test_a_rerun_with_more_photos_keeps_accepts_and_numbers(flight, out, visit, serve):
    publish(out, flight_records(flight, THINGS[:2], shots=[1]))
    page = visit(serve(out))
    press(page, "ar")
    expect(page.locator("#saved")).to_have_text("Saved")
    records = flight_records(flight, THINGS[2::-1])  # The new find scores highest.
    for detection in (d for record in records for d in record.detections if d.find == 88):
        detection.status = "demoted"
    publish(out, records)
    page.click("text=Show the new run")
    expect_states(page, "1 accepted, 2 reopened, 3 open")
    assert rows_of(out / "finds.csv")["2"]["review"] == "open"


def test_verdicts_that_only_the_browser_holds_reach_another_models_boxes(flight, out, visit):
    def run(*boxes):
        return publish(out, [record_of(flight / "DJI_0000.JPG", boxes)])

    first = run(square((100, 100), 0.9), square((300, 200), 0.8))
    page = visit(out)
    press(page, "a")
    stored = json.dumps({"verdict": "accepted", "time": 5, "label": "person"})
    name = f"mmaerial-review:{keys_of(first, 2)[0]}"  # As the page of format 1 kept them.
    page.evaluate("([name, text]) => localStorage.setItem(name, text)", [name, stored])
    run(square((104, 97), side=30))
    page.reload()
    expect(page.locator("#banner")).to_contain_text("earlier run's boxes")
    download(page, "#download", out / "reviews.json")
    LiveReview(out).write_exports()
    page.reload()
    expect(page.locator("#banner")).to_be_hidden()
    expect(page.locator("#tally")).to_have_text("0 of 2 finds open")
    expect(page.locator("#alarms")).to_have_text("1 accepted earlier, not found by this run")
    assert len(reviews_in(out)) == 2


def test_a_photo_and_its_copy_give_one_find(flight, out, visit, tmp_path):
    copy = shutil.copy(flight / "DJI_0000.JPG", tmp_path / "copy.jpg")
    paths = flight / "DJI_0000.JPG", copy
    publish(out, [record_of(path, [square((100, 100))]) for path in paths])
    expect_states(visit(out), "1 open")
    assert [row["sightings"] for row in rows_of(out / "finds.csv").values()] == ["1"]

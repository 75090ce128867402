"""What the page shows, in a browser."""

import json
import re
import shutil

import cv2
import numpy as np
import pytest
import rasterio
from PIL import Image
from playwright.sync_api import expect
from pyproj import Geod, Transformer

from mmaerial.datasets.generated_flight import ground_to_lon_lat, ground_to_photo
from mmaerial.structures.boxes import project
from mmaerial.structures.records import Detection, ImageRecord, ModelRecord
from tests.helpers import SHOTS, run_python, seen_from, square
from tests.review.driving import expect_detail, look, pixels_of, press, row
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

RED, GREEN, ACCEPTED = (0, 0, 255), (0, 160, 0), (118, 230, 0)  # BGR


def expect_middle(page, colour, selector="#photo"):
    look(page)
    expect(page.locator("#photo")).not_to_have_attribute("data-detail", "loading")
    pixels = pixels_of(page, selector)
    np.testing.assert_allclose(pixels[len(pixels) // 2, pixels.shape[1] // 2], colour, atol=25)


def red_on_green(width=800, height=600, at=(200, 100)):
    pixels = np.full((height, width, 3), GREEN, np.uint8)
    pixels[at[1] - 12 : at[1] + 12, at[0] - 12 : at[0] + 12] = RED
    return pixels


def share_of(pixels, colour):
    return (np.abs(pixels.astype(int) - colour).max(2) < 25).mean()


def test_each_crop_opens_its_own_photo_and_so_does_ground_without_a_box(flight, out, visit):
    records = flight_records(flight)
    showing = [f"DJI_{n:04d}.JPG" for n in range(8) if seen_from(n, THINGS[1]) is not None]
    missed = next(record for record in records if record.path.endswith(showing[0]))
    missed.detections = [d for d in missed.detections if d.find != 89]
    publish(out, records)
    page = visit(out)
    page.keyboard.press("ArrowDown")
    expect(page.locator("#strip button")).to_have_count(len(showing))
    page.click("#strip .undetected")
    expect(page.locator("#photo-name")).to_have_text(f"{showing[0]} · not detected here")
    centre = page.evaluate("async () => (await import('page/viewer.js')).viewer.centre")
    np.testing.assert_allclose(centre, seen_from(int(showing[0][4:8]), THINGS[1]), atol=1)

    third = row(page, 1).locator("button").nth(3)
    third.click()
    expect(page.locator("#photo-name")).to_have_text(third.get_attribute("title"))
    assert third.get_attribute("title") != row(page, 1).locator("button").nth(1).get_attribute(
        "title"
    )


def test_without_matches_the_same_ground_is_found_by_gps(flight, out, visit):
    records = flight_records(flight, THINGS[:1], shots=[1, 5])
    records[1].detections = []
    publish(out, records)
    page = visit(out)
    page.click("#strip .undetected")
    expect(page.locator("#photo-name")).to_contain_text("placed by GPS alone")
    centre = page.evaluate("async () => (await import('page/viewer.js')).viewer.centre")
    np.testing.assert_allclose(centre, seen_from(5, THINGS[0]), atol=1)


def test_a_mosaic_is_shown_at_full_resolution_and_under_the_map(out, visit, serve, tmp_path):
    pixels = red_on_green(8192, 1024, (6000, 500))
    pixels[:, :2048] = 0  # no data
    grid = {"crs": "EPSG:32633", "transform": rasterio.Affine(0.1, 0, 621000, 0, -0.1, 4817000)}
    shape = {"width": 8192, "height": 1024, "count": 3, "dtype": "uint8", "tiled": True}
    with rasterio.open(tmp_path / "m.tif", "w", **grid, **shape) as raster:
        raster.write(pixels.transpose(2, 0, 1)[::-1])
    publish(out, [record_of(tmp_path / "m.tif", [square((6000, 500))])])

    page = visit(out)
    expect_detail(page, 1)
    page.keyboard.press("b")
    look(page, 100)
    uncovered = share_of(pixels_of(page, "#photo"), RED)
    page.keyboard.press("b")
    look(page, 100)
    assert share_of(pixels_of(page, "#photo"), RED) == pytest.approx(uncovered, rel=0.01)
    assert uncovered > 0.005 and share_of(pixels_of(page, "#map"), (7, 164, 2)) > 0.02

    page = visit(serve(out))  # The server has full resolution away from the finds too.
    page.click("#mode-photos")
    expect_detail(page, 0.25)
    page.keyboard.press(" ")
    expect_detail(page, 1)
    (area,) = json.loads((out / "handover" / "searched.geojson").read_text())["features"]
    to_utm = Transformer.from_crs(4326, 32633, always_xy=True).transform
    east, _ = to_utm(*np.array(area["geometry"]["coordinates"][0]).T)
    assert 621204 < east.min() < 621215 and east.max() == pytest.approx(621819.2, abs=0.1)


def test_the_viewer_shows_what_the_detector_saw_without_the_originals(out, visit, tmp_path):
    cv2.imwrite(str(tmp_path / "deep.png"), red_on_green().astype(np.uint16) * 16)
    exif = Image.Exif()
    exif[274] = 6  # Viewers turn it clockwise.
    stored = Image.fromarray(np.rot90(red_on_green())[..., ::-1])
    stored.save(tmp_path / "turned.webp", exif=exif, lossless=True)
    paths = [tmp_path / "deep.png", tmp_path / "turned.webp"]
    publish(out, [record_of(path, [square((200, 100))]) for path in paths])
    for path in paths:
        path.unlink()
    page = visit(out)
    for path in paths:
        expect(page.locator("#photo-name")).to_have_text(path.name)
        expect_middle(page, RED)
        page.keyboard.press("ArrowDown")


def test_a_reduced_picture_says_so_and_only_the_true_original_replaces_it(
    out, visit, serve, tmp_path
):
    photo = tmp_path / "card" / "a.jpg"
    photo.parent.mkdir()
    cv2.imwrite(str(photo), red_on_green(3000, 600))
    publish(out, [record_of(photo)])
    true = shutil.copytree(photo.parent, tmp_path / "true")
    cv2.imwrite(str(photo), np.full((600, 3000, 3), RED, np.uint8))
    for page in (visit(serve(out)), visit(out)):
        look(page)
        page.keyboard.press(" ")
        expect(page.locator("#resolution")).to_contain_text("Shown at 50% of its resolution")
        expect_middle(page, GREEN)
    if page.context.browser.browser_type.name == "chromium":  # Only it can be handed a folder.
        page.set_input_files("#originals", photo.parent)
        look(page, 200)
        expect_middle(page, GREEN)
        page.set_input_files("#originals", true)
        expect_detail(page, 1)
        expect(page.locator("#resolution")).to_be_hidden()


def test_the_next_card_at_the_same_path_drops_no_accept_and_shows_no_wrong_photo(
    out, visit, tmp_path
):
    photo = tmp_path / "DJI_0001.JPG"
    cv2.imwrite(str(photo), red_on_green())
    first = publish(out, [record_of(photo, [square((200, 100)) | {"lon": 16.5, "lat": 43.5}])])
    shutil.copy(out / "review.html", out / "old.html")
    cv2.imwrite(str(photo), red_on_green(at=(500, 400)))
    publish(out, [record_of(photo, [square((200, 100))])])
    save_download(out / "late.json", entry("accepted", keys_of(first, 1)))
    publish(out, [record_of(photo, [square((200, 100))])])

    page = visit(out)
    row(page, 2).locator(".about").click()
    expect_middle(page, GREEN)
    row(page, 1).locator(".about").click()
    expect(page.locator("#photo-name")).to_have_text(f"DJI_0001.JPG [{first.images[0].sha256[:6]}]")
    expect_middle(page, RED)
    assert rows_of(out / "handover" / "accepted.csv")["1"]["lat"] == "43.5"
    page.goto((out / "old.html").as_uri())
    expect_middle(page, RED)


def test_a_missed_person_is_marked_and_reaches_the_exports_and_labels(
    flight, out, visit, serve, tmp_path
):
    photos = shutil.copytree(flight, tmp_path / "card")
    publish(out, flight_records(photos, []))
    page = visit(serve(out))
    press(page, "l")
    expect(page.locator("#photo-tally")).to_have_text("1 of 8 photos looked at")
    expect(page.locator("#photo-name")).to_have_text("DJI_0001.JPG")
    press(page, "m")
    box = page.locator("#photo").bounding_box()
    scale = min(box["width"] / 640, box["height"] / 480)
    x, y = box["x"] + box["width"] / 2 + 100 * scale, box["y"] + box["height"] / 2 - 120 * scale
    page.mouse.move(x - 15 * scale, y - 10 * scale)
    page.mouse.down()
    page.mouse.move(x + 15 * scale, y + 10 * scale)
    page.mouse.up()
    page.fill("#note", "=red <b>jacket</b>")
    page.keyboard.press("Enter")
    expect(page.locator("#facts")).to_contain_text("MGRS")
    expect(page.locator("#saved")).to_have_text("Saved")

    ((name, marked),) = rows_of(out / "handover" / "accepted.csv").items()
    expect(page.locator("#title")).to_have_text(f"{name}. person accepted")
    assert marked["notes"].endswith(": =red <b>jacket</b>") and marked["radius_m"] == "6.2"
    point = project(np.linalg.inv(ground_to_photo(SHOTS[1])), (419.5, 119.5))
    truth = ground_to_lon_lat(*point)
    assert Geod(ellps="WGS84").inv(float(marked["lon"]), float(marked["lat"]), *truth)[2] < 0.4

    moved = tmp_path / "stick" / "day 1"  # Photos and results move together.
    moved.mkdir(parents=True)
    shutil.move(photos, moved), shutil.copytree(out, moved / "out")
    done = run_python("-m", "mmaerial", "labels", moved / "out", "--out", tmp_path / "set")
    assert done.stdout.startswith("1 photo with labels"), done.stderr
    (label,) = json.loads((tmp_path / "set" / "labels.json").read_text())["annotations"]
    np.testing.assert_allclose(label["bbox"], [404.5, 109.5, 30, 20], atol=2)

    press(page, "uu")
    expect(page.locator("#mode-finds")).to_have_text("Finds 0")


def test_a_mark_has_a_position_without_a_server(flight, out, visit):
    publish(out, flight_records(flight, [], shots=[2]))
    page = visit(out)
    press(page, "m")
    page.click("#photo")
    lat, lon = map(float, page.locator("#facts .coordinates b").inner_text().split(","))
    assert Geod(ellps="WGS84").inv(lon, lat, *ground_to_lon_lat(*SHOTS[2][:2]))[2] < 0.4


def test_an_accepted_find_stands_out_on_a_map_that_has_limits_and_follows(flight, out, visit):
    things = [THINGS[0], (541, 600), (540, 601), THINGS[3]]
    results = publish(out, flight_records(flight, things))
    given = [entry("rejected", keys_of(results, n)) for n in (1, 3)]
    save_download(out / "reviews.json", entry("accepted", keys_of(results, 2)), *given)
    publish(out, flight_records(flight, things))
    page = visit(out)
    expect(page.locator("#legend")).to_contain_text("searchedpoorlynot searchedaccepted")
    look(page, 600)
    whole = pixels_of(page, "#map")
    assert share_of(whole, ACCEPTED) * whole[..., 0].size > 90

    def scroll(steps, delta):
        script = """([steps, deltaY]) => {
          const turn = () => new WheelEvent("wheel", { deltaY, clientX: 930, clientY: 80 });
          for (let n = 0; n < steps; n++) document.getElementById("map").dispatchEvent(turn());
        }"""
        page.evaluate(script, [steps, delta])
        look(page, 100)
        return share_of(pixels_of(page, "#map"), ACCEPTED)

    assert scroll(30, -2) > 0  # A trackpad's many small steps zoom a little.
    assert scroll(300, -120) == 0
    row(page, 2).locator(".about").click()
    look(page, 100)
    expect_middle(page, ACCEPTED, "#map")
    scroll(300, 120)
    assert share_of(pixels_of(page, "#map"), (90, 211, 31)) > 0.002  # The outline is still there.
    page.click("#map-reset")
    row(page, 4).locator(".about").click()
    look(page, 600)
    assert np.abs(pixels_of(page, "#map").astype(int) - whole).mean() < 3


@pytest.mark.parametrize(
    ("width", "height"), [(320, 568), (390, 844), (768, 1024), (844, 390), (962, 530)]
)
def test_it_fits_phones_and_tablets(flight, out, visit, width, height):
    failed = ImageRecord(path=str(flight / "x.jpg"), error="it is empty", detections=[])
    publish(out, [*flight_records(flight), failed], model=ModelRecord(measured="Long. " * 60))
    page = visit(out, width, height)
    press(page, "a")
    assert page.locator("header").bounding_box()["height"] <= 80
    assert page.locator("#photo").bounding_box()["height"] >= height / 3
    if page.locator("#find-rows").is_visible():
        assert page.locator("#find-rows").bounding_box()["height"] >= height / 3
    cut_off = """() =>
        [...document.querySelectorAll("main, header *, .actions *, .row *, #facts *")]
        .filter((e) => !e.closest("#about")).map((e) => [e.outerHTML, e.getBoundingClientRect()])
        .filter(([, box]) => box.left < 0 || box.right > innerWidth + 0.5).map(([html]) => html)"""
    for tab in [None, *page.locator("#panes button:visible").all()]:
        if tab:
            tab.click()
        assert page.evaluate(cut_off) == []
        assert page.evaluate("() => document.documentElement.scrollHeight") == height


def test_words_are_plain_and_right_and_names_stay_text(flight, out, visit, tmp_path):
    (record,) = flight_records(flight, THINGS[:2], shots=[1])
    record.path = str(shutil.copy(record.path, tmp_path / "<b>&'\"#%$x<script>.jpg"))
    record.registered = False
    record.detections[1].status, record.detections[1].label = "demoted", "</script><!--<i>"
    video = {"video": str(tmp_path / "DJI_7.MP4"), "time_s": 83.42, "model": "thermal"}
    (out / "frames").mkdir(parents=True)
    frame = record_of(shutil.copy(flight / "DJI_0005.JPG", out / "frames" / "7.jpg"), **video)
    frame.error, frame.detections = "it is damaged", []
    thermal = ModelRecord(name="thermal", measured="Recall 9 of 10.")
    publish(out, [record, frame], other_models=[thermal])
    page = visit(out)
    expect(page.locator("#searched")).to_have_text("1 photo searched")
    expect(page.locator("#photo-name")).to_have_text("<b>&'\"#%$x<script>.jpg")
    expect(page.locator("#facts")).to_contain_text("within 7 m")
    assert "within 7 m" in (out / "finds.gpx").read_text()
    press(page, "a")
    expect(page.locator("#tally")).to_have_text("1 of 2 finds open, including 1 demoted")
    expect(page.locator("#title")).to_have_text("2. </script><!--<i> demoted")
    page.select_option("#class", "person")
    expect(page.locator("#tally")).to_have_text("0 of 1 find open")
    page.click("#alarms")
    said = page.locator("#notices").inner_text()
    assert "DJI_7.MP4 at 1:23.4: it is damaged" in said and "thermal: Recall 9 of 10." in said
    assert "1 photo matched to no other" in said and "registered" not in said
    assert not re.search(r"\b1 (photos|finds|files)", said + page.locator("main").inner_text())


def test_a_sheet_has_the_pictures_and_coordinates_to_copy(results, out, visit):
    page = visit(out)
    press(page, "ara")
    page.click("#hand-over")
    page.click("#all-sheets")
    expect(page.locator("article h1")).to_have_text(["1. person accepted", "3. person accepted"])
    expect(page.locator("article [data-painted=true]")).to_have_count(6)
    if page.context.browser.browser_type.name == "chromium":
        assert len(re.findall(rb"/Type /Page\b", page.pdf(format="Letter"))) == 2
    page.locator("article button").first.click()
    page.click("#close-sheets")
    page.click("#note")
    page.keyboard.press("Control+v")
    lon, lat = ground_to_lon_lat(*THINGS[0])
    expect(page.locator("#note")).to_have_value(f"{lat:.6f}, {lon:.6f}")


def test_of_10000_finds_only_the_rows_in_view_exist(flight, out, visit):
    record = record_of(flight / "DJI_0000.JPG")
    record.detections = [
        Detection(**square((n % 125 * 5, n // 125 * 5), side=4)) for n in range(10_000)
    ]
    publish(out, [record])
    page = visit(out)
    expect(page.locator("#tally")).to_have_text("10000 of 10000 finds open")
    page.evaluate("() => (document.getElementById('find-rows').scrollTop = 1e9)")
    expect(row(page, 10_000)).to_be_in_viewport()
    assert page.locator(".row").count() < 30

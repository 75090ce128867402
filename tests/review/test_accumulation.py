"""Results accumulate in an output directory, and its derived files are rebuilt."""

import shutil

import cv2
import numpy as np
import pytest
import rasterio
from typer.testing import CliRunner

from mmaerial.cli.main import app
from mmaerial.errors import InputError
from mmaerial.geo.raster import locate_in_raster
from mmaerial.review.layout import views_folder
from mmaerial.review.live import LiveReview
from mmaerial.review.removal import remove_from_results
from mmaerial.structures.records import ImageRecord, ModelRecord, Results
from tests.helpers import seen_from, square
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
from tests.search.test_flight import planted, search


def read_column(out, column):
    return {number: row[column] for number, row in rows_of(out / "finds.csv").items()}


def read_coverage(out):
    return (out / "handover" / "searched.geojson").read_text().partition('"features"')[2]


def test_pulled_card_loses_no_find_position_or_coverage(flight, out, tmp_path):
    (card := tmp_path / "card").mkdir()
    detections = dict(list(planted().items())[:3])
    for name in detections:
        shutil.copy(flight / name, card)
    search(card, out, detections)
    finds, coverage = rows_of(out / "finds.csv"), read_coverage(out)
    for name in ("DJI_0000.JPG", "DJI_0002.JPG"):
        (card / name).unlink()
    assert len(search(card, out, detections).not_searched) == 2
    assert rows_of(out / "finds.csv") == finds and len(finds) >= 3
    assert read_coverage(out) == coverage and "Polygon" in coverage


def test_second_card_at_the_same_path_adds_to_the_first(flight, out, tmp_path):
    (card := tmp_path / "card").mkdir()
    for shot, name in enumerate(("first", "second")):
        shutil.copy(flight / f"DJI_000{7 * shot}.JPG", card / "a.jpg")
        record = record_of(card / "a.jpg", [square((50, 50))], flight=1)
        results = publish(out, [record], model=ModelRecord(name=name))
    assert read_column(out, "model") == {"1": "first", "2": "second"}
    assert [image.flight for image in results.images] == [1, 2]
    titles = list(read_column(out, "photo").values())
    assert titles == [f"a.jpg [{image.sha256[:6]}]" for image in results.images]
    assert len(list(out.glob("annotated/*.jpg"))) == 2
    assert remove_from_results(out, titles[:1]) == 1


def test_failure_is_listed_until_its_own_file_is_searched(flight, out, tmp_path):
    def run(shot, second):
        first = record_of(shutil.copy(flight / f"DJI_000{shot}.JPG", tmp_path / "a.jpg"))
        path = tmp_path / "b.jpg"
        failed = ImageRecord(path=str(path), error="it is empty", detections=[])
        other = record_of(shutil.copy(flight / second, path)) if second else failed
        return len(publish(tmp_path / "out", [first, other]).not_searched)

    assert [run(0, None), run(0, None), run(0, "DJI_0001.JPG")] == [1, 1, 0]
    shutil.rmtree(out)
    assert [run(0, None), run(2, "DJI_0003.JPG")] == [1, 1]  # Another card reuses the name.


@pytest.mark.parametrize("name", ["a.jpg.part", "a.SRT", "a.dng"])
def test_failure_of_a_related_file_is_cleared_when_no_longer_reported(flight, out, tmp_path, name):
    record = record_of(shutil.copy(flight / "DJI_0000.JPG", tmp_path / "a.jpg"))
    failed = ImageRecord(path=str(tmp_path / name), error="it is damaged", detections=[])
    runs = [record, failed], [record, failed], [record]
    assert [len(publish(out, run).not_searched) for run in runs] == [1, 1, 0]


def test_images_and_earlier_finds_leave_only_on_request(flight, out):
    things = [THINGS[0], THINGS[1], THINGS[4]]
    first = publish(out, flight_records(flight, things, shots=[2]))
    save_download(out / "reviews.json", entry("accepted", keys_of(first, 1)))
    publish(out, flight_records(flight, things[2:], shots=[2]))
    assert read_column(out, "status") == {"1": "earlier", "3": "confirmed", "2": "earlier"}
    with pytest.raises(InputError, match="matches no image"):
        remove_from_results(out, [str(flight / "DJI_0002")])
    for arguments, expected in (("--earlier-finds", ["1", "3"]), (str(flight), ["1"])):
        assert CliRunner().invoke(app, ["remove", str(out), arguments]).exit_code == 0
        assert list(rows_of(out / "finds.csv")) == expected
    assert "Polygon" not in read_coverage(out)
    publish(out, flight_records(flight, things, shots=[2]))
    assert list(rows_of(out / "finds.csv")) == ["1", "2", "3"]


@pytest.mark.parametrize("is_removed", [False, True])
def test_lost_accepted_find_keeps_its_best_position(flight, out, is_removed):
    def run(*boxes):
        return publish(out, [record_of(flight / "DJI_0000.JPG", boxes)])

    first = run(square((100, 100)) | {"lon": 16.1, "lat": 43.1, "radius_m": 60})
    save_download(out / "reviews.json", entry("accepted", keys_of(first, 1)))
    run(square((102, 100)) | {"lon": 16.2, "lat": 43.2, "radius_m": 4})
    run(square((103, 101)) | {"lon": 16.3, "lat": 43.3, "radius_m": 30})
    run()
    if is_removed:
        remove_from_results(out, [str(flight)])
        LiveReview(out).write_exports()
    (row,) = rows_of(out / "handover" / "accepted.csv").values()
    assert (row["find"], row["lon"], row["radius_m"]) == ("1", "16.2", "4.0")


@pytest.mark.parametrize("detected_in", [1, 2])
def test_marked_person_whom_a_rerun_detects_is_one_find(flight, out, detected_in):
    empty = publish(out, flight_records(flight, [], shots=[1, 2]))
    x, y = seen_from(1, THINGS[0]).round().astype(int)
    key = f"{empty.images[0].sha256}:{x - 17},{y - 22},{x + 23},{y + 18}"
    mark = entry("mark", [key], name="M1", label="person")
    save_download(out / "reviews.json", mark, entry("note", [key], text="red"))
    records = flight_records(flight, THINGS[:1], shots=[1, 2])
    records[2 - detected_in].detections = []
    publish(out, records)
    (row,) = rows_of(out / "finds.csv").values()
    assert (row["title"], row["notes"]) == ("1 person accepted", "Ann: red")
    assert "also called M1" in row["description"]


@pytest.mark.parametrize("run_count", [1, 2])
def test_overlapping_geotiffs_give_each_vehicle_once(out, tmp_path, run_count):
    """Vehicles of 2 by 4.5 m are parked 2.4 m apart, and a raster's border cuts one."""
    eastings, records = 500_003 + 2.4 * np.arange(20), []
    for name, west, gsd, width in (("a", 500_000, 0.1, 317), ("b", 500_015.5, 0.2, 200)):
        profile = {"crs": "EPSG:32633", "transform": rasterio.Affine(gsd, 0, west, 0, -gsd, 48e5)}
        with rasterio.open(
            tmp_path / f"{name}.tif", "w", "GTiff", width, 100, 3, dtype="uint8", **profile
        ) as file:
            file.write(np.full((3, 100, width), 99, np.uint8))
        boxes = []
        for easting in eastings + (0.3 if name == "b" else 0):
            left, right = np.clip((easting + np.array([-1, 1]) - west) / gsd, 0, width - 1)
            top, bottom = 3 / gsd, 7.5 / gsd
            if (right - left) * gsd > 0.4:
                polygon = [(left, top), (right, top), (right, bottom), (left, bottom)]
                boxes.append({"label": "vehicle", "score": 0.8, "polygon": polygon})
        records.append(record_of(tmp_path / f"{name}.tif", boxes))
        locate_in_raster(tmp_path / f"{name}.tif", records[-1].detections)
    assert sum(len(record.detections) for record in records) == 28
    for run in [records] if run_count == 1 else [records[:1], records[1:], records[:1]]:
        publish(out, run)
        assert not any("also called" in text for text in read_column(out, "description").values())
    assert sorted(map(int, rows_of(out / "finds.csv"))) == list(range(1, 21))


@pytest.mark.parametrize("content", [b"", b"changed by a user"])
def test_derived_files_are_rebuilt_and_changed_versions_kept(flight, out, content):
    results = publish(out, flight_records(flight, shots=[1]))
    LiveReview(out).exchange([entry("accepted", keys_of(results, 2))], "", 0)
    LiveReview(out).write_exports()
    names = "finds.csv", "review.html", "detections.json", "handover/accepted.gpx"
    paths = [
        *(out / name for name in names),
        *out.glob("crops/*/*.jpg"),
        *out.glob("annotated/*.jpg"),
    ]
    expected = {path: path.read_bytes() for path in paths}
    for path in [*paths, next(out.glob(".review/results/*"))]:
        path.write_bytes(content)
    LiveReview(out).write_exports()
    for path in paths:
        if path.parent.name == "annotated":  # It is redrawn from the overview.
            assert cv2.imread(str(path)).shape == (480, 640, 3)
        else:
            assert path.read_bytes() == expected[path], path
        kept = [
            copy.read_bytes() for copy in path.parent.glob(f"{path.stem}.changed-*{path.suffix}")
        ]
        assert kept == [content] * bool(content)
    assert len({path.read_bytes() for path in out.glob(".review/results/*")}) == 1


def test_preview_is_rebuilt_without_its_original(flight, out, tmp_path):
    record = record_of(shutil.copy(flight / "DJI_0000.JPG", tmp_path / "a.jpg"))
    publish(out, [record])
    (tmp_path / "a.jpg").unlink()
    (overview := out / views_folder(record) / "overview.jpg").write_bytes(b"")
    LiveReview(out)
    assert cv2.PSNR(cv2.imread(str(overview)), cv2.imread(str(flight / "DJI_0000.JPG"))) > 30


def test_results_are_recovered_when_both_snapshots_are_damaged(flight, out):
    results = publish(out, flight_records(flight, shots=[1]))
    for path in out.glob(".review/results/*"):
        path.write_bytes(path.read_bytes()[:-9])
    live = LiveReview(out)
    assert live.state.results == results and "every copy is damaged" in live.warnings[0]


def test_results_are_recovered_without_the_hidden_files(flight, out):
    results = publish(out, flight_records(flight, shots=[1]))
    shutil.rmtree(out / ".review")
    for marker in out.glob("*/.mmaerial-output"):
        marker.unlink()
    LiveReview(out).write_exports()
    assert Results.load(out / "detections.json") == results

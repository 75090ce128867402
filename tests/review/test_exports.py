"""What is handed over, as other programs read it."""

import json
import shutil

import numpy as np
import pyogrio.raw
import pytest
import shapely
from pyproj import Geod, Transformer

from mmaerial.datasets.dota import DOTAFormatDataset
from mmaerial.datasets.generated_flight import GSD, PHOTO_SIZE, ground_to_lon_lat, ground_to_photo
from mmaerial.datasets.people import PeopleDataset
from mmaerial.errors import InputError
from mmaerial.review.ground import ground_at
from mmaerial.review.training_set import write_training_set
from mmaerial.review.words import grid_reference
from mmaerial.structures.boxes import project
from mmaerial.structures.records import Detection
from tests.datasets.test_vehicles import instances
from tests.helpers import SHOTS, seen_from, square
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


def read_with_gdal(path, **options):
    """The geometries, and each field's values by its name in lower case."""
    about, _, shapes, columns = pyogrio.raw.read(path, **options)
    names = [name.lower() for name in about["fields"]]
    return shapely.from_wkb(shapes), dict(zip(names, map(list, columns), strict=True))


def square_metres(shapes):
    return sum(Geod(ellps="WGS84").geometry_area_perimeter(shape)[0] for shape in shapes)


@pytest.mark.parametrize(
    ("suffix", "title", "options"),
    [
        ("gpx", "name", {"layer": "waypoints"}),
        ("kml", "name", {}),
        ("geojson", "title", {}),
        ("csv", "title", {"X_POSSIBLE_NAMES": "lon", "Y_POSSIBLE_NAMES": "lat"}),
    ],
)
def test_gdal_reads_the_accepted_finds_alone(results, flight, out, suffix, title, options):
    given = [entry("accepted", keys_of(results, n), by="=Ann <&>\x01") for n in (2, 4)]
    mark = entry("mark", [f"{results.images[2].sha256}:310,230,329,249"], name="M7", label="person")
    save_download(out / "reviews.json", *given, mark, entry("rejected", keys_of(results, 1)))
    publish(out, flight_records(flight))
    points, fields = read_with_gdal(out / "handover" / f"accepted.{suffix}", **options)
    assert fields[title] == [f"{name} person accepted" for name in ("M7", 2, 4)]
    truth = [ground_to_lon_lat(*point) for point in (SHOTS[2][:2], THINGS[1], THINGS[3])]
    np.testing.assert_allclose(shapely.get_coordinates(points), truth, rtol=0, atol=2e-7)


@pytest.mark.parametrize("suffix", ["kml", "geojson"])
def test_gdal_reads_the_ground_searched_well_and_poorly(flight, out, suffix):
    records = flight_records(flight, shots=[0, 1, 7, 4])
    records[3].footprint = None  # All of its ground is too coarse.
    records[1].footprint, records[1].poorly_searched = None, "it is blurred"
    records[2].footprint, records[2].error = None, "it is damaged"
    publish(out, records)
    shapes, fields = read_with_gdal(out / "handover" / f"searched.{suffix}")
    assert fields.get("title", fields.get("name")) == ["Searched well", "Searched poorly"]
    corners = shapely.get_coordinates(shapely.box(0, 0, *np.subtract(PHOTO_SIZE, 1)))
    well, poor = (
        shapely.Polygon(project(np.linalg.inv(ground_to_photo(SHOTS[n])), corners) * GSD)
        for n in (0, 1)
    )
    areas = [square_metres([shape]) for shape in shapes]
    assert areas == pytest.approx([well.area, (poor - well).area], rel=0.005)


def test_ground_across_the_date_line_is_cut_there(flight, out):
    record = record_of(flight / "DJI_0000.JPG", poorly_searched="it is dark")
    record.ground = [[(179.999, y, 5), (-179.999, y, 5)] for y in (0.001, 0)]
    publish(out, [record])
    shapes, _ = read_with_gdal(out / "handover" / "searched.geojson")
    assert len(shapes) == 2 and square_metres(shapes) == pytest.approx(222.6 * 110.6, rel=0.01)
    assert ground_at(record, 639 * 0.75, 479 / 2) == pytest.approx((-179.9995, 0.0005, 5))


@pytest.mark.parametrize(
    ("lon", "lat", "square_name", "epsg"),
    [(16.5, 43.5, "33T XJ", 32633), (151.2, -33.85, "56H LH", 32756)],
)
def test_the_grid_reference_agrees_with_utm(lon, lat, square_name, epsg):
    metres = Transformer.from_crs(4326, epsg, always_xy=True).transform(lon, lat)
    text = grid_reference(Detection(**square((0, 0)), lon=lon, lat=lat))
    assert text.startswith(square_name)
    assert list(map(int, text.split()[2:])) == pytest.approx(np.mod(metres, 1e5), abs=1)


def test_a_frame_is_named_by_its_video_and_time(flight, out, tmp_path):
    (out / "frames").mkdir(parents=True)
    frame = shutil.copy(flight / "DJI_0000.JPG", out / "frames" / "0007.jpg")
    video = {"video": str(tmp_path / "card" / "DJI_7.MP4"), "time_s": 59.97}
    publish(out, [record_of(frame, [square((50, 50))], **video)])
    assert rows_of(out / "finds.csv")["1"]["photo"] == "DJI_7.MP4 at 1:00.0"
    assert (out / "annotated" / "frames" / "0007.jpg.jpg").exists()


@pytest.mark.parametrize("kind", ["coco", "dota"])
def test_reviewed_finds_become_a_training_set(flight, out, tmp_path, kind):
    boxes = [square((x, 100)) for x in (100, 200, 300)]
    results = publish(out, [record_of(flight / "DJI_0000.JPG", boxes)])
    given = entry("accepted", keys_of(results, 1)), entry("rejected", keys_of(results, 2))
    write_training_set(results, given, tmp_path / "set", kind)
    dataset = (PeopleDataset if kind == "coco" else DOTAFormatDataset)(
        data_root=str(tmp_path / "set"), classes="person"
    )
    labels = [(round(i["bbox"][0], -2), i["ignore_flag"]) for i in instances(dataset)]
    assert labels == [(100, 0), (300, 1)]


def test_an_accepted_person_is_no_background_in_a_photo_that_missed_them(flight, out, tmp_path):
    records = flight_records(flight, THINGS[:2], shots=[1, 2])
    del records[1].detections[0]
    results = publish(out, records)
    given = entry("accepted", keys_of(results, 1)), entry("rejected", keys_of(results, 2))
    write_training_set(results, given, tmp_path / "set", "coco")
    seen, missed = json.loads((tmp_path / "set" / "labels.json").read_text())["annotations"]
    assert (seen["iscrowd"], missed["iscrowd"], missed["image_id"]) == (0, 1, 2)
    np.testing.assert_allclose(np.add(missed["bbox"][:2], 12), seen_from(2, THINGS[0]), atol=1)


def test_photos_that_are_gone_leave_no_half_of_a_training_set(flight, out, tmp_path):
    card = shutil.copytree(flight, tmp_path / "card")
    results = publish(out, flight_records(card))
    arguments = results, [entry("accepted", keys_of(results, 1))], tmp_path / "set", "coco", out
    shutil.copy(card / "DJI_0000.JPG", card / "DJI_0002.JPG")
    with pytest.raises(InputError, match=r"DJI_0002\.JPG: has changed.*--photos"):
        write_training_set(*arguments)
    assert not (tmp_path / "set").exists()
    assert write_training_set(*arguments, photos=flight) == len(keys_of(results, 1))

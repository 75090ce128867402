import csv
import json
import shutil
from xml.dom import minidom

import gpxpy
import numpy as np
import pytest
import shapely
from pyproj import Geod

from mmaerial import AerialInferencer
from mmaerial.datasets.figures import draw_person
from mmaerial.datasets.generated_flight import ground_to_lon_lat, write_photo
from mmaerial.datasets.scenes import draw_ground
from mmaerial.datasets.transforms.paste import paste
from mmaerial.errors import InputError
from mmaerial.search.flight import search_flight
from mmaerial.search.survey import Survey
from mmaerial.sequence.features import FeatureRegistration
from mmaerial.structures.records import Results
from tests.helpers import CARS, SHOTS, seen_from, square, write_detections, write_flight
from tools.analysis_tools.rendered_flights import Hills, Shot, metres_off
from tools.analysis_tools.rendered_flights import write_photo as write_rendered


def planted(names=None):
    return {
        name: [square(p) for car in CARS if (p := seen_from(photo, car)) is not None]
        for photo, name in enumerate(names or [f"DJI_{n:04d}.JPG" for n in range(len(SHOTS))])
    }


def search(folder, out, found, **options):
    out.mkdir(exist_ok=True)
    return search_flight(
        folder, out, write_detections(out / "in.json", found), progress=False, **options
    )


def finds_of(results):
    return {d.find: d for image in results.images for d in image.detections}


def metres_from_a_car(detection):
    return min(
        Geod(ellps="WGS84").inv(detection.lon, detection.lat, *ground_to_lon_lat(*car))[2]
        for car in CARS
    )


@pytest.mark.parametrize(
    "xmp",
    [
        {},
        {"GimbalYawDegree": 183},
        {"GimbalRollDegree": 180},
        {"RelativeAltitude": -20},
        {"RelativeAltitude": 150},
    ],
)
def test_finds_are_linked_across_lines_and_located_whatever_the_metadata_claims(tmp_path, xmp):
    write_flight(tmp_path / "photos", **xmp)
    finds = finds_of(search(tmp_path / "photos", tmp_path / "out", planted()))
    assert [d.status for d in finds.values()] == ["confirmed"] * len(CARS)
    assert max(map(metres_from_a_car, finds.values())) < 1


def test_a_lone_photo_gives_its_own_position_and_says_so(flight, tmp_path):
    shutil.copy(flight / "DJI_0002.JPG", tmp_path)
    results = search(tmp_path, tmp_path / "out", {"DJI_0002.JPG": planted()["DJI_0002.JPG"][:1]})
    (find,) = finds_of(results).values()
    assert (results.images[0].registered, find.status) == (False, "unconfirmed")
    assert "camera's position" in find.position_note and metres_from_a_car(find) < find.radius_m


def test_unread_unlisted_and_copied_photos_vouch_for_nothing(flight, tmp_path):
    for source, name in ((0, "a"), (0, "copy"), (1, "cut"), (2, "unlisted")):
        data = (flight / f"DJI_000{source}.JPG").read_bytes()
        (tmp_path / f"{name}.jpg").write_bytes(data[:9000] if name == "cut" else data)
    lone = [square((320, 60))]
    results = search(
        tmp_path,
        tmp_path / "out",
        {"a.jpg": lone, "copy.jpg": lone, "cut.jpg": lone, "gone.jpg": lone},
    )
    assert sorted(i.path.rsplit("/")[-1] for i in results.not_searched) == [
        "cut.jpg",
        "gone.jpg",
        "unlisted.jpg",
    ]
    assert [d.status for d in finds_of(results).values()] == ["unconfirmed"] * 3


def test_a_cut_photo_keeps_its_fix_and_spoils_no_other_position(flight, tmp_path):
    for path in sorted(flight.glob("*.JPG"))[:4]:
        data = path.read_bytes()
        (tmp_path / path.name).write_bytes(data[:9000] if path.stem.endswith("0") else data)
    results = search(tmp_path, tmp_path / "out", dict(list(planted().items())[:4]))
    assert results.images[0].error and results.images[0].lon
    located = [d for image in results.images[1:] for d in image.detections]
    assert max(map(metres_from_a_car, located)) < 1 and max(d.radius_m for d in located) < 12


def test_detections_for_other_photos_are_an_error(flight, tmp_path):
    with pytest.raises(InputError, match="names no photo"):
        search(flight, tmp_path, {"elsewhere.jpg": []})


def test_a_folder_that_grew_is_judged_again_without_redoing_it(
    flight, trained, tmp_path, monkeypatch
):
    (tmp_path / "photos").mkdir()
    detector, pairs, register = AerialInferencer(*trained), [], FeatureRegistration.register
    monkeypatch.setattr(FeatureRegistration, "register", lambda *a: pairs.append(1) or register(*a))
    confirmed = []
    for name in ("DJI_0001.JPG", "DJI_0002.JPG", "DJI_0003.JPG"):
        shutil.copy(flight / name, tmp_path / "photos")
        results = search_flight(tmp_path / "photos", tmp_path / "out", detector, progress=False)
        confirmed.append(sum(d.status == "confirmed" for d in results.images[0].detections))
    assert confirmed[0] == 0 < confirmed[1] and len(pairs) == 3


def test_exports_read_back_and_names_stay_text(flight, tmp_path):
    names = ["=1+1.jpg", "<b>&.jpg", "é 2.jpg"]
    for index, name in enumerate(names):
        shutil.copy(flight / f"DJI_000{index}.JPG", tmp_path / name)
    found = planted(names)
    found["<b>&.jpg"].append(square((400, 200)))
    finds = finds_of(search(tmp_path, tmp_path / "out", found))
    expected = sorted([d.lon, d.lat] for d in finds.values())
    out = tmp_path / "out"

    rows = list(csv.DictReader((out / "finds.csv").read_text("utf-8-sig").splitlines()))
    waypoints = gpxpy.parse((out / "finds.gpx").read_text()).waypoints
    kml = minidom.parse(str(out / "finds.kml"))
    for places in (
        [[float(row["lon"]), float(row["lat"])] for row in rows],
        [[point.longitude, point.latitude] for point in waypoints],
        [
            list(map(float, n.firstChild.data.split(",")))
            for n in kml.getElementsByTagName("coordinates")
        ],
        shapely.get_coordinates(shapely.from_geojson((out / "finds.geojson").read_text())).tolist(),
    ):
        np.testing.assert_allclose(sorted(places), expected, atol=1e-8, rtol=0)
    assert {"'=1+1.jpg", "<b>&.jpg"} <= {row["photo"] for row in rows} and rows[-1][
        "status"
    ] == "demoted"
    assert waypoints[-1].description.endswith("<b>&.jpg")
    assert kml.getElementsByTagName("description")[-1].firstChild.data.endswith(
        "&lt;b&gt;&amp;.jpg"
    )


def test_real_tie_points_are_confirmed_and_decoys_demoted(real_data, tmp_path):
    pairs = json.loads(real_data("flights/tiepoints.json").read_text())["brighton_beach"]
    folder = real_data("flights/brighton_beach")
    found = {path.name: [] for path in folder.glob("*.JPG")}
    for index, pair in enumerate(pairs):
        true, decoy = pair["points"][:2]
        found[pair["a"]] += [
            square(true[:2], label=f"true {index}"),
            square(decoy[:2], label=f"decoy {index}"),
        ]
        found[pair["b"]] += [square(true[2:], label=f"true {index}")]
    finds = finds_of(search(folder, tmp_path, found)).values()
    assert sum(d.status == "confirmed" for d in finds) == len(pairs)
    assert sum(d.status == "demoted" for d in finds) >= 0.8 * len(pairs)


@pytest.mark.parametrize(("runs", "expected"), [(True, "unconfirmed"), (False, "demoted")])
def test_something_that_left_its_place_for_a_far_one_is_not_demoted(tmp_path, runs, expected):
    ground, found = draw_ground(1100, 1120, np.random.RandomState(3)), {}
    places = np.array([[150.0, 570], [560, 570]])
    for photo, place in zip((1, 2), places, strict=True):
        seen = ground.copy()
        for spot in [place] if runs else places:
            np.random.seed(0)  # pasting mirrors at random
            paste(seen, draw_person(np.random.RandomState(1)), spot, 1, 0.8, np.array([2.0, 2.0]))
        write_photo(tmp_path / f"{photo}.jpg", seen, SHOTS[photo], photo)
        found[f"{photo}.jpg"] = [square(seen_from(photo, place))]
    finds = finds_of(search(tmp_path, tmp_path / "out", found))
    assert [find.status for find in finds.values()] == [expected] * 2


def test_added_image_surveys_only_its_neighbourhood(tmp_path, monkeypatch):
    shots = [Shot(9 * n, 0, 40, second=2 * n, size=(240, 180)) for n in range(30)]
    card, detections, surveyed, described = tmp_path / "card", {}, [], []
    survey, describe = Survey.of, FeatureRegistration.describe
    monkeypatch.setattr(Survey, "of", lambda c, *a: surveyed.append(len(c.photos)) or survey(c, *a))
    monkeypatch.setattr(
        FeatureRegistration, "describe", lambda *a: described.append(1) or describe(*a)
    )
    objects = np.array([(12.0 * n, n % 3, 0) for n in range(23)])

    def add_and_search(indices):
        for index in indices:
            write_rendered(card / f"{index}.jpg", shots[index].render(Hills()), shots[index])
            pixels = shots[index].pixels(objects)
            detections[f"{index}.jpg"] = [square(p, side=8) for p in pixels if not np.isnan(p[0])]
        described.clear()
        return search(card, tmp_path / "out", detections)

    add_and_search(range(29))
    results = add_and_search([29])
    assert surveyed[1] <= 10 and len(described) == 3
    assert results == Results.load(tmp_path / "out" / "detections.json") == add_and_search([])
    assert surveyed[2] == 0
    shutil.rmtree(tmp_path / "out" / ".review"), (tmp_path / "out" / "detections.json").unlink()
    expected = add_and_search([])
    assert surveyed[3] == 30 and len(finds_of(results)) == len(finds_of(expected)) == len(objects)
    for image, reference in zip(results.images, expected.images, strict=True):
        assert [d.status for d in image.detections] == [d.status for d in reference.detections]
        assert image.overlaps.keys() == reference.overlaps.keys() and image.flight == 1
    for find in finds_of(results).values():
        assert min(metres_off(find.lon, find.lat, point) for point in objects) < min(
            2, find.radius_m
        )

"""Cards as drones leave them: other makers, hills, several lenses and several flights."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL.ExifTags import Base

from mmaerial import AerialInferencer
from mmaerial.errors import InputError
from mmaerial.search.flight import search_flight
from tests.helpers import square, write_detections
from tests.search.test_flight import finds_of, search
from tools.analysis_tools.measure_positions import errors_and_radii, fly
from tools.analysis_tools.rendered_flights import (
    Hills,
    Shot,
    ground_texture,
    lon_lat,
    metres_off,
    write_photo,
)

FLAT, SMALL = Hills(), (400, 300)
LENSES = {"W": ("WideCamera", 24), "Z": ("ZoomCamera", 160), "T": ("InfraredCamera", 58)}


@pytest.mark.parametrize(("maker", "tilt", "slope"), [("dji-mini", 45, 15), ("skydio", 30, 30)])
def test_finds_on_rendered_hills_lie_inside_their_radius(maker, tilt, slope, tmp_path):
    for errors, radii in map(np.transpose, fly(tmp_path, maker, tilt, slope, seed=0, lines=1)):
        assert len(errors) > 10 and np.mean(errors <= radii) >= 0.95 and np.median(radii) < 15


def test_a_digital_zoom_beside_an_unchanged_focal_length(tmp_path):
    shots = {
        f"{n}.jpg": Shot(0, 12 * n, 140, 0, -45, second=n, focal_35mm=96, size=SMALL)
        for n in range(5)
    }
    for name, shot in shots.items():
        tagged, zoom = replace(shot, focal_35mm=24), {Base.DigitalZoomRatio: 4.0}
        write_photo(tmp_path / "card" / name, shot.render(FLAT), tagged, exif=zoom)
    things = shots["2.jpg"].ground(np.array([[20.0, 20], [380, 30], [200, 280]]), FLAT)
    errors, radii = errors_and_radii(tmp_path, shots, things).T
    assert errors.max() < 4 and (errors < radii).all()


def press(folder, number, shot, maker="dji"):
    """The three files of one press. The thermal one shares no features with the others."""
    shots = {}
    for lens, (source, focal) in LENSES.items():
        name = f"DJI_{number:04d}_{lens}.JPG"
        # The lenses of a gimbal do not point exactly alike.
        shots[name] = replace(shot, focal_35mm=focal, pitch=shot.pitch + 0.7 * (lens == "T"))
        pixels = shots[name].render(FLAT, 255 - ground_texture() if lens == "T" else None)
        write_photo(
            folder / name, pixels, replace(shot, focal_35mm=focal), maker, ImageSource=source
        )
    return shots


@pytest.mark.parametrize("maker", ["dji", "dji-mini"])
@pytest.mark.parametrize("step", [0, 14], ids=["hover", "moving"])
def test_the_lenses_of_one_press_give_one_located_find(maker, step, tmp_path):
    shots = {}
    for n in range(3):
        shots |= press(
            tmp_path, n, Shot(0, step * n, 60, 0.3 * n, -60, second=3 * n, size=SMALL), maker
        )
    thing = shots["DJI_0001_Z.JPG"].ground(np.array([[260.0, 120]]), FLAT)
    found = {}
    for name, shot in shots.items():
        (pixel,) = shot.pixels(thing)
        found[name] = [] if np.isnan(pixel).any() else [square(pixel, side=shot.focal_35mm / 4)]
    results = search(tmp_path, tmp_path / "out", found)
    (find,) = finds_of(results).values()
    assert find.status == "confirmed" and metres_off(find.lon, find.lat, thing[0]) < find.radius_m
    assert all(image.lon and image.flight == 1 for image in results.images)
    assert find.radius_m < 15 or not step


def test_a_person_whom_only_one_lens_shows_is_not_demoted_by_the_others(tmp_path):
    names = press(tmp_path, 0, Shot(0, 0, 60, size=SMALL))
    for name in names:
        found = {other: [square((210, 160), 0.5)] * (other == name) for other in names}
        (find,) = finds_of(search(tmp_path, tmp_path / "out", found)).values()
        assert find.status == "unconfirmed"


def test_thermal_photos_go_to_the_thermal_model(tmp_path):
    press(tmp_path / "card", 0, Shot(0, 0, 60, size=SMALL))
    results = search_flight(tmp_path / "card", tmp_path / "out", AerialInferencer("vehicles"))
    assert [(image.model, image.error) for image in results.images] == [
        ("thermal", None),
        *2 * [("vehicles", None)],
    ]
    assert [model.name for model in results.other_models] == ["thermal"]
    results = search_flight(tmp_path / "card", tmp_path / "out", AerialInferencer("thermal"))
    assert ["colour" in image.error for image in results.not_searched] == [True, True]


def test_real_thermal_photos_are_searched_and_not_taken_for_poor_ones(real_data, tmp_path):
    results = search_flight(real_data("thermal_photos"), tmp_path, AerialInferencer("vehicles"))
    assert [(i.model, i.error, i.poorly_searched) for i in results.images] == [
        ("thermal", None, None)
    ] * 3


def test_a_card_is_sorted_into_drones_and_flights(tmp_path):
    # Two drones with the same tags a kilometre apart, a third among them, and a later flight.
    taken = {
        "a0": (0, 0),
        "b0": (1000, 1),
        "c0": (5, 2),
        "a1": (9, 3),
        "b1": (990, 4),
        "a2": (0, 900),
    }
    for name, (east, second) in taken.items():
        pixels = np.random.randint(0, 255, (60, 80, 3), np.uint8)
        serial = {"DroneSerialNumber": "other"} if name == "c0" else {}
        write_photo(tmp_path / f"{name}.jpg", pixels, Shot(east, 0, 50, second=second), **serial)
    results = search(tmp_path, tmp_path / "out", {f"{name}.jpg": [] for name in taken})
    assert [image.flight for image in results.images] == [1, 2, 3, 1, 2, 4]


def test_a_photo_and_its_copy_give_one_find(flight, tmp_path):
    for name in ("a.jpg", "copy.jpg"):
        shutil.copy(flight / "DJI_0000.JPG", tmp_path / name)
    found = {name: [square((320, 60))] for name in ("a.jpg", "copy.jpg")}
    (find,) = finds_of(search(tmp_path, tmp_path / "out", found)).values()
    assert find.status == "unconfirmed"


def test_far_ground_that_could_show_nobody_is_not_shaded(tmp_path):
    shots = [Shot(0, 6 * n, 20, 0, -30, second=n, size=SMALL) for n in range(4)]
    for number, shot in enumerate(shots):
        write_photo(tmp_path / "card" / f"{number}.jpg", shot.render(FLAT), shot)
    results = search_flight(tmp_path / "card", tmp_path / "out", AerialInferencer("thermal"))
    shaded = shapely.Polygon(results.images[0].footprint)
    near, far = shots[0].ground(np.array([[200.0, 200], [200, 50]]), FLAT)
    assert [shaded.contains(shapely.Point(lon_lat(point))) for point in (near, far)] == [
        True,
        False,
    ]


def test_a_model_of_another_place_is_refused_before_the_work(flight, real_data, tmp_path):
    boxes = write_detections(tmp_path / "boxes.json", {"DJI_0000.JPG": []})
    with pytest.raises(InputError, match=r"Rome-30m-DEM\.tif: has no elevations .* latitude 43"):
        search_flight(flight, tmp_path / "out", boxes, dem=real_data("dem/Rome-30m-DEM.tif"))

"""Imagery is searched by a model that suits it, or is reported; coverage follows its regions."""

import json

import cv2
import numpy as np
import pytest
import rasterio
import shapely

from mmaerial import AerialInferencer
from mmaerial.datasets.generated_flight import ground_to_lon_lat, write_photo
from mmaerial.datasets.scenes import draw_ground
from mmaerial.search.flight import search_flight
from tests.helpers import SHOTS
from tests.inference.test_crowds import detect_first_people, draw_people
from tests.io.test_video import encode_video, list_packets, render_frames
from tests.search.test_flight import search
from tests.search.test_video import extract


@pytest.fixture(scope="module")
def inferencer():
    return AerialInferencer("vehicles")


@pytest.fixture(scope="module")
def ground():
    return draw_ground(700, 1000, np.random.RandomState(3))


def read_coverage(output_directory):
    """The ground searched well, and poorly."""
    text = (output_directory / "handover" / "searched.geojson").read_text()
    features = json.loads(text)["features"]
    return [
        shapely.union_all(
            [
                shapely.geometry.shape(f["geometry"])
                for f in features
                if word in str(f["properties"])
            ]
        )
        for word in ("well", "poorly")
    ]


def test_card_is_listed_by_content(inferencer, ground, tmp_path):
    (card := tmp_path / "card").mkdir()
    encode_video(card / "a.mp4", frames=render_frames()[:1]).rename(card / "a.LRF")
    (card / "b.CHK").write_bytes(cv2.imencode(".jpg", ground[:128, :128])[1])
    (card / "c.ntf").write_bytes(b"NITF02.10")
    for results in (inferencer(card), search_flight(card, tmp_path / "out", inferencer)):
        outcomes = {(image.video or image.path)[-3:]: bool(image.error) for image in results.images}
        assert outcomes == {"LRF": False, "CHK": False, "ntf": True}


def test_damage_does_not_hide_a_second_track(tmp_path):
    path = encode_video(tmp_path / "a.mp4", frames=render_frames()[:15], track_count=2)
    data, offset = bytearray(path.read_bytes()), list_packets(path)[5].pos
    data[offset : offset + 200] = b"\xff" * 200
    path.write_bytes(data)
    for _ in range(2):  # The second call resumes from the store.
        error = extract(path, tmp_path)[-1].error
        assert "damaged from" in error and "not track 1" in error


def test_imagery_without_color_is_routed_or_poorly_searched(inferencer, ground, tmp_path):
    (card := tmp_path / "card").mkdir()
    cv2.imwrite(str(card / "a.tif"), 28315 + 10 * ground[:256, :320, 1].astype(np.uint16))
    cv2.imwrite(str(card / "b.png"), ground[500:700, :300, 1])
    thermal, gray = search_flight(card, tmp_path / "out", inferencer).images
    assert (thermal.model, thermal.thermal, thermal.poorly_searched) == ("thermal", True, None)
    assert gray.model == "vehicles" and "no colour" in gray.poorly_searched and gray.is_wholly_poor
    assert "--model thermal" in inferencer(card / "a.tif").images[0].poorly_searched


def test_coverage_of_a_photo_excludes_its_cloud(ground, tmp_path):
    (x, y, _), clouded = SHOTS[1], ground.copy()
    clouded[:, :x] = 225
    for index in (1, 2):
        write_photo(tmp_path / "card" / f"{index}.jpg", clouded, SHOTS[index], 3 * index)
    image, _ = search(tmp_path / "card", tmp_path / "out", {"1.jpg": [], "2.jpg": []}).images
    well, poorly = read_coverage(tmp_path / "out")
    assert "cloud" in image.poorly_searched and well.area == pytest.approx(poorly.area, rel=0.3)
    assert well.contains(shapely.Point(ground_to_lon_lat(x + 60, y)))
    assert poorly.contains(shapely.Point(ground_to_lon_lat(x - 10, y)))


def test_coverage_of_a_mosaic_excludes_shadow_and_no_data(inferencer, ground, tmp_path):
    pixels = ground.copy()
    pixels[:300], pixels[600:654] = 14, 90
    mask = np.ones(pixels.shape[:2], bool)
    mask[600:654] = False
    transform = rasterio.Affine(1.35e-6, 0, 16, 0, -1.35e-6, 0)
    profile = {"dtype": "uint8", "crs": 4326, "transform": transform}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 700, 1000, 3, **profile) as file:
        file.write(pixels.transpose(2, 0, 1))
        file.write_mask(mask)
    (image,) = inferencer(tmp_path / "a.tif", tmp_path / "out").images
    assert "dark" in image.poorly_searched and "no data" in image.poorly_searched
    well, poorly = read_coverage(tmp_path / "out")
    points = [shapely.Point(transform * (350, row)) for row in (150, 450, 627, 800)]
    assert well.contains(points).tolist() == [False, True, False, True]
    assert poorly.contains(points).tolist() == [True, False, False, False]


def test_inferencer_finds_every_person_of_a_crowd(monkeypatch):
    inferencer = AerialInferencer("thermal", gsd=0.06)
    monkeypatch.setattr(
        type(inferencer.model),
        "__call__",
        lambda _, images, __: [*map(detect_first_people, images)],
    )
    pixels = draw_people([(200 + 45 * (n % 6), 200 + 45 * (n // 6)) for n in range(36)])
    assert len(inferencer(pixels).images[0].detections) == 36

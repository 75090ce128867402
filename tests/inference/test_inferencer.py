import json
import shutil
import threading
from contextlib import contextmanager

import cv2
import numpy as np
import pytest
import rasterio
import torch
from pycocotools.coco import COCO
from pyproj import Transformer

from mmaerial import AerialInferencer
from mmaerial.datasets.dota import DOTAFormatDataset
from mmaerial.datasets.scenes import draw_car, draw_ground
from mmaerial.datasets.transforms.paste import paste
from mmaerial.engine.jobs import evaluate
from mmaerial.errors import InputError
from mmaerial.experiments.publish import publish
from mmaerial.inference import job
from mmaerial.inference.tiled import TiledDetector
from mmaerial.io.configs import load_config
from mmaerial.io.images import read_image
from mmaerial.models.detectors.morpn import ProposalNetwork
from mmaerial.search.flight import search_flight
from mmaerial.structures.records import Results
from tests.datasets.test_vehicles import write
from tests.helpers import square, torchrun

CENTRES = np.mgrid[60:700:97, 50:500:101].reshape(2, -1).T.astype(float)


@pytest.fixture(scope="module")
def car_park():
    random = np.random.RandomState(5)
    image = cv2.blur(draw_ground(700, 500, random), (41, 41))
    for centre in CENTRES:
        car = draw_car(random)
        car.pixels[2:4, :, :3] = car.pixels[-4:-2, :, :3] = 240
        paste(image, car, centre, random.uniform(0, 3), 1, np.array([2.0, 2.0]))
    return image


@pytest.fixture
def inferencer(trained):
    return AerialInferencer(
        load_config(trained[0], {"inference.tile": 256, "inference.overlap": 64}),
        trained[1],
        device="cpu",
    )


def assert_each_car_once(detections, scale=1):
    gaps = np.linalg.norm(
        np.array([d.centre for d in detections])[:, None] / scale - CENTRES, axis=2
    )
    assert len(detections) == len(CENTRES) and gaps.min(0).max() < 5


def count_tiles(monkeypatch, fail_after=None):
    calls, detect = [], TiledDetector.detect

    def counted(*arguments):
        if len(calls) == fail_after:
            raise KeyboardInterrupt
        calls.append(1)
        return detect(*arguments)

    monkeypatch.setattr(TiledDetector, "detect", counted)
    return calls


def write_geotiff(path, image, gsd, down=None):
    profile = {
        "crs": "EPSG:32633",
        "transform": rasterio.Affine(gsd, 0, 500_000, 0, -(down or gsd), 4_800_000),
    }
    with rasterio.open(
        path, "w", "GTiff", *image.shape[1::-1], 3, dtype="uint8", tiled=True, **profile
    ) as file:
        file.write(image[..., ::-1].transpose(2, 0, 1))


def test_tiles_find_each_object_once(inferencer, car_park):
    assert_each_car_once(inferencer(car_park).images[0].detections)
    assert len(inferencer(car_park[20:85, 25:95]).images[0].detections) == 1
    assert inferencer(car_park[:1, :1]).images[0].detections == []


def test_a_geotiff_is_scaled_by_its_resolution_and_located(trained, car_park, tmp_path):
    write_geotiff(
        tmp_path / "a.tif",
        cv2.resize(car_park, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC),
        0.05,
    )
    inferencer = AerialInferencer(load_config(trained[0], {"inference.gsd": 0.15}), trained[1])
    detections = inferencer(tmp_path / "a.tif").images[0].detections
    assert_each_car_once(detections, scale=3)
    x, y = Transformer.from_crs(4326, 32633, always_xy=True).transform(
        detections[0].lon, detections[0].lat
    )
    assert [(x - 500_000) / 0.05, (4_800_000 - y) / 0.05] == pytest.approx(
        detections[0].centre + 0.5, abs=0.05
    )


@pytest.mark.parametrize("aspect", [2, 0.5])
def test_a_map_with_oblong_pixels_gives_the_same_cars(aspect, trained, car_park, tmp_path):
    factors = np.array([2 / aspect, 2])
    stretched = cv2.resize(car_park, None, None, *factors, cv2.INTER_CUBIC)
    write_geotiff(tmp_path / "a.tif", stretched, *0.15 / factors)
    options = {"inference.gsd": 0.15, "inference.tile": 256, "inference.overlap": 64}
    (image,) = AerialInferencer(load_config(trained[0], options), trained[1])(tmp_path).images
    assert image.size == stretched.shape[1::-1]
    assert_each_car_once(image.detections, factors)


def test_all_cores_work_but_giant_pictures_wait_for_each_other(scenes, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    photos, inferencer = sorted((scenes / "test/images").iterdir())[:4], AerialInferencer()
    opening, meeting = job.open_image, threading.Barrier(4, timeout=60)
    is_open, most = set(), []

    @contextmanager
    def watched(path, *arguments):
        is_open.add(path)
        most.append(len(is_open))
        meeting.wait()
        with opening(path, *arguments) as source:
            yield source
        is_open.discard(path)

    monkeypatch.setattr(job, "open_image", watched)
    together = inferencer(photos)
    assert max(most) == 4
    monkeypatch.setattr(job, "_PIXELS_IN_MEMORY", 1000)
    meeting, most = threading.Barrier(1), []
    assert inferencer(photos) == together and max(most) == 1


def test_a_world_file_that_changed_moves_the_finds(inferencer, car_park, tmp_path):
    cv2.imwrite(str(tmp_path / "a.tif"), car_park)
    (tmp_path / "a.tif.aux.xml").write_text("<PAMDataset><SRS>EPSG:4326</SRS></PAMDataset>")
    for west in (16, 17):
        (tmp_path / "a.tfw").write_text(f"1e-6\n0\n0\n-1e-6\n{west}\n43\n")
        found = inferencer(tmp_path / "a.tif", tmp_path / "out").images[0].detections[0]
        assert found.lon == pytest.approx(west + 1e-6 * found.centre[0], abs=1e-7)


def test_a_picture_too_large_for_the_network_is_scored_in_tiles(trained, car_park, tmp_path):
    write(tmp_path, {"images/a.png": "", "labelTxt/a.txt": ""})
    cv2.imwrite(str(tmp_path / "images" / "a.png"), cv2.resize(car_park, None, fx=2, fy=2))
    rows = [np.ravel(square(2 * centre, side=40)["polygon"]) for centre in CENTRES]
    np.savetxt(tmp_path / "labelTxt" / "a.txt", rows, newline=" vehicle\n")
    options = {"inference.tile": 256, "inference.overlap": 64, "work_dir": str(tmp_path / "run")}
    config = load_config(trained[0], options)
    config.test_dataloader.dataset.data_root = str(tmp_path)
    config.test_dataloader.dataset.pipeline[1]["scale"] = 0.5
    config.test_evaluator = {"type": "mmaerial.PeopleMetric", "min_iou": 0.2, "score": 0.5}
    sizes = []
    with torch.nn.modules.module.register_module_forward_pre_hook(
        lambda module, inputs: sizes.extend(
            inputs[0].shape[2:] if type(module) is ProposalNetwork else ()
        )
    ):
        scores = evaluate(config, trained[1])
    assert (scores["people/TP"], scores["people/FP"]) == (len(CENTRES), 0) and max(sizes) <= 256


def test_outputs_read_back_and_a_broken_file_is_listed(inferencer, car_park, tmp_path):
    (tmp_path / "images").mkdir()
    cv2.imwrite(str(tmp_path / "images" / "a.png"), car_park)
    (tmp_path / "images" / "b.jpg").write_bytes(b"\xff\xd8\xff")
    for _ in range(2):  # the second run must not take the first one's pictures for input
        results = inferencer(tmp_path, tmp_path / "out")
    assert [(i.path[-5:], bool(i.error)) for i in results.images] == [
        ("a.png", False),
        ("b.jpg", True),
    ]
    saved = Results.load(tmp_path / "out" / "detections.json").images[0]
    assert saved.model == "tiny"
    assert [d.polygon for d in saved.detections] == [
        d.polygon for d in results.images[0].detections
    ]
    assert read_image(tmp_path / "out" / "annotated" / "a.png.jpg").shape == car_park.shape
    assert len(COCO(tmp_path / "out" / "coco.json").anns) == len(CENTRES)
    dota = DOTAFormatDataset(data_root=str(tmp_path), labels="out/dota", classes="vehicle")
    assert len(dota.get_data_info(0)["instances"]) == len(CENTRES)


def test_a_rerun_does_only_what_changed(inferencer, trained, scenes, tmp_path, monkeypatch):
    photos = shutil.copytree(scenes / "test" / "images", tmp_path / "photos")
    first = inferencer(photos, tmp_path / "out")
    calls = count_tiles(monkeypatch)
    assert inferencer(photos, tmp_path / "out") == first and not calls
    shutil.copy(scenes / "train" / "images" / "scene_000.png", photos)
    second = inferencer(photos, tmp_path / "out")
    assert (
        len(calls) == 1
        and second.images[0] != first.images[0]
        and second.images[1:] == first.images[1:]
    )
    AerialInferencer(*trained, score=0.7)(photos, tmp_path / "out")
    assert len(calls) == 8


def test_an_interrupted_mosaic_resumes_in_the_middle(inferencer, car_park, tmp_path, monkeypatch):
    write_geotiff(tmp_path / "a.tif", car_park, 0.15)
    monkeypatch.setattr(job, "_TILES_A_PIECE", 4)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        count_tiles(patch, fail_after=8)
        inferencer(tmp_path / "a.tif", tmp_path / "out")
    assert not (tmp_path / "out" / "detections.json").exists()
    calls = count_tiles(monkeypatch)
    resumed = inferencer(tmp_path / "a.tif", tmp_path / "out").images[0].detections
    assert_each_car_once(resumed)
    assert len(calls) == 4 and resumed == inferencer(tmp_path / "a.tif").images[0].detections


def test_two_nodes_detect_as_one_process_does(scenes, car_park, tmp_path):
    photos = shutil.copytree(scenes / "test" / "images", tmp_path / "photos")
    # Long enough to be shared out in pieces.
    write_geotiff(photos / "mosaic.tif", np.tile(car_park[:100], (1, 100, 1)), 0.15)
    torchrun("-m", "mmaerial", "detect", photos, "--out", tmp_path / "two")
    AerialInferencer()(photos, tmp_path / "one")
    two, one = (Results.load(tmp_path / name / "detections.json") for name in ("two", "one"))
    assert two == one and len(two.images) == 8 and two.images[0].detections


def test_two_nodes_search_as_one_process_does(flight, tmp_path):
    torchrun(
        "-m",
        "mmaerial",
        "search",
        flight,
        "--model=vehicles",
        "--score=0.2",
        "--out",
        tmp_path / "two",
    )
    search_flight(flight, tmp_path / "one", AerialInferencer(score=0.2), progress=False)
    two, one = (Results.load(tmp_path / name / "detections.json") for name in ("two", "one"))
    assert two == one and any(d.lon for image in two.images for d in image.detections)


def test_a_users_own_folder_is_never_written_into(inferencer, scenes, tmp_path):
    shutil.copytree(scenes / "test" / "images", tmp_path / "crops")
    with pytest.raises(InputError, match="did not make"):
        inferencer(tmp_path / "crops", tmp_path)


def test_onnx_finds_the_same(trained, car_park):
    found = [
        AerialInferencer(*trained, backend=b, device="cpu")(car_park).images[0].detections
        for b in ("torch", "onnx")
    ]
    np.testing.assert_allclose(
        *(sorted([*d.centre, d.score] for d in part) for part in found), atol=0.05
    )


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("vehicles", ("vehicle",)),
        ("vehicles-dota", ("small-vehicle", "large-vehicle")),
        ("people-starter", ("person",)),
        ("thermal", ("person", "vehicle")),
    ],
)
def test_shipped_models_load_offline_and_say_what_was_measured(name, labels, car_park, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), car_park)
    inferencer = AerialInferencer(name)
    inferencer(tmp_path / "a.png", tmp_path / "out")
    assert inferencer.model.classes == labels
    assert (
        "ecall"
        in json.loads((tmp_path / "out" / "detections.json").read_text())["model"]["measured"]
    )


def test_8_bit_networks_follow_the_float_ones_and_only_their_own_weights(
    trained, car_park, tmp_path
):
    published = tmp_path / "weights.safetensors"
    publish(load_config(trained[0]), [trained[1]] * 2, published, None, int8=True)
    inferencer = AerialInferencer(trained[0], published, backend="int8", device="cpu")
    assert inferencer.backend == "int8"
    assert_each_car_once(inferencer(car_park).images[0].detections)
    config = load_config(trained[0], {"work_dir": str(tmp_path / "score")})
    exact, rounded = (evaluate(config, published, backend=b) for b in ("torch", "int8"))
    assert rounded != exact and rounded["oriented/AP50"] > exact["oriented/AP50"] - 5
    shutil.copy(trained[1], published)
    with pytest.raises(InputError, match="no 8-bit networks"):
        evaluate(config, published, backend="int8")
    assert AerialInferencer(trained[0], published, backend="int8", device="cpu").backend == "onnx"

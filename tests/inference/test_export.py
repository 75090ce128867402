import base64
import json

import cv2
import numpy as np
import onnx
import onnx.inliner
import onnxruntime
import pytest
import torch
from typer.testing import CliRunner

from mmaerial import AerialInferencer
from mmaerial.cli.main import app
from mmaerial.datasets.scenes import draw_ground
from mmaerial.errors import InputError
from mmaerial.inference.export import export_detector
from mmaerial.inference.loading import load_model
from mmaerial.inference.onnx_detector import OnnxDetector
from mmaerial.inference.settings import Description, Settings
from mmaerial.inference.torch_detector import TorchDetector
from mmaerial.io.configs import build_model, load_config
from mmaerial.io.images import read_image
from mmaerial.structures.found import Found
from mmaerial.weights import DETECTOR_CONFIGS, onnx_beside
from tests.helpers import run_python


def assert_onnx_finds_what_torch_finds(model, content, images):
    """In plain ONNX Runtime. The first image must show something, and the last is 1 px."""
    session = onnxruntime.InferenceSession(content)
    for index, image in enumerate([*images, images[0][:1, :1].copy()]):
        feed = {"image": cv2.cvtColor(image, cv2.COLOR_BGR2BGRA), "min_score": np.zeros((), "f")}
        found, (expected,) = Found.of(*session.run(None, feed)), model([image], 0)
        assert len(found) == len(expected) and (index or len(found) > 2)
        if len(found):
            found = found[abs(found.bboxes - expected.bboxes[:, None]).max(2).argmin(1)]
            np.testing.assert_allclose(found.bboxes, expected.bboxes, atol=0.02)
            np.testing.assert_allclose(found.scores, expected.scores, atol=2e-3)
            np.testing.assert_allclose(found.features, expected.features, atol=2)
            assert found.labels.tolist() == expected.labels.tolist()


@pytest.mark.parametrize(
    ("name", "photo", "scale"),
    [
        ("vehicles-dota", "dota/images/P1888.png", 1),
        ("people-starter", "heridal/testImages/test_MED_0004.jpg", 0.5),
    ],
)
def test_a_whole_export_matches_torch_on_real_images(name, photo, scale, real_data):
    image, model = read_image(real_data(photo), scale)[:701, :1003].copy(), load_model(name)
    assert_onnx_finds_what_torch_finds(model, model.export(int8=False), [image, image // 4])


NO_THRESHOLD = {"model.test_cfg.rpn.score_thr": 0, "model.test_cfg.rpn.nms_pre": 60}
FEW_PEOPLE = {"model.test_cfg.proposals.score_thr": 0, "model.test_cfg.proposals.max_per_img": 5}
ONE_BLOCK = {"model.classifier.backbone.out_indices": (0,), "model.test_cfg.second_look_thr": 0.1}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("morpn_vehicles_isaid", NO_THRESHOLD),
        ("morpn_light_oirds", NO_THRESHOLD),
        ("morpn_light_oirds", NO_THRESHOLD | {"model.type": "mmaerial.MORPN"}),
        ("rfccd_light_people", FEW_PEOPLE),
        ("rfccd_finetune", FEW_PEOPLE | ONE_BLOCK),
    ],
)
def test_every_kind_of_detector_exports_to_standard_operators(name, options):
    network = build_model(load_config(name, options)).eval()
    if name == "rfccd_finetune":  # A frozen ViT is built without values.
        trained = load_model("people-starter").network.classifier.backbone.state_dict()
        network.classifier.backbone.load_state_dict(trained, strict=False)
    image = draw_ground(150, 90, np.random.RandomState(0))
    image += np.random.randint(0, 40, image.shape, np.uint8)
    with torch.no_grad():  # Untrained layers with unit statistics give all anchors one score.
        for part in network.train().dense_parts().values():
            for _ in range(20 * part.any_size):
                part.network(torch.from_numpy(image).permute(2, 0, 1)[None, :, :64, :128])
    model = TorchDetector(network.eval(), Description(settings=Settings(tile=256)))
    content = export_detector(network, model.description, {})
    assert_onnx_finds_what_torch_finds(model, content, [image])
    whole = onnx.inliner.inline_local_functions(onnx.load_from_string(content))
    assert {node.domain for node in whole.graph.node} == {""}


@pytest.mark.parametrize("name", DETECTOR_CONFIGS)
def test_each_shipped_file_is_of_the_shipped_weights_and_config(name):
    """If not: mmaerial export --model NAME --out mmaerial/weights/NAME/weights.onnx"""
    model = load_model(name)
    shipped = OnnxDetector(onnx_beside(model.weights))
    shipped.record.name = name
    assert shipped.description == model.description.model_copy(update={"int8": True})


def test_a_changed_config_keeps_the_8_bit_networks(scenes):
    config = load_config(DETECTOR_CONFIGS["vehicles"], {"model.test_cfg.rcnn.max_per_img": 1})
    changed = AerialInferencer(config, "vehicles", device="cpu").model
    image = read_image(scenes / "test/images/scene_000.png")
    (one,), (every,) = changed([image], 0), AerialInferencer().model([image], 0)
    assert changed.backend == "int8" and len(every) > 1
    assert one.scores.tolist() == every.scores[:1].tolist()


FIELD = """
import sys
from mmaerial.cli.main import app
photos, out, export = sys.argv[1:]
for arguments in (
    ["detect", f"{photos}/DJI_0000.JPG"],
    ["detect", f"{photos}/DJI_0000.JPG", "--model", "people-starter"],
    ["search", photos, "--model", export, "--filter", "dvac"],
):
    assert not app([*arguments, "--out", f"{out}/{len(arguments)}"], standalone_mode=False)
assert not {"torch", "mmengine", "mmcv", "onnx"} & sys.modules.keys()
"""


def test_shipped_models_and_a_users_export_run_without_torch(trained, flight, tmp_path):
    options = ["--model", str(trained[0]), "--weights", str(trained[1]), "--out", str(tmp_path)]
    assert CliRunner().invoke(app, ["export", *options]).exit_code == 0
    result = run_python("-c", FIELD, flight, tmp_path, tmp_path / "tiny.onnx")
    assert result.returncode == 0, result.stderr[-2000:]
    searched = json.loads((tmp_path / "6" / "detections.json").read_text())
    assert searched["model"]["name"] == "tiny"
    assert len({d["find"] for image in searched["images"] for d in image["detections"]}) >= 4


def test_the_same_thing_has_like_features_in_another_tile(scenes):
    image, inferencer = (
        read_image(scenes / "test/images/scene_000.png"),
        AerialInferencer(score=0.05),
    )
    here, moved = (inferencer(i).images[0].detections for i in (image, image[3:, 3:]))
    vectors = [
        np.array([np.frombuffer(base64.b64decode(d.features), np.int8) for d in found], float)
        for found in (here[:1], moved)
    ]
    likeness = vectors[1] @ vectors[0][0] / np.linalg.norm(vectors[1], axis=1)
    assert len(moved) > 1 and vectors[0].shape == (1, 256)
    assert np.linalg.norm(moved[likeness.argmax()].centre + 3 - here[0].centre) < 3


@pytest.mark.parametrize(
    ("metadata", "message"),
    [(None, "damaged"), ({}, "not a whole detector"), ({"mmaerial": '{"version": 9}'}, "newer")],
)
def test_other_onnx_files_are_refused_by_name(metadata, message, tmp_path):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> g (float[1] x) => (float[1] y) {y = Relu(x)}'
    )
    onnx.helper.set_model_props(model, metadata or {})
    (tmp_path / "a.onnx").write_bytes(model.SerializeToString()[: 20 if metadata is None else None])
    with pytest.raises(InputError, match=rf"a\.onnx: .*{message}"):
        AerialInferencer(tmp_path / "a.onnx")

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from mmdet.structures import DetDataSample
from onnx import helper

from mmaerial.datasets.scenes import draw_ground
from mmaerial.inference.export import export_network, networks_of
from mmaerial.inference.loading import load_model
from mmaerial.inference.quantize import quantize_networks
from mmaerial.io.configs import build_model, load_config
from mmaerial.weights import onnx_beside


@pytest.fixture
def photo():
    pixels = torch.from_numpy(draw_ground(256, 256, np.random.RandomState(0))).permute(2, 0, 1)
    pixels[:, 100:130, 60:72], pixels[:, 40:52, 180:210] = 255, 0
    return pixels


def relative_error(function, part, pixels):
    inputs = [helper.make_tensor_value_info("input", onnx.TensorProto.UINT8, None)]
    outputs = [helper.make_empty_tensor_value_info(function.output[0])]
    graph = helper.make_graph(function.node, "network", inputs, outputs)
    model = helper.make_model(graph, opset_imports=function.opset_import, ir_version=8)
    feed = {"input": torch.cat([pixels, pixels[:, :1]], 1).numpy()}
    (rounded,) = onnxruntime.InferenceSession(model.SerializeToString()).run(None, feed)
    with torch.no_grad():
        exact = part.network(pixels)[0].numpy()
    return np.abs(rounded - exact).mean() / exact.std()


@pytest.mark.parametrize("resampled", [True, False])
def test_every_8_bit_network_of_an_rfccd_follows_its_float_one(resampled, photo):
    config = load_config("rfccd_light_people")
    config.model.test_cfg.proposals.update(score_thr=0, max_per_img=16)
    if not resampled:  # as in the paper's classifier
        config.model.classifier.patch.input_side = config.model.classifier.context.input_side = None
    config.model.rpn = None
    detector = build_model(config).eval()
    detector.fpn = load_model("people-starter").network.fpn
    sample = DetDataSample(metainfo={"img_shape": (256, 256), "scale_factor": (1, 1)})
    networks = quantize_networks(detector, [{"inputs": [photo], "data_samples": [sample]}])

    patches = photo.unfold(1, 120, 24).unfold(2, 120, 24).flatten(1, 2).transpose(0, 1)
    for name, pixels in {"fpn": photo[None], "classifier": patches}.items():
        assert relative_error(networks[name], detector.dense_parts()[name], pixels) < 0.15


def test_the_8_bit_vit_follows_its_float_one_and_stays_small(photo):
    model = load_model("people-starter")
    shipped = networks_of(onnx_beside(model.weights))["classifier"]
    crops = photo.unfold(1, 84, 70).unfold(2, 84, 70).flatten(1, 2).transpose(0, 1)
    assert relative_error(shipped, model.network.dense_parts()["classifier"], crops) < 0.15

    one_block = {"model.classifier.backbone.out_indices": (0,), "model.test_cfg.patience": 1}
    detector = build_model(load_config("rfccd_finetune", one_block)).eval()
    trained = model.network.classifier.backbone.state_dict()
    assert not detector.classifier.backbone.load_state_dict(trained, strict=False).missing_keys
    sample = DetDataSample(metainfo={"img_shape": (256, 256)})
    networks = quantize_networks(detector, [{"inputs": [photo], "data_samples": [sample]}])
    part = detector.dense_parts()["classifier"]
    assert relative_error(networks["classifier"], part, crops) < 0.15
    assert networks["classifier"].ByteSize() < export_network(part).ByteSize() / 2


@pytest.mark.parametrize(("name", "part"), [("vehicles", "morpn"), ("people-starter", "fpn")])
def test_shipped_proposers_see_into_deep_shade(name, part, photo):
    model = load_model(name)
    network = networks_of(onnx_beside(model.weights))[part]
    assert "Sub" not in {node.op_type for node in network.node}  # Pixels go in as they are.
    assert relative_error(network, model.network.dense_parts()[part], photo[None] // 8) < 0.3

import json
import shutil
from urllib.error import URLError

import pytest
import torch
from mmengine.runner import checkpoint as mmengine_checkpoint
from torch import nn

from mmaerial.engine.fine_tuning import match_class_layers
from mmaerial.engine.jobs import train
from mmaerial.engine.runner import AerialRunner
from mmaerial.errors import InputError
from mmaerial.experiments.publish import publish
from mmaerial.inference.loading import load_model
from mmaerial.io.checkpoints import read_checkpoint
from mmaerial.io.configs import load_config
from mmaerial.weights import find_weights
from tests.helpers import tiny_config

CLASSIFIER = "roi_head.bbox_head.fc_cls.weight"


def test_tuned_weights_keep_classes_by_name_and_their_terms(scenes, tmp_path):
    shutil.copytree(scenes / "test", tmp_path / "data")
    for index, path in enumerate(sorted(tmp_path.glob("data/labelTxt/*"))):
        name = ("large_vehicle", "Small-Vehicle")[index % 2]
        path.write_text(path.read_text().replace("vehicle", name))
    options = {"load_from": "vehicles-dota", "work_dir": str(tmp_path), "train_cfg.max_iters": 1}
    options["train_dataloader.dataset.data_root"] = str(tmp_path / "data")
    config = load_config("morpn_finetune", options | {"train_dataloader.batch_size": 1})
    weights = train(config)
    before, after = (read_checkpoint(path) for path in (find_weights("vehicles-dota"), weights))
    assert after["meta"]["dataset_meta"]["classes"] == ["large_vehicle", "Small-Vehicle"]
    expected = before["state_dict"][CLASSIFIER].float()[[1, 0, 2]]
    torch.testing.assert_close(after["state_dict"][CLASSIFIER], expected, atol=1e-3, rtol=0)

    publish(config, [weights], tmp_path / "published.safetensors", "Recall 90%.", int8=False)
    assert load_model(config, tmp_path / "iter_1.pth").record.measured == "Non-commercial use only."
    published = load_model(config, tmp_path / "published.safetensors")
    assert published.record.measured == "Recall 90%. Non-commercial use only."
    (log,) = tmp_path.glob("*/vis_data/scalars.json")
    rows = [json.loads(line) for line in log.read_text().splitlines()]
    assert [row["step"] for row in rows if "oriented/AP50" in row] == [0, 1]


@pytest.mark.parametrize("has_background", [False, True])
def test_each_anchor_keeps_its_classes_by_name(has_background):
    def build_model(num_classes):
        head = nn.ModuleDict({"retina_cls": nn.Conv2d(1, 2 * (num_classes + has_background), 1)})
        head.num_classes = num_classes
        return nn.ModuleDict({"bbox_head": head})

    saved, model = build_model(2).state_dict(), build_model(3)
    replaced = match_class_layers(model, saved, ["a", "b"], ["b", "new", "a"])
    key = "bbox_head.retina_cls.bias"
    old, initial, new = (state[key].view(2, -1) for state in (saved, model.state_dict(), replaced))
    expected = torch.cat([old[:, 1:2], initial[:, 1:2], old[:, :1], old[:, 2:]], 1)
    assert torch.equal(new, expected)


def load_stock_config(name, scenes, tmp_path, **options):
    tiny_config(scenes, tmp_path, 1).dump(str(tmp_path / "protocol.py"))
    options |= {"work_dir": str(tmp_path), "train_dataloader.batch_size": 2}
    config = load_config(f"mmrotate::{name}", options, tmp_path / "protocol.py")
    config.val_cfg = config.val_dataloader = config.val_evaluator = None
    return config


RESNET_18 = {"model.backbone.depth": 18, "model.neck.in_channels": [64, 128, 256, 512]}
FCOS = "rotated_fcos/rotated-fcos-le90_r50_fpn_1x_dota.py"


@pytest.mark.parametrize(
    ("name", "options"), [(FCOS, RESNET_18), ("rotated_rtmdet/rotated_rtmdet_tiny-3x-dota.py", {})]
)
def test_detectors_with_the_rotated_iou_loss_train(name, options, scenes, tmp_path):
    options = options | {"model.backbone.init_cfg": None}
    state = read_checkpoint(train(load_stock_config(name, scenes, tmp_path, **options)))
    assert all(tensor.isfinite().all() for tensor in state["state_dict"].values())


def test_a_cuda_only_detector_is_refused_on_a_cpu(scenes, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    name = "rotated_reppoints/rotated-reppoints-qbox_r50_fpn_1x_dota.py"
    with pytest.raises(InputError, match="RotatedRepPointsHead needs a GPU"):
        AerialRunner.from_cfg(load_stock_config(name, scenes, tmp_path))


def test_unreachable_pretrained_weights_are_named(scenes, tmp_path, monkeypatch):
    def fail_download(*args, **kwargs):
        raise URLError("no network")

    monkeypatch.setattr(mmengine_checkpoint, "load_url", fail_download)
    with pytest.raises(InputError, match=r"torchvision://resnet50.*no network"):
        train(load_stock_config(FCOS, scenes, tmp_path, **RESNET_18))

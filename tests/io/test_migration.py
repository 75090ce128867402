import json
from pathlib import Path

import numpy as np
import pytest
import torch
from mmengine.optim import build_optim_wrapper
from mmengine.runner import load_checkpoint
from safetensors.torch import save_file

from mmaerial import AerialInferencer
from mmaerial.engine.resuming import restore_optimizer
from mmaerial.errors import InputError
from mmaerial.inference.loading import load_model
from mmaerial.io.checkpoints import read_checkpoint
from mmaerial.io.configs import build_model, load_config
from tests.io.released import picture, seeded_weights

RELEASED = json.loads(Path(__file__).with_name("format_1.json").read_text())
LIGHT = RELEASED["morpn_light_oirds"]["shapes"]


@pytest.mark.parametrize("name", RELEASED)
def test_weights_of_format_1_give_the_boxes_that_they_gave(name, tmp_path):
    meta = {"version": 1, "dataset_meta": {"classes": ["vehicle"]}}
    path = tmp_path / "weights.safetensors"
    save_file(seeded_weights(RELEASED[name]["shapes"]), path, {"mmaerial": json.dumps(meta)})
    narrow = {"model.roi_head.bbox_head.fc_channels": (8, 8)} if "vgg" in name else {}
    inferencer = AerialInferencer(
        load_config(name, narrow), path, score=0, scale=1, backend="torch", device="cpu"
    )
    found = inferencer(picture()).images[0].detections[:6]  # Near ties may change places.
    rows = np.array([[30 * d.score, *np.ravel(d.polygon)] for d in found])
    for score, *corners in RELEASED[name]["best"]:
        assert abs(rows - [30 * score, *corners]).max(1).min() < 0.03


def test_mmengine_loads_a_checkpoint_of_format_1_whole(tmp_path):
    state, model = seeded_weights(LIGHT), build_model(load_config("morpn_light_oirds"))
    torch.save({"state_dict": state}, tmp_path / "iter_1.pth")
    load_checkpoint(model, str(tmp_path / "iter_1.pth"), strict=True)
    assert torch.equal(model.roi_head.bbox_head.fc_reg.bias, state["odn.head.pred_bbox.bias"])


def test_a_run_of_format_1_resumes_with_each_layers_own_moments(tmp_path):
    state, config = seeded_weights(LIGHT), load_config("morpn_light_oirds")
    learned = [v for name, v in state.items() if name.endswith(("weight", "bias"))]
    moments = [{"step": torch.tensor(5.0), "exp_avg": v, "exp_avg_sq": v} for v in learned]
    optimizer = torch.optim.AdamW(learned).state_dict() | {"state": dict(enumerate(moments))}
    saved = {"state_dict": state, "optimizer": optimizer}
    torch.save(saved, tmp_path / "iter_5.pth")

    checkpoint, model = read_checkpoint(tmp_path / "iter_5.pth"), build_model(config)
    model.load_state_dict(checkpoint["state_dict"])
    wrapper = build_optim_wrapper(model, config.optim_wrapper)
    restore_optimizer(wrapper, model, checkpoint)
    assert all(torch.equal(wrapper.optimizer.state[p]["exp_avg"], p) for p in model.parameters())


def test_weights_never_meet_the_anchors_of_another_round(tmp_path):
    meta = {"version": 1, "dataset_meta": {"classes": ["vehicle"]}}
    state = seeded_weights(RELEASED["morpn_vehicles_oirds"]["shapes"])
    save_file(state, tmp_path / "old.safetensors", {"mmaerial": json.dumps(meta)})
    assert (
        load_model("vehicles", tmp_path / "old.safetensors").record.name == "morpn_vehicles_oirds"
    )
    with pytest.raises(InputError, match="trained with"):
        load_model("morpn_vehicles_oirds", "vehicles")

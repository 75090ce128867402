"""What the paper's networks need in order to learn from ImageNet weights."""

import pytest
import torch
from mmengine.optim import build_optim_wrapper
from mmengine.registry import DefaultScope
from mmengine.structures import InstanceData
from torch import nn

from mmaerial.io.configs import build_model, load_config
from mmaerial.models import precision
from mmaerial.models.roi_heads import vgg_head
from mmaerial.registry import MODELS, PARAM_SCHEDULERS
from tests.helpers import sample_with

CAR = [60, 50, 45, 20, 0.4]
NARROW = {"model.roi_head.bbox_head.fc_channels": (8, 8)}


@pytest.mark.parametrize("name", ["morpn_vgg16_vedai", "morpn_light_oirds"])
def test_every_anchor_starts_as_unlikely_under_softmax_and_sigmoid(name):
    cfg = load_config(name).model
    head = MODELS.build(cfg.rpn_head)
    head.init_weights()
    maps = head([torch.zeros(1, cfg.rpn_head.in_channels, side, side) for side in (2, 1)])
    (proposals,) = head.predict_by_feat(*maps, cfg={"nms": {"iou_threshold": 1}})
    assert len(proposals) > 12 and proposals.scores.tolist() == pytest.approx(
        [0.01] * len(proposals)
    )


def test_the_odn_learns_to_move_boxes_before_any_proposal_is_good():
    torch.manual_seed(0)
    odn = build_model(load_config("morpn_vgg16_oirds", NARROW)).roi_head
    nn.init.zeros_(odn.bbox_head.fc_reg.weight)
    nn.init.zeros_(odn.bbox_head.fc_reg.bias)
    far_off = InstanceData(bboxes=torch.tensor([[10.0, 10, 8, 8, 0]]))
    losses = odn.loss([torch.zeros(1, 3, 96, 96)], [far_off], [sample_with([CAR])])
    assert losses["loss_bbox"] > 0.1  # The label itself, as the only positive, would give 0.


@pytest.mark.parametrize(("steps", "first_low"), [(40000, 30000), (1500, 1125), (4, 3)])
def test_the_rate_falls_after_three_quarters_of_any_run(steps, first_low):
    optimizer = torch.optim.SGD([nn.Parameter(torch.zeros(1))], 0.001)
    (cfg,) = load_config("morpn_vgg16_literal_vedai").param_scheduler
    scheduler = PARAM_SCHEDULERS.build(cfg, default_args={"optimizer": optimizer, "end": steps})
    rates = []
    optimizer.step()
    for _ in range(steps):
        rates.append(optimizer.param_groups[0]["lr"])
        scheduler.step()
    assert rates == pytest.approx([1e-3] * first_low + [1e-4] * (steps - first_low))


@pytest.mark.parametrize("name", ["morpn_vgg16_oirds_short", "cascaded_vgg16"])
def test_the_own_rates_reach_their_layers(name):
    config = load_config(name, NARROW, protocol="morpn_vgg16_oirds")
    model = build_model(config)
    with DefaultScope.overwrite_default_scope("mmaerial"):
        groups = build_optim_wrapper(model, config.optim_wrapper).optimizer.param_groups
    rate = {id(parameter): group["lr"] for group in groups for parameter in group["params"]}
    head = model.roi_head.bbox_head
    convs = [net.net.features_28 for net in (model.backbone, model.roi_head.backbone)]
    layers = *convs, model.rpn_head.pred_score, head.fcs[0], head.fc_reg, head.fc_cls
    assert [rate[id(layer.weight)] for layer in layers] == pytest.approx(
        [5e-5, 5e-5, 5e-4, 2.5e-5, 1e-5, 1e-4]
    )


@pytest.mark.parametrize(
    ("name", "narrow", "layers"),
    [
        ("morpn_vgg16_vedai", {"fc_channels": (8, 8)}, "fcs"),
        ("faster_rcnn_vgg16", {"fc_out_channels": 8}, "shared_fcs"),
    ],
)
def test_fc6_and_fc7_compute_what_they_did_in_vgg(name, narrow, layers, monkeypatch):
    vgg = nn.ModuleDict(
        {"pre_logits": nn.ModuleDict({"fc1": nn.Conv2d(512, 8, 7), "fc2": nn.Conv2d(8, 8, 1)})}
    )
    monkeypatch.setattr(vgg_head, "create_timm", lambda *_: vgg)
    config = load_config(name)
    config.model.roi_head.bbox_head.update(narrow)
    head = build_model(config).roi_head.bbox_head
    head.init_weights()
    pooled = torch.rand(2, 512, 7, 7)
    theirs = nn.Sequential(*vgg.pre_logits.values())(pooled).flatten(1)
    assert torch.allclose(
        nn.Sequential(*getattr(head, layers))(pooled.flatten(1)), theirs, atol=1e-5
    )


@pytest.mark.parametrize(
    ("name", "moves_boxes"), [("slic_vgg16", False), ("fast_rcnn_vgg16", True)]
)
def test_the_vgg_head_trains_with_and_without_boxes(name, moves_boxes):
    config = load_config(name, {"model.roi_head.bbox_head.fc_out_channels": 8})
    logits, deltas = build_model(config).roi_head.bbox_head.train()(torch.rand(3, 512, 7, 7))
    assert logits.shape == (3, 2) and logits.dtype == torch.float32
    assert (deltas is not None) == moves_boxes


def test_the_second_light_network_pools_the_same_stride_and_shares_nothing():
    model = build_model(load_config("morpn_light_two_networks_oirds"))
    images = torch.randint(256, (2, 3, 96, 96), dtype=torch.uint8)
    (pooled,) = model.roi_head.extract_feat([images])
    assert pooled.shape == model.extract_feat(images)[0].shape == (2, 64, 12, 12)
    losses = model.loss(images, [sample_with([CAR])] * 2)
    (losses["loss_cls"] + losses["loss_bbox"]).backward()
    assert all(p.grad is None for p in (*model.backbone.parameters(), *model.neck.parameters()))


@pytest.mark.parametrize(
    ("vendor", "avx512_bf16", "amx", "pays"),
    [
        ("AuthenticAMD", True, False, True),
        ("AuthenticAMD", False, False, False),
        ("GenuineIntel", True, True, True),
        ("GenuineIntel", True, False, False),
    ],
)
def test_bfloat16_is_used_only_where_it_is_faster(
    vendor, avx512_bf16, amx, pays, monkeypatch, tmp_path
):
    (tmp_path / "cpuinfo").write_text(f"processor\t: 0\nvendor_id\t: {vendor}\n")
    monkeypatch.setattr(precision, "_CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: avx512_bf16)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: amx)
    assert precision.bfloat16_pays.__wrapped__() == pays

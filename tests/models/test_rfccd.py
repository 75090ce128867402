import numpy as np
import pytest
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData

from mmaerial.errors import InputError
from mmaerial.io.checkpoints import load_exactly
from mmaerial.io.configs import build_model, load_config
from mmaerial.models.classifiers.deviation import DeviationFilter
from mmaerial.models.classifiers.patch_classifier import ShallowNet
from mmaerial.models.detectors.rfccd import _false_alarms, unite_proposals
from tests.helpers import sample_with


def proposals(*boxes):
    return InstanceData(bboxes=torch.tensor(boxes).float(), scores=torch.ones(len(boxes)))


def test_the_union_drops_rpn_boxes_above_half_iou_only():
    fpn = proposals([0, 0, 10, 10])
    rpn = proposals([0, 0, 10, 6], [0, 0, 10, 5], [50, 50, 60, 60])
    assert unite_proposals(rpn, fpn, 0.5).bboxes[:, 3].tolist() == [10, 5, 60]


def test_deviation_is_numpys_on_raw_pixels(device):
    photo = (128 + torch.randn(3, 60, 300) * torch.linspace(5, 25, 300)).to(torch.uint8)
    boxes = [[x, -5, x + 19, 30] for x in range(0, 300, 20)]
    expected = [photo[:, :31, x : x + 20].numpy().var((1, 2)).mean() >= 15**2 for x, *_ in boxes]
    kept = DeviationFilter(15)(photo.to(device), torch.tensor(boxes, device=device).float())
    assert kept.tolist() == expected and 0 < sum(expected) < len(boxes)


def test_the_default_filter_drops_flat_green_and_keeps_a_person_in_shade():
    photo = torch.tensor([20, 160, 40], dtype=torch.uint8).view(3, 1, 1).repeat(1, 40, 80)
    photo[:, :, 40:], photo[:, 10:30, 55:65] = 8, 14
    boxes = torch.tensor([[5.0, 5, 35, 35], [50, 5, 70, 35]])
    assert DeviationFilter()(photo, boxes).tolist() == [False, True]


def test_the_shallow_net_has_the_papers_layers():
    net = ShallowNet()
    assert [m.out_channels for m in net if isinstance(m, torch.nn.Conv2d)] == [32, 32, 64, 64]
    assert net(torch.zeros(1, 3, 81, 81))[0].shape == (1, 64, 4, 4)


def test_people_and_ignored_regions_are_not_mined_as_false_alarms():
    sample = sample_with([[20, 20, 20, 20, 0]], box_type="hbox")
    sample.ignored_instances = sample_with([[90, 90, 60, 60, 0]], box_type="hbox").gt_instances
    found = proposals([12, 12, 30, 30], [80, 80, 95, 95], [0, 90, 20, 110])
    assert _false_alarms(found, sample).bboxes.tolist() == [[0, 90, 20, 110]]


@pytest.mark.parametrize(
    ("variant", "proposers", "branches", "deviation"),
    [
        ("rpnc", ["rpn"], 1, False),
        ("fpnc", ["fpn"], 1, False),
        ("rfc", ["rpn", "fpn"], 1, False),
        ("rfcc", ["rpn", "fpn"], 2, False),
        ("rfccd", ["rpn", "fpn"], 2, True),
    ],
)
def test_each_variant_has_its_parts_trains_and_detects(
    variant, proposers, branches, deviation, device
):
    options = {"model.test_cfg.block": 128, "model.test_cfg.proposals.max_per_img": 3}
    model = build_model(load_config(f"{variant}_light_people", options)).to(device)
    assert (list(model.proposers), len(model.classifier.branches)) == (proposers, branches)
    images = torch.randint(256, (2, 3, 128, 128), dtype=torch.uint8, device=device)
    samples = [sample_with(b, box_type="hbox").to(device) for b in ([[60, 50, 20, 30, 0]], [])]
    model.parse_losses(model.loss(images, samples))[0].backward()
    assert all(p.grad is not None for p in model.parameters())

    flat = torch.full((1, 3, 256, 256), 90, dtype=torch.uint8, device=device)
    found = model.eval().predict(flat, [sample_with([], side=256)])[0].pred_instances
    assert (len(found) == 0) == deviation
    assert deviation or np.ptp(found.bboxes[:, 0].tolist()) > 60  # from more than one block


def test_a_variant_loads_the_weights_of_the_whole():
    whole, part = (build_model(load_config(f"{v}_light_people")) for v in ("rfc", "rpnc"))
    load_exactly(part, whole.state_dict(), "rfc")
    assert torch.equal(part.rpn.head.rpn_cls.weight, whole.rpn.head.rpn_cls.weight)


@pytest.mark.parametrize("key", ["test_cfg.nms_iuo", "train_cfg.proposals.nms_per"])
def test_a_misspelt_setting_is_named(key):
    with pytest.raises(InputError, match=key.rpartition(".")[2]):
        build_model(load_config("rpnc_light_people", {f"model.{key}": 1}))


@pytest.mark.parametrize("part", ["", "rpn", "classifier"])
def test_init_cfg_loads_the_whole_or_one_part(part, tmp_path):
    offline = {f"model.{net}.backbone.pretrained": False for net in ("rpn", "classifier.patch")}
    source = build_model(load_config("rpnc_light_people", offline))
    torch.save(source.state_dict(), tmp_path / "source.pth")
    init_cfg = {"type": "Pretrained", "checkpoint": str(tmp_path / "source.pth")}
    key = f"model.{part}.init_cfg" if part else "model.init_cfg"
    options = offline | {key: init_cfg | {"prefix": part or None}}
    model = build_model(load_config("rpnc_light_people", options))
    model.init_weights()
    for name in ("rpn.head.rpn_cls.weight", "classifier.branches.0.backbone.net.conv1.weight"):
        same = torch.equal(model.state_dict()[name], source.state_dict()[name])
        assert same == name.startswith(part)


def test_float_pixels_and_unlabelled_samples_give_what_bytes_give():
    options = {"model.test_cfg.proposals.max_per_img": 3}
    model = build_model(load_config("rpnc_light_people", options)).eval()
    images = torch.randint(256, (1, 3, 64, 64), dtype=torch.uint8)
    assert torch.equal(model(images.float())[0], model(images)[0])
    first, second = (
        model.predict(pixels, [DetDataSample(metainfo={"img_shape": (64, 64)})])[0].pred_instances
        for pixels in (images, images.float())
    )
    assert len(first) and torch.equal(first.scores, second.scores)

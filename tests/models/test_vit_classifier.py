import cv2
import numpy as np
import pytest
import timm
import torch
from mmdet.structures import DetDataSample
from mmengine.structures import InstanceData

from mmaerial.inference.loading import load_model
from mmaerial.io.checkpoints import write_weights
from mmaerial.io.configs import build_model, load_config
from mmaerial.models.backbones.frozen_vit import FrozenViT
from mmaerial.models.exposure import brighten
from mmaerial.models.task_modules.square_overlaps import SquareOverlaps
from mmaerial.ops.patches import crop_squares

ONE_BLOCK = {"model.classifier.backbone.out_indices": (0,)}


def test_the_frozen_vit_follows_timms(monkeypatch):
    whole = timm.create_model("vit_small_patch14_dinov2", img_size=42, depth=2, init_values=1.0)
    images = torch.randn(2, 3, 42, 42)
    expected = whole.forward_features(images)
    monkeypatch.setattr("timm.create_model", lambda *args, **options: whole)
    backbone = FrozenViT(side=42, out_indices=(1,)).eval()
    assert 0 < (backbone(images)[0] - expected).abs().mean() < 0.02
    assert not any(parameter.requires_grad for parameter in backbone.parameters())


def test_crops_are_opencvs_also_over_the_border(device):
    image = cv2.GaussianBlur(np.random.randint(256, size=(60, 80, 3), dtype=np.uint8), (0, 0), 1.5)
    centres, sides = torch.tensor([[50.0, 30], [4, 56]]), torch.tensor([20.0, 40])
    crops = crop_squares(torch.from_numpy(image).permute(2, 0, 1).to(device), centres, sides, 84)
    for crop, centre, side in zip(crops.cpu(), centres - 0.5, sides.int().tolist(), strict=True):
        square = cv2.getRectSubPix(image, (side, side), centre.tolist())
        expected = cv2.resize(square, (84, 84), interpolation=cv2.INTER_CUBIC).astype(int)
        assert abs(crop.permute(1, 2, 0).numpy() - expected).mean() < 0.7


def test_dim_pictures_are_brightened_despite_a_lamp_and_bright_ones_stay():
    images = torch.tensor([40, 200, 0], dtype=torch.uint8).view(3, 1, 1, 1).repeat(1, 3, 50, 50)
    images[0, :, :5, :5] = 255
    lit = brighten(images, 160)
    assert lit[:, 0, -1, -1].tolist() == [160, 200, 0] and lit[0, 0, 0, 0] == 255


def test_a_thin_person_fits_the_prior_at_their_centre_best():
    priors = torch.tensor([[0.0, y, 20, y + 20] for y in (0, 3, 6)])
    overlaps = SquareOverlaps()(torch.tensor([[8.0, 0, 12, 26]]), priors)[0]
    assert overlaps[1] > 0.8 and overlaps[1] > max(overlaps[0], overlaps[2])


def detect(boxes, is_person, **settings):
    """With given proposals, the strongest first, and a classifier that knows the answers."""
    options = {f"model.test_cfg.{key}": value for key, value in settings.items()}
    model = build_model(
        load_config("rfccd_finetune", ONE_BLOCK | options | {"model.deviation": None})
    )
    scores, answers = torch.linspace(0.9, 0.5, len(boxes)), iter(is_person)
    model.fpn.propose = lambda *_: InstanceData(bboxes=torch.tensor(boxes).float(), scores=scores)
    model.classifier.judge = lambda crops: (
        torch.tensor([[50, 100 * next(answers)] for _ in crops]),
        torch.zeros(len(crops), 256),
    )
    sample = DetDataSample(metainfo={"img_shape": (64, 640)})
    return model.predict(torch.zeros(1, 3, 64, 640), [sample])[0].pred_instances.bboxes.tolist()


@pytest.mark.parametrize(
    ("patience", "expected"), [(3, [0, 3, 6]), (2, [0]), (None, [0, 3, 6, 10])]
)
def test_judging_goes_on_while_people_turn_up(patience, expected):
    boxes = [[30 * n, 0, 30 * n + 20, 20] for n in range(12)]
    answers = [float(n in (0, 3, 6, 10)) for n in range(12)]
    found = detect(boxes, answers, patience=patience, second_look_thr=1)
    assert found == [boxes[n] for n in expected]


def test_legs_get_no_box_of_their_own_but_a_neighbour_does():
    whole, legs, neighbour = [0, 0, 30, 60], [5, 40, 25, 60], [24, 0, 54, 60]
    assert detect([whole, legs, neighbour], [1.0] * 3, second_look_thr=1) == [whole, neighbour]


@pytest.mark.parametrize(("name", "second_look"), [("people-starter", 0.1), ("rfccd_finetune", 1)])
def test_weights_of_the_first_people_starters_kind_open_as_before(name, second_look, tmp_path):
    state = build_model(load_config("rfccd_light_people")).state_dict()
    write_weights(tmp_path / "w.safetensors", state, {"dataset_meta": {"classes": ["person"]}})
    model = load_model(name, tmp_path / "w.safetensors")
    assert all(torch.equal(state[key], value) for key, value in model.network.state_dict().items())
    assert (model.settings.score, model.settings.strong_score) == (0.36, 0.65)
    assert model.network.test_cfg.second_look_thr == second_look
    changed = load_config("rfccd_finetune", {"inference.gsd": 0.1})
    assert load_model(changed, tmp_path / "w.safetensors").settings.gsd == 0.1
